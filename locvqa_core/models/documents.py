"""Checking cards, configs and data set descriptions against their schema, with one clear message."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from locvqa_core.errors import InputError

Schema = TypeVar("Schema", bound=BaseModel)
MAX_BYTES = 2**24


def read_json(path: Path, schema: type[Schema], remedy: str, max_bytes: int = MAX_BYTES) -> Schema:
    try:
        content = json.loads(read_limited(path, max_bytes))
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). {remedy}") from error
    return validate(content, schema, path, remedy)


def read_limited(path: Path, max_bytes: int = MAX_BYTES) -> bytes:
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path} is larger than {max_bytes >> 20} MB. Check that it is the right file.")
    return path.read_bytes()


def validate(content: object, schema: type[Schema], path: Path, remedy: str) -> Schema:
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "top level"
        raise InputError(f"{path} is not valid ({where}: {first['msg']}). {remedy}") from error
