import math
import time
from types import SimpleNamespace

import pytest

from locvqa_core.training.cycle import Cycle


def rates(cycle, monkeypatch, step_seconds):
    optimizer, seen = SimpleNamespace(param_groups=[{}]), []
    monkeypatch.setattr(time, "monotonic", lambda: 1 + step_seconds * len(seen))
    while cycle.done < 1:
        cycle.set_rate(optimizer, 10)
        seen.append(optimizer.param_groups[0]["lr"])
        cycle.advance(10)
    return seen


@pytest.mark.parametrize(("deadline", "steps"), [(math.inf, 100), (500, 100), (41, 40)])
def test_the_rate_rises_and_falls_within_the_examples_or_the_time(monkeypatch, deadline, steps):
    seen = rates(Cycle(2.0, 1000, deadline), monkeypatch, step_seconds=1)
    assert len(seen) == steps
    assert 0 < seen[0] < 0.5 and 1.9 < max(seen) <= 2 and seen[-1] < 0.01
