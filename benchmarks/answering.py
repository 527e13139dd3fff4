"""How much faster LocVQA answers than the first paper's pipeline, side by side in one run.

python -m benchmarks.answering [--device cuda] [--scan CT.nii.gz --region LABELS.nii.gz]
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import nibabel
import numpy as np
from PIL import Image

import locvqa_core as lv
from benchmarks import tuned_paper
from benchmarks.front_ends import Case, compare_front_ends
from benchmarks.paper import PaperPipeline
from benchmarks.timing import LOCVQA, Work, command, duration, heading, in_turns, peak_bytes, row
from locvqa_core.io.volume import LPS_FROM_RAS
from locvqa_core.transforms.axial import AxialView

LIVER, SPLEEN = "Is there liver in this region?", "Is there spleen in this region?"
CONTENTS = "What is in this region?"
SIDE, BOX_SIDE = 512, 26
LONG_SLICES, GPU_SLICES = 600, 300
REST_SECONDS = 0.05


class Contest:
    """LocVQA, the paper's pipeline, and that pipeline with the same tuning."""

    def __init__(self, model: str, device: str) -> None:
        self.engine, self.paper = lv.load(model, device), PaperPipeline(device)
        is_cpu = device == "cpu"
        self.tuned = tuned_paper.OnCpu(self.paper, (SIDE, SIDE)) if is_cpu else tuned_paper.OnGpu(device)

    def warm_up(self, slices_hu: np.ndarray) -> None:
        self.engine.warm_up()
        self.paper.answer(slices_hu[0])
        for some in (slices_hu[:1], slices_hu):
            self.tuned.answer(self.tuned.encode(some))

    def compare(self, name: str, region: lv.Region, further: str, repeats: int) -> None:
        """The paper's pipeline does the same work for every question, so its one time stands in both rows."""
        slices_hu, copies = region.scan.array[region.box[0]], iter(_copies(region, repeats))
        asked = region
        kept: list[object] = []

        def ours() -> None:
            nonlocal asked
            asked = next(copies)
            assert self.engine.ask(asked.scan, asked, LIVER).text == "yes"

        def tuned() -> None:
            kept[:] = self.tuned.encode(slices_hu)
            self.tuned.answer(kept)

        works: list[Work] = [
            lambda: [self.paper.answer(values) for values in slices_hu],
            *(tuned, ours),
            *(lambda: self.tuned.answer(kept), lambda: self.engine.ask(asked.scan, asked, further)),
        ]
        paper, *seconds = in_turns(works, repeats, REST_SECONDS)
        for label, (theirs, mine) in [(name, seconds[:2]), ("A further question", seconds[2:])]:
            ratios = f"{paper / mine:,.0f}x", f"{theirs / mine:,.1f}x"
            row(label, *map(duration, (paper, theirs, mine)), *ratios)


def _copies(region: lv.Region, count: int) -> list[lv.Region]:
    """On scans of slightly different spacing, so that nothing at all is known of them yet."""
    scan, affine = region.scan, np.asarray(region.scan.affine)
    scales = 1 + np.random.default_rng().uniform(0, 1e-3, count)
    scans = [scan.with_voxels(scan.array, affine @ np.diag([scale, scale, 1, 1])) for scale in scales]
    return [lv.Region(each, region.crop, region.offset_zyx) for each in scans]


def resized(region: lv.Region, slices: int) -> lv.Region:
    """The same anatomy in axial slices of 512 x 512, by repeating voxels."""
    view, shape = AxialView.of(region.scan), (slices, SIDE, SIDE)
    picks = np.ix_(*(np.arange(new) * old // new for new, old in zip(shape, view.shape, strict=True)))
    affine = view.affine @ np.diag([*np.divide(view.shape, shape)[::-1], 1])
    scan = lv.Scan.from_array(view.turn(region.scan.array)[picks].astype(np.int16), affine)
    return lv.Region.from_mask(scan, view.turn(region.mask)[picks])


def box_in(region: lv.Region) -> lv.Region:
    """A small one on the region's widest slice, in the middle of its longest row."""
    z = int(region.crop.sum(axis=(1, 2)).argmax())
    y = int(region.crop[z].sum(axis=1).argmax())
    x = int(np.quantile(np.flatnonzero(region.crop[z, y]), 0.5, method="nearest"))
    corner = np.add(region.offset_zyx, (z, y - BOX_SIDE // 2, x - BOX_SIDE // 2))
    return lv.Region.from_crop(region.scan, np.ones((1, BOX_SIDE, BOX_SIDE), bool), corner.tolist())


def demo_path() -> Path:
    from pydicom.data import get_testdata_file

    return Path(str(get_testdata_file("explicit_VR-UN.dcm")))


def stacked_liver(model: str) -> lv.Region:
    """Without a scan of the user's: the demo's liver, 40 slices deep in a stack of 60."""
    demo = lv.read_scan(demo_path())
    scan = lv.Scan.from_array(np.repeat(demo.array, 60, axis=0), demo.affine @ np.diag([1, 1, 4, 1]))
    liver = lv.load(model, "cpu").ask(demo, None, LIVER).glimpses[0] > 0.5
    return lv.Region.from_crop(scan, np.repeat(liver, 40, axis=0), (10, 0, 0))


def against_the_paper(liver: lv.Region, model: str, device: str, is_quick: bool) -> None:
    contest, is_cpu = Contest(model, device), device == "cpu"
    contest.warm_up(liver.scan.array[: 2 if is_cpu else tuned_paper.GPU_BATCH])
    heading("Question", "Paper's pipeline", "The same, tuned", "LocVQA", "Over the paper's", "Over the tuned")
    contest.compare("First answer on a slice", box_in(liver), SPLEEN, 1 if is_quick else 15)
    contest.compare(f"Whole liver, {len(liver.crop)} slices", liver, CONTENTS, 1 if is_cpu else 5)
    if not is_cpu:
        whole = lv.Region.whole(resized(liver, GPU_SLICES).scan)
        contest.compare(f"Whole scan, {GPU_SLICES} slices", whole, SPLEEN, 3)


def start_up(model: str, long_scan: Case, device: str) -> None:
    demo = Case("", model, demo_path(), ((150, 245, 0), (175, 270, 0)), (LIVER, SPLEEN))
    works = [
        command(*LOCVQA, "--help"),
        command(*demo.command_line("cpu")),
        command(sys.executable, "-m", "benchmarks.paper", demo.path),
    ]
    names = "`locvqa --help`", "A cold `locvqa ask` on the CPU", "The paper's pipeline, cold, on the CPU"
    heading("Start-up and memory", "")
    for name, seconds in zip(names, in_turns(works, 3), strict=True):
        row(name, duration(seconds))
    row(f"Peak memory: {long_scan.name}", f"{peak_bytes(*long_scan.command_line(device)) / 1e9:.2f} GB")


def cases(long_liver: lv.Region, model: str, folder: Path) -> Iterator[Case]:
    """The first is the whole of the long scan."""
    from skimage.data import retina

    scan, box = long_liver.scan, box_in(long_liver)
    (z, y, x), size = box.offset_zyx, " x ".join(map(str, scan.shape_zyx[::-1]))
    files = {
        "long": (folder / "long.nii", scan.array, z),
        "lone": (folder / "lone.nii", scan.array[z, None], 0),
    }
    for path, voxels, _ in files.values():
        nibabel.save(nibabel.Nifti1Image(voxels.T, LPS_FROM_RAS @ scan.affine), path)
    yield Case(f"{size}, the whole scan", model, folder / "long.nii", None, (LIVER, CONTENTS))
    for name, (path, _, at) in zip(
        [f"{size}, a box on one slice", "A single slice"], files.values(), strict=True
    ):
        corners = (x, y, at), (x + BOX_SIDE - 1, y + BOX_SIDE - 1, at)
        yield Case(name, model, path, corners, (LIVER, CONTENTS))
        yield Case(f"`open-questions`: {name.lower()}", "open-questions", path, corners, (LIVER, CONTENTS))
    Image.fromarray(retina()).save(folder / "retina.png")
    questions = "Is there optic disc in this region?", CONTENTS
    yield Case(
        "`fundus`: 1411 x 1411", "fundus", folder / "retina.png", ((150, 550, 0), (350, 750, 0)), questions
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--model", default="abdomen-ct")
    parser.add_argument("--scan", help="an abdominal CT; by default the demo's slice, stacked")
    parser.add_argument("--region", help="its region file, whose largest segment is taken for the liver")
    parser.add_argument("--quick", action="store_true", help="on a few slices, only to see that it runs")
    options = parser.parse_args()
    if options.scan:
        liver = max(lv.read_regions(options.region, lv.read_scan(options.scan)), key=lambda r: r.voxel_count)
    else:
        liver = stacked_liver(options.model)
    slices = 6 if options.quick else AxialView.of(liver.scan).shape[0]
    against_the_paper(resized(liver, slices), options.model, options.device, options.quick)
    if not all(map(find_spec, ("pydicom", "skimage", "typer"))):
        print("\nStart-up and the front ends are left out: they need the whole installation.")
        return
    with tempfile.TemporaryDirectory() as folder:
        long_liver = resized(liver, slices if options.quick else LONG_SLICES)
        timed_cases = list(cases(long_liver, options.model, Path(folder)))
        start_up(options.model, timed_cases[0], options.device)
        compare_front_ends(timed_cases, options.device)


if __name__ == "__main__":
    main()
