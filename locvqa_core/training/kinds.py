"""Reading a config, and choosing how to train by its `kind`."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import yaml
from pydantic import BaseModel

from locvqa_core.errors import InputError
from locvqa_core.models.documents import validate
from locvqa_core.training.base_config import BaseConfig
from locvqa_core.training.workspace import Job

# By name, so that a kind of model costs no import until it is used.
CONFIGS = {
    "glimpse": "locvqa_core.training.config:Config",
    "localized-attention": "locvqa_core.training.localized.config:LocalizedConfig",
    "open-questions": "locvqa_core.training.open_questions.config:OpenConfig",
}
JOBS = {
    "glimpse": "locvqa_core.training.glimpse_job:GlimpseJob",
    "localized-attention": "locvqa_core.training.localized.job:LocalizedJob",
    "open-questions": "locvqa_core.training.open_questions.job:OpenJob",
}
MAX_CONFIG_BYTES = 2**16


class _Heading(BaseModel):
    kind: str = "glimpse"


class _Loader(yaml.SafeLoader):
    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # a few lines of them can stand for gigabytes
            raise yaml.YAMLError("aliases such as *name are not taken; write the value out")
        return super().compose_node(parent, index)

    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> str:
        # An escape for half a character would otherwise fail only when the card is written.
        return str(super().construct_scalar(node)).encode().decode()


def read_config(path: Path) -> BaseConfig:
    remedy = "See docs/training.md for the settings."
    if not path.is_file() or path.stat().st_size > MAX_CONFIG_BYTES:
        raise InputError(f"{path} is not a file of at most {MAX_CONFIG_BYTES >> 10} kB. Check --config.")
    text = path.read_bytes()
    try:
        content = yaml.load(text, _Loader) or {}
    except Exception as error:  # a bad date or number comes out as Python's own error
        raise InputError(f"{path} is not valid YAML ({' '.join(str(error).split())}). {remedy}") from error
    if (kind := validate(content, _Heading, path, remedy).kind) not in CONFIGS:
        raise InputError(f"{path} names the kind '{kind}'. Choose one of: {', '.join(CONFIGS)}.")
    return validate(content, resolve_name(CONFIGS[kind]), path, remedy)


def job_for(data: Path, config: BaseConfig) -> Job:
    return resolve_name(JOBS[config.kind])(data, config)
