"""The CUDA tests and benchmarks, for a machine with no network.

    python -m benchmarks.cuda gather btcv cuda-inputs     where LocVQA is installed
    python -m benchmarks.cuda run cuda-inputs             in a copy of the checkout, with cuda-inputs

That machine needs PyTorch and the libraries usual beside it; docs/training.md lists them.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
CASES = 4
WHEELS = (
    "annotated-types isal monai nibabel platformdirs pydantic pydantic-core pyspellchecker snowballstemmer "
    "typing-extensions typing-inspection"
)
PLATFORMS = "manylinux_2_28_x86_64", "manylinux_2_17_x86_64", "manylinux2014_x86_64"


def gather(options: argparse.Namespace) -> None:
    from pydicom.data import get_testdata_file

    from locvqa_core import read_scan
    from locvqa_core.files import replacing
    from locvqa_core.io.writing import write_scan

    if options.inputs.exists():
        raise SystemExit(f"{options.inputs} exists already. Name a new folder.")
    with replacing(options.inputs) as folder:
        _copy_cases(options.data, folder / "data")
        write_scan(read_scan(str(get_testdata_file("explicit_VR-UN.dcm"))), folder / "demo")
        wanted = [f"{name}=={version(name)}" for name in (*WHEELS.split(), *options.also)]
        target = [f"--platform={each}" for each in options.platform or PLATFORMS]
        target += [f"--python-version={options.python_version}", "--only-binary=:all:"]
        _pip("download", f"--dest={folder / 'wheels'}", *target, *wanted)
    size = sum(path.stat().st_size for path in options.inputs.rglob("*"))
    print(f"Copy the checkout and {options.inputs} ({size / 1e6:.0f} MB) to the machine.")


def _copy_cases(source: Path, folder: Path) -> None:
    described = json.loads((source / "dataset.json").read_bytes())
    described |= {"training": described["training"][:CASES], "test": []}
    for name in (entry[part] for entry in described["training"] for part in ("image", "label")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, folder / name)
    (folder / "dataset.json").write_text(json.dumps(described))


def run(options: argparse.Namespace) -> None:
    inputs, failed = options.inputs.resolve(), []
    data, settings = inputs / "data", [f"--device={options.device}", *["--quick"] * options.quick]
    case = json.loads((data / "dataset.json").read_bytes())["training"][0]
    liver = f"--scan={data / case['image']}", f"--region={data / case['label']}"
    stages = {
        "Tests": ["pytest", "-q", "-p", "no:cacheprovider", "tests/cuda"],
        "Answering": ["benchmarks.answering", *liver, *settings],
        "Training": ["benchmarks.training_loop", str(data), *settings],
    }
    with tempfile.TemporaryDirectory() as site:
        _pip("install", "--no-index", "--no-compile", f"--target={site}", *(inputs / "wheels").glob("*.whl"))
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(CHECKOUT), site, os.environ.get("PYTHONPATH")])),
            "HF_HUB_OFFLINE": "1",
            "LOCVQA_TEST_DEVICE": options.device,  # so that they fail, rather than skip, without a GPU
            "LOCVQA_TEST_CT": str(inputs / "demo" / "image.nii.gz"),
        }
        for name, words in stages.items():
            print(f"\n== {name}", flush=True)
            if subprocess.run([sys.executable, "-u", "-m", *words], cwd=CHECKOUT, env=environment).returncode:
                failed.append(name)
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")


def _pip(command: str, *words: str | Path) -> None:
    quiet = "--quiet", "--disable-pip-version-check"
    subprocess.run([sys.executable, "-m", "pip", command, "--no-deps", *quiet, *words], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    gathering, running = commands.add_parser("gather"), commands.add_parser("run")
    gathering.add_argument(
        "data", type=Path, help="abdominal CT in the Decathlon layout; four scans are copied"
    )
    gathering.add_argument("--python-version", default="3.12", help="that machine's")
    gathering.add_argument("--platform", action="append", help="its tag for pip, unless it is x86-64 Linux")
    gathering.add_argument("--also", nargs="+", default=[], metavar="PACKAGE", help="others that it lacks")
    running.add_argument("--device", default="cuda")
    running.add_argument("--quick", action="store_true", help="only show that it all runs")
    for command, work in [(gathering, gather), (running, run)]:
        command.add_argument("inputs", type=Path)
        command.set_defaults(work=work)
    options = parser.parse_args()
    options.work(options)


if __name__ == "__main__":
    main()
