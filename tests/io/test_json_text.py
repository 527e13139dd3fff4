import pytest

from locvqa_core import InputError
from locvqa_core.io.json_text import MAX_DEPTH, parse_json


def nested(depth):
    return b"[" * depth + b"1" + b"]" * depth


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (nested(MAX_DEPTH + 1), "levels deep"),
        (nested(100_000), "levels deep"),
        (b"9" * 5000, "digits"),
        (b'{"a": ["\\ud800"]}', "UTF-8"),
        (b'{"\\ud800": 1}', "UTF-8"),
        (b'"\xe9"', "UTF-8"),
        (b'{"a": 1, "a": 2}', "'a' stands twice"),
        (b'{\n"a": "b', "line 2"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_json_is_refused_with_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        parse_json(content, "Mend it.")


def test_json_at_the_limits_is_read():
    assert parse_json(nested(MAX_DEPTH), "")
    assert parse_json(b'{"a": [1], "a": [1], "b": NaN}', "")["a"] == [1]
