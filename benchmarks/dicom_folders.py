"""DICOM folders: one question on a long compressed series, and how a batch grows with its cohort.

python -m benchmarks.dicom_folders
"""

import csv
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pydicom
import SimpleITK
from PIL import Image
from pydicom import uid
from pydicom.data import get_testdata_file
from pydicom.encaps import encapsulate

import locvqa_core as lv
from locvqa_core.reports.dicom_seg import segmentations
from locvqa_core.reports.dicom_sources import source_headers

LONG_SERIES_SLICES = 300
COHORT_SLICES = 40
COHORT_SIZES = (20, 65, 200)
LIVER = "Is there liver in this region?"
MEASURE = "What is the mean of this region?"


def demo_slice(step: int = 1) -> pydicom.Dataset:
    """A real CT slice, every `step`-th pixel of it, with unsigned values."""
    dataset = pydicom.dcmread(str(get_testdata_file("explicit_VR-UN.dcm")))
    stored = (dataset.pixel_array[::step, ::step].clip(-1024) + 1024).astype(np.uint16)
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    del dataset.PixelData
    dataset.set_pixel_data(stored, "MONOCHROME2", 16)
    dataset.PixelSpacing = [float(mm) * step for mm in dataset.PixelSpacing]
    dataset.RescaleIntercept, dataset.PatientName = -1024, "Made^Up"
    return dataset


def as_jpeg_2000(dataset: pydicom.Dataset) -> pydicom.Dataset:
    stream = io.BytesIO()
    Image.fromarray(dataset.pixel_array).save(stream, "JPEG2000", no_jp2=True)
    dataset.PixelData = encapsulate([stream.getvalue()])
    dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
    dataset.file_meta.TransferSyntaxUID = uid.JPEG2000Lossless
    return dataset


def write_series(folder: Path, dataset: pydicom.Dataset, slice_count: int) -> None:
    folder.mkdir(parents=True)
    dataset.SeriesInstanceUID, dataset.FrameOfReferenceUID = uid.generate_uid(), uid.generate_uid()
    for z in range(slice_count):
        dataset.SOPInstanceUID, dataset.InstanceNumber = uid.generate_uid(), z + 1
        dataset.ImagePositionPatient = [0, 0, -2.5 * z]
        dataset.save_as(folder / f"{z:04}.dcm", enforce_file_format=True)


def best_seconds(action: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def one_slice_of_a_long_series(folder: Path) -> None:
    write_series(folder, as_jpeg_2000(demo_slice()), LONG_SERIES_SLICES)
    engine = lv.load(device="cpu")

    def answer(question: str) -> None:
        """From the folder's name to the answer: nothing of the scan is cached."""
        scan = lv.read_scan(folder)
        region = lv.Region.from_box(scan, (150, 245, 150), (175, 270, 150))
        assert engine.ask(scan, region, question).status == "answered"

    def load_with_simpleitk() -> None:
        files = SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))
        assert SimpleITK.ReadImage(files).GetDepth() == LONG_SERIES_SLICES

    baseline = best_seconds(load_with_simpleitk, 2)
    print(f"One slice of {LONG_SERIES_SLICES} in JPEG 2000; SimpleITK loads the series in {baseline:.2f} s")
    for label, question, repeats in [
        ("measurement", MEASURE, 3),
        ("model question, loading the model too", LIVER, 1),
        ("model question, model loaded", LIVER, 3),
    ]:
        seconds = best_seconds(partial(answer, question), repeats)
        print(f"  {label:45} {seconds:5.2f} s  {baseline / seconds:5.1f}x faster")


def add_study(folder: Path, dataset: pydicom.Dataset) -> None:
    write_series(folder, dataset, COHORT_SLICES)
    scan = lv.read_scan(folder)
    liver = lv.Region.from_box(scan, (37, 61, 20), (44, 68, 20), "liver")
    next(segmentations([liver], scan.source, source_headers(scan.source))).save_as(folder / "seg.dcm")


def run_batch(folder: Path, out: Path, question: str) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak MB of the command and its one worker together."""
    command = [sys.executable, "-c", "from locvqa_core.cli.main import main; main()", "batch", str(folder)]
    command += ["--out", str(out), "--question", question, "--workers", "1", "--device", "cpu"]
    start, peak_bytes, cpu_seconds = time.perf_counter(), 0, {}
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                processes = [run, *run.children()]
                peak_bytes = max(peak_bytes, sum(each.memory_info().rss for each in processes))
                cpu_seconds.update({each.pid: sum(each.cpu_times()[:2]) for each in processes})
            time.sleep(0.05)
    seconds = time.perf_counter() - start
    with (out / "answers.csv").open(encoding="utf-8") as file:
        answered = [row for row in csv.DictReader(file) if row["answer"] and row["region"] == "liver"]
    assert len(answered) == len(list(folder.iterdir()))
    return seconds, sum(cpu_seconds.values()), peak_bytes / 1e6


def growing_cohort(root: Path) -> None:
    dataset, folder, written = demo_slice(step=4), root / "cohort", 0
    runs: dict[str, list[tuple[float, float, float]]] = {MEASURE: [], LIVER: []}
    for size in COHORT_SIZES:
        for number in range(written, size):
            add_study(folder / str(number), dataset)
        written = size
        for at, question in enumerate(runs):
            runs[question].append(run_batch(folder, root / f"out-{size}-{at}", question))
    for question, results in runs.items():
        print(f"\nlocvqa batch, series of {COHORT_SLICES} slices with a SEG each: {question}")
        for size, (seconds, cpu, megabytes) in zip(COHORT_SIZES, results, strict=True):
            print(f"  {size:4} series  {seconds:6.1f} s  {cpu:6.1f} CPU s  {megabytes:5.0f} MB")
        first, second = np.diff([cpu for _, cpu, _ in results]) / np.diff(COHORT_SIZES)
        print(f"  CPU time a series, later over earlier (1 is linear): {second / first:.2f}")
        print(
            f"  peak memory, largest cohort over smallest (1 is flat): {results[-1][2] / results[0][2]:.2f}"
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        one_slice_of_a_long_series(Path(scratch, "long"))
        growing_cohort(Path(scratch))


if __name__ == "__main__":
    main()
