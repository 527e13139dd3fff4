"""JSON from users' files."""

import json
from collections.abc import Callable
from typing import Any

from locvqa_core.errors import InputError

MAX_BYTES = 2**25
MAX_DEPTH = 100
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"


def parse_json(content: bytes, remedy: str, key: Callable[[str], str] = str) -> Any:
    """`key` respells each key. The message of the InputError starts with "The file"."""

    def as_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in pairs:
            if (first := found.setdefault(key(name), value)) is not value and first != value:
                raise InputError(f"the key {name[:60]!r} stands twice, with different values")
        return found

    try:
        parsed = json.loads(content, object_pairs_hook=as_dict)
        _check_levels(parsed)
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}: {error.msg.removesuffix(' at').removesuffix(' starting')}"
    except UnicodeError:
        cause = "it is not UTF-8 text"
    except RecursionError:
        cause = _TOO_DEEP
    except InputError as error:
        cause = str(error)
    except ValueError:
        cause = "a number has thousands of digits"
    else:
        return parsed
    raise InputError(f"The file is not valid JSON ({cause}). {remedy}")


def _check_levels(parsed: object) -> None:
    level = [parsed]
    for _ in range(MAX_DEPTH + 1):
        # An escape can name half a character, which nothing can print or save.
        "".join(each for each in level if isinstance(each, str)).encode()
        holders = [each for each in level if isinstance(each, dict | list)]
        if not holders:
            return
        level = [item for each in holders for item in each]
        level += [value for each in holders if isinstance(each, dict) for value in each.values()]
    raise InputError(_TOO_DEEP)
