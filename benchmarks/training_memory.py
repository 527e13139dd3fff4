"""The peak memory of training, on a Decathlon set's first scans and on ten times as many.

    python -m benchmarks.training_memory btcv

The larger set repeats the scans with noise. It caches ten times the tiles, and has ten times the patients to
calibrate and report on.
"""

import argparse
import json
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL

import nibabel
import numpy as np
import psutil

TRAIN = Path(__file__).parents[1] / "training" / "train.py"
SCANS = 5
TILES_PER_SCAN = 20


def write_copies(source: Path, folder: Path, count: int) -> None:
    described = json.loads((source / "dataset.json").read_bytes())
    random, entries = np.random.default_rng(0), []
    for number in range(count):
        original = described["training"][number % SCANS]
        image = nibabel.Nifti1Image.from_filename(source / original["image"])
        noisy = np.asarray(image.dataobj) + random.integers(-2, 3, image.shape, np.int16)
        nibabel.Nifti1Image(noisy, image.affine).to_filename(folder / f"{number}.nii")
        entries.append({"image": f"{number}.nii", "label": str(source.resolve() / original["label"])})
    (folder / "dataset.json").write_text(json.dumps(described | {"training": entries, "test": []}))
    (folder / "config.yaml").write_text(f"tiles: {TILES_PER_SCAN * count * 4 // 5}\nepochs: 1\n")


def peak_megabytes(source: Path, count: int) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_copies(source, folder, count)
        options = [
            "--data",
            ".",
            "--out",
            "model",
            "--config",
            "config.yaml",
            "--cache",
            "cache",
            "--device",
            "cpu",
        ]
        run, peak = psutil.Popen([sys.executable, str(TRAIN), *options], cwd=folder, stdout=DEVNULL), 0
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, run.memory_info().rss)
            time.sleep(0.02)
        if run.returncode:
            raise SystemExit("Training failed.")
    return peak / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    source = parser.parse_args().source
    few, many = (peak_megabytes(source, count) for count in (SCANS, 10 * SCANS))
    print(f"{SCANS} scans: {few:.0f} MB. {10 * SCANS} scans: {many:.0f} MB. Ratio: {many / few:.2f}")


if __name__ == "__main__":
    main()
