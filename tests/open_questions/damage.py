"""Damaging a file for the length of one example."""

import re
from contextlib import contextmanager

from hypothesis import strategies as st

PIECES = [
    b"",
    b"\0",
    b"\xff",
    b"|",
    b"\n",
    b":",
    b"null",
    b"[]",
    b"-1",
    b"1e308",
    b"NaN",
    b'"\\ud800"',
    b"9" * 5000,
]


@contextmanager
def damaged(path, data):
    """Cut short, or with one number, word or quoted text replaced."""
    clean = path.read_bytes()
    spans = [match.span() for match in re.finditer(rb'"[^"]*"|\w+', clean)]
    start, stop = data.draw(st.sampled_from(spans))
    piece = data.draw(st.sampled_from([None, *PIECES]))
    path.write_bytes(clean[: stop - 1] if piece is None else clean[:start] + piece + clean[stop:])
    try:
        yield
    finally:
        path.write_bytes(clean)
