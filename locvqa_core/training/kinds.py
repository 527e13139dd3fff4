"""Reading a config, and choosing how to train by its `kind`."""

from pathlib import Path
from pkgutil import resolve_name

import yaml
from pydantic import BaseModel

from locvqa_core.errors import InputError
from locvqa_core.models.documents import read_limited, validate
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


class _Heading(BaseModel):
    kind: str = "glimpse"


def read_config(path: Path) -> BaseConfig:
    remedy = "See docs/training.md for the settings."
    try:
        content = yaml.safe_load(read_limited(path)) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML ({' '.join(str(error).split())}). {remedy}") from error
    if (kind := validate(content, _Heading, path, remedy).kind) not in CONFIGS:
        raise InputError(f"{path} names the kind '{kind}'. Choose one of: {', '.join(CONFIGS)}.")
    return validate(content, resolve_name(CONFIGS[kind]), path, remedy)


def job_for(data: Path, config: BaseConfig) -> Job:
    return resolve_name(JOBS[config.kind])(data, config)
