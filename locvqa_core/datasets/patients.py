"""Telling from their names which scans are one patient's. In doubt they are: that cannot leak."""

import re
from collections.abc import Sequence

LEAST_GROUPS = 5
_NUMBERED_PATIENT = re.compile(
    r"(?i)^.*?(?<![a-z])(?:sub-[a-z\d]+|(?:sub(?:ject)?|patient|pat|pt|p)[-_ ]?\d+)"
)
_OCCASION = re.compile(
    r"(?i)(?<=\d)[-_ .]*(?:(?:slice|frame|visit|scan|session|ses|study|series|tp|day|week)[-_ ]?\d+.*|[tz]\d+"
    r"|(?:left|right|l|r|od|os|pre|post|baseline|follow-?_?up)(?![a-z]).*)$"
)
_NUMBER = re.compile(r"\d+(?=[-_ .])")


def patients_of(names: Sequence[str]) -> list[str]:
    """A patient for each file name (without its ending). A scan that stands alone keeps its name."""
    patients = _grouped(names, [_stated(name) for name in names])
    if patients != list(names):
        return patients
    # Such as 017_03: the first number that varies enough to be no site or year.
    for position in range(3):
        prefixes = [_up_to_number(name, position) for name in names]
        if len(set(prefixes)) >= LEAST_GROUPS:
            return _grouped(names, prefixes)
    return patients


def _stated(name: str) -> str:
    patient = _NUMBERED_PATIENT.match(name)
    return patient[0] if patient else _OCCASION.sub("", name)


def _up_to_number(name: str, position: int) -> str:
    ends = [number.end() for number in _NUMBER.finditer(name)]
    return name[: ends[position]] if position < len(ends) else name


def _grouped(names: Sequence[str], keys: Sequence[str]) -> list[str]:
    """Each group goes by its first name, so that the split of unrelated files does not depend on guesses."""
    first: dict[str, str] = {}
    for name, key in sorted(zip(names, keys, strict=True)):
        first.setdefault(key.casefold(), name)
    return [first[key.casefold()] for key in keys]
