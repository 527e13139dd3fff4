"""Which Python runs the engine, and with which model."""

from dataclasses import asdict, dataclass, fields

from LocVQALib.host import Host
from LocVQALib.installer.installation import installed_command

GROUP = "LocVQA"


@dataclass(frozen=True)
class Settings:
    """Empty means the default.

    Attributes:
        python: A Python that has LocVQA, instead of the engine that the panel installs.
        model: A model folder, instead of the bundled models.
        backbones: A folder with the backbones' weights, instead of downloading them.
    """

    python: str = ""
    model: str = ""
    backbones: str = ""

    @classmethod
    def load(cls, host: Host) -> "Settings":
        return cls(*(host.settings.value(f"{GROUP}/{field.name}") or "" for field in fields(cls)))

    def save(self, host: Host) -> None:
        for name, value in asdict(self).items():
            host.settings.setValue(f"{GROUP}/{name}", value)

    def command(self, host: Host) -> list[str] | None:
        """None until there is an engine to run."""
        start = [self.python, "-m", "locvqa_core.worker"] if self.python else installed_command(host)
        return [*start, f"--model={self.model}"] if start and self.model else start

    def environment(self, host: Host) -> dict[str, str]:
        backbones = {"LOCVQA_BACKBONES": self.backbones} if self.backbones else {}
        return {**host.environment, "HF_HUB_DISABLE_TELEMETRY": "1", **backbones}
