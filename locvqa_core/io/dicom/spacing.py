"""Whether slice positions form a regular grid, and which parts of them do."""

from itertools import pairwise

import numpy as np

# Scanners round positions to as much as 0.1 mm.
_ROUNDING_MM = 0.101


def even_runs(positions_mm: np.ndarray) -> list[range]:
    """Cut sorted [n, 3] positions into evenly spaced runs. A slice between two runs joins the longer."""
    count = len(positions_mm)
    if _is_even(positions_mm):
        return [range(count)]
    steps = np.diff(positions_mm, axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    changes = np.linalg.norm(np.diff(steps, axis=0), axis=1) > _tolerance(lengths[:-1])
    joints = [0, *(np.flatnonzero(changes) + 1).tolist(), count - 1]
    spans = [range(first, last + 1) for first, last in pairwise(joints)]
    taken: set[int] = set()
    runs = []
    for span in sorted(spans, key=lambda span: (-len(span), lengths[span.start])):
        if free := [index for index in span if index not in taken]:
            taken.update(free)
            runs += _halved_until_even(positions_mm, range(free[0], free[-1] + 1))
    return sorted(runs, key=lambda run: run.start)


def _halved_until_even(positions_mm: np.ndarray, run: range) -> list[range]:
    """Steps that each differ by no more than rounding can still add up to a drift."""
    if _is_even(positions_mm[run]):
        return [run]
    middle = len(run) // 2
    return _halved_until_even(positions_mm, run[:middle]) + _halved_until_even(positions_mm, run[middle:])


def _is_even(positions_mm: np.ndarray) -> bool:
    if len(positions_mm) < 3:
        return True
    grid = np.linspace(positions_mm[0], positions_mm[-1], len(positions_mm))
    return bool(np.abs(positions_mm - grid).max() <= _tolerance(np.linalg.norm(grid[1] - grid[0])))


def _tolerance(step_mm: np.ndarray | np.floating) -> np.ndarray:
    return np.minimum(_ROUNDING_MM, step_mm / 5)
