"""How soon the Slicer panel answers after an edit, and the longest that it holds up the event loop.

    python -m benchmarks.slicer_panel

The volume is the demo CT slice, repeated to 512 x 512 x 300. The panel, scene, worker and model are real.
Slicer's own work (applying the stroke, drawing the views) is not counted.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from pydicom.data import get_testdata_file

sys.path.insert(0, str(Path(__file__).parents[1] / "LocVQAExtension"))

from tests.extension.application import Application
from tests.extension.scenery import add_stack, mask_at, put_under_warp
from tests.extension.workbench import QtCore, Workbench, wait_until

SHAPE_ZYX = (300, 512, 512)
QUESTION = "Is there liver in this region?"
ANSWER_BUDGET_MS, STALL_BUDGET_MS = 150, 100
EDITS = 7
REGIONS = {
    "lesion, 40 x 40 x 20": np.s_[140:160, 230:270, 140:180],
    "organ, 200 x 200 x 120": np.s_[90:210, 150:350, 110:310],
}


def timed(start: Callable[[], object], *goals: Callable[[], object]) -> list[float]:
    """Milliseconds until each goal in turn, and last the longest gap between two turns of the event loop."""
    beats = [time.perf_counter()]
    heart = QtCore.QTimer()
    heart.timeout.connect(lambda: beats.append(time.perf_counter()))
    heart.start(1)
    start()
    reached = []
    for goal in goals:
        wait_until(goal, seconds=900)
        reached.append(time.perf_counter() - beats[0])
    heart.stop()
    return [1000 * seconds for seconds in (*reached, max(np.diff([*beats, time.perf_counter()])))]


def ask(bench: Workbench) -> list[float]:
    bench["question"].setText(QUESTION)
    return timed(bench.press_enter, lambda: bench.text("answer"), lambda: bench.logic.overlay.node)


def ask_after_edits(bench: Workbench, volume: Any, box: tuple[slice, ...]) -> list[list[float]]:
    runs = []
    for edit in range(EDITS):
        z, y, x = (part.start + 2 * edit for part in box)
        bench.application.paint(volume, mask_at(np.s_[z, y : y + 9, x : x + 9], SHAPE_ZYX), erase=True)
        runs.append(ask(bench))
    return runs


def report(name: str, runs: list[list[float]], has_budget: bool = False) -> None:
    answers, glimpses, stalls = zip(*runs, strict=True)
    answer, glimpse, stall = statistics.median(answers), statistics.median(glimpses), max(stalls)
    share = f"{answer / ANSWER_BUDGET_MS:.2f}" if has_budget else ""
    print(f"{name:46}{answer:10.0f}{share:>10}{glimpse:10.0f}{stall:10.0f}{stall / STALL_BUDGET_MS:10.2f}")


def main() -> None:
    application = Application()
    volume = add_stack(application, application.load(get_testdata_file("explicit_VR-UN.dcm")), SHAPE_ZYX[0])
    with tempfile.TemporaryDirectory() as folder:
        bench = Workbench.start(application, Path(folder))
        try:
            wait_until(lambda: bench.logic.worker.about)
            print(bench.text("engineState"))
            print(f"{'ms':46}{'answer':>10}{'/ budget':>10}{'glimpse':>10}{'stall':>10}{'/ budget':>10}")
            for name, box in REGIONS.items():
                bench.draw(volume, mask_at(box, SHAPE_ZYX))
                report(f"{name}: first question", [ask(bench)])
                report(f"{name}: after an edit", ask_after_edits(bench, volume, box), has_budget=True)
            segmentation = application.editor.GetSegmentEditorNode().GetSegmentationNode()
            put_under_warp(segmentation, lambda points: 2 * np.sin(points / 40), 20, 1000)
            report("organ under a non-linear transform", [ask(bench)])
        finally:
            bench.close()
            bench.logic.close()


if __name__ == "__main__":
    main()
