"""Checking cards, configs and data set descriptions against their schema, with one clear message."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from locvqa_core.errors import InputError
from locvqa_core.io.failures import read_at_most, reading
from locvqa_core.io.json_text import MAX_BYTES, parse_json

Schema = TypeVar("Schema", bound=BaseModel)


def read_json(path: Path, schema: type[Schema], remedy: str, max_bytes: int = MAX_BYTES) -> Schema:
    return validate(load_json(path, remedy, max_bytes), schema, path, remedy)


def load_json(path: Path, remedy: str, max_bytes: int = MAX_BYTES) -> object:
    content = read_limited(path, max_bytes)
    with reading(path, "JSON"):
        return parse_json(content, remedy)


def read_limited(path: Path, max_bytes: int = MAX_BYTES) -> bytes:
    return read_at_most(path, max_bytes)


def validate(content: object, schema: type[Schema], path: Path, remedy: str) -> Schema:
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path} is not valid ({first_fault(error)}). {remedy}") from error


def first_fault(error: ValidationError) -> str:
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))[:200] or 'top level'}: {first['msg']}"
