"""The engine's state, its installation and its settings."""

from collections.abc import Callable
from dataclasses import asdict

from LocVQALib.binding import QtWidgets
from LocVQALib.engine.settings import Settings
from LocVQALib.engine.worker import State
from LocVQALib.errors import InputError
from LocVQALib.installer.installation import engine_folder, is_outdated, require_installable
from LocVQALib.logic import Logic
from LocVQALib.panel.widgets import (
    PathField,
    Section,
    button,
    check_box,
    column,
    form,
    label,
    named,
    row,
    show_text,
)

CONSENT = """Install LocVQA's engine?

This downloads PyTorch and other open-source packages from {sources}: up to 4 GB, which take up to 7 GB in
{folder}

Some models, and training, also fetch about 90 MB of weights from huggingface.co, once. \
Slicer's own packages are not changed, and no image ever leaves this computer."""
OUTDATED = "The extension has changed since the engine was installed. Update the engine."


class EngineControls:
    """`summary` belongs at the panel's top, `widget` at its end."""

    def __init__(self, logic: Logic, confirm: Callable[[str], bool]) -> None:
        self._logic, self._confirm = logic, confirm
        self._was_installing = False
        self._refusal = ""
        self._state = label("engineState")
        self._problem = label("engineProblem", style="font-weight: bold;")
        self._install = button("install", "Install the engine…", self._ask_consent)
        self._progress = named("installProgress", QtWidgets.QProgressBar())
        self._installing = row(self._progress, button("cancelInstall", "Cancel", self._cancel))
        self.summary = column(self._state, self._problem, self._install, self._installing)
        self._match_gpu = check_box(
            "matchGpu", "Match PyTorch to this computer's GPU", True, "Untick to use pip's own index alone"
        )
        self._paths = {
            "python": PathField("python", "Python", "The engine that is installed here", is_folder=False),
            "model": PathField("model", "Model folder", "The bundled models"),
            "backbones": PathField("backbones", "Backbone folder", "Downloaded once"),
        }
        paths = form({field.title: field.widget for field in self._paths.values()})
        self._actions = row(
            button("applySettings", "Apply and restart", self._apply),
            button("reinstall", "Install again…", self._ask_consent),
        )
        self.widget = Section("engineSection", "Engine", column(paths, self._match_gpu, self._actions)).widget
        self._look_at_installation()

    def refresh(self) -> None:
        installation, worker = self._logic.installation, self._logic.worker
        is_installing = bool(installation and not installation.is_done)
        if (self._was_installing and not is_installing) or self._restarts != worker.restarts:
            self._look_at_installation()
        self._was_installing = is_installing
        self._installing.setVisible(is_installing)
        self._actions.setEnabled(not is_installing)  # A restart would open the files that are being replaced.
        self._install.setVisible(
            self._needs_install and not is_installing and not self._has_started_elsewhere()
        )
        if installation and is_installing:
            self._progress.setRange(0, installation.steps)
            self._progress.setValue(installation.step)
            self._progress.setFormat(f"Step {installation.step + 1} of {installation.steps}")
            show_text(self._state, f"{installation.title}…\n{installation.activity}")
            show_text(self._problem, None)
            return
        failure = self._refusal or (installation.problem if installation else "")
        show_text(self._state, self._state_text())
        show_text(self._problem, failure or worker.problem or (OUTDATED if self._is_outdated else None))

    def _has_started_elsewhere(self) -> bool:
        return not self._is_outdated and self._logic.worker.state is not State.STOPPED

    def _state_text(self) -> str | None:
        worker = self._logic.worker
        if about := worker.about:
            device = "the CPU" if about.device == "cpu" else "the GPU"
            return f"{', '.join(about.models)} on {device} ({about.reason})"
        return "Starting the engine…" if worker.state is State.STARTING else None

    def _apply(self) -> None:
        self._logic.configure(Settings(**{name: field.path for name, field in self._paths.items()}))
        self._refusal = ""
        if self._logic.installation and self._logic.installation.is_done:
            self._logic.installation = None
        self._look_at_installation()

    def _ask_consent(self) -> None:
        host, match_gpu = self._logic.host, self._match_gpu.property("checked")
        sources = "PyPI and download.pytorch.org" if match_gpu else "PyPI"
        self._refusal = ""
        try:
            require_installable()
            if self._confirm(CONSENT.format(sources=sources, folder=engine_folder(host))):
                self._logic.install(match_gpu)
        except InputError as error:
            self._refusal = str(error)

    def _cancel(self) -> None:
        if self._logic.installation:
            self._logic.installation.cancel()

    def _look_at_installation(self) -> None:
        host = self._logic.host
        settings, self._restarts = Settings.load(host), self._logic.worker.restarts
        self._is_outdated = not settings.python and is_outdated(host)
        self._needs_install = self._is_outdated or settings.command(host) is None
        self._install.setText("Update the engine…" if self._is_outdated else "Install the engine…")
        for name, value in asdict(settings).items():
            self._paths[name].path = value
