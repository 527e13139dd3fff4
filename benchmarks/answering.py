"""How much faster LocVQA answers than the first paper's pipeline, side by side in one run.

python -m benchmarks.answering [--device cuda] [--scan CT.nii.gz --region LABELS.nii.gz]
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from pydicom.data import get_testdata_file

import locvqa_core as lv
from benchmarks.paper import PaperPipeline

DEMO = str(get_testdata_file("explicit_VR-UN.dcm"))
LIVER_BOX = (150, 245, 0), (175, 270, 0)
LIVER, SPLEEN = "Is there liver in this region?", "Is there spleen in this region?"


def compare(name: str, paper: Callable[[], object], ours: Callable[[], object], repeats: int) -> None:
    """The two take turns, so that a busy moment slows both."""
    turns = [(_seconds(paper), _seconds(ours)) for _ in range(repeats)]
    theirs, mine = (statistics.median(each) for each in zip(*turns, strict=True))
    print(f"| {name} | {theirs:.3f} s | {mine:.4f} s | {theirs / mine:,.1f}x |", flush=True)


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def stacked_liver(engine: lv.Engine, demo: lv.Scan) -> lv.Region:
    """Without a scan of the user's: the demo's liver, 40 slices deep in a stack of 60."""
    assert demo.affine is not None
    scan = lv.Scan.from_array(np.repeat(demo.array, 60, axis=0), demo.affine @ np.diag([1, 1, 4, 1]))
    liver = engine.ask(demo, None, LIVER).glimpses[0] > 0.5
    return lv.Region.from_crop(scan, np.repeat(liver, 40, axis=0), (10, 0, 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--scan", help="an abdominal CT for the whole-liver rows")
    parser.add_argument("--region", help="its region file, whose largest segment is taken for the liver")
    options = parser.parse_args()
    engine, paper, demo = lv.load(device=options.device), PaperPipeline(options.device), lv.read_scan(DEMO)
    box = lv.Region.from_box(demo, *LIVER_BOX)
    if options.scan:
        liver = max(lv.read_regions(options.region, lv.read_scan(options.scan)), key=lambda r: r.voxel_count)
    else:
        liver = stacked_liver(engine, demo)

    def first(region: lv.Region) -> None:
        engine.forget()
        assert engine.ask(region.scan, region, LIVER).text == "yes"

    def paper_on(region: lv.Region) -> Callable[[], object]:
        return lambda: [paper.answer(values) for values in region.scan.array[region.box[0]]]

    first(box)
    paper_on(box)()
    print("| Question | Paper's pipeline | LocVQA | Ratio |\n|---|---|---|---|")
    compare("First answer on a slice", paper_on(box), lambda: first(box), 9)
    compare("Further question on it", paper_on(box), lambda: engine.ask(demo, box, SPLEEN), 9)
    compare(f"Whole liver, {len(liver.crop)} slices", paper_on(liver), lambda: first(liver), 1)
    contents = "What is in this region?"
    compare("Further question on it", paper_on(liver), lambda: engine.ask(liver.scan, liver, contents), 1)
    locvqa = str(shutil.which("locvqa", path=Path(sys.executable).parent))
    corners = ",".join(str(index) for corner in LIVER_BOX for index in corner)
    compare(
        "Cold start to one answer, on the CPU",
        _command(sys.executable, "-m", "benchmarks.paper", DEMO),
        _command(locvqa, "ask", DEMO, "--box", corners, "--question", LIVER, "--device", "cpu"),
        3,
    )


def _command(*words: str) -> Callable[[], object]:
    return lambda: subprocess.run(words, check=True, capture_output=True)


if __name__ == "__main__":
    main()
