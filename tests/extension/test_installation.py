"""CMake's installed tree and the engine's installer. pip is real, and its index a folder of empty wheels."""

import os
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata

import psutil
import pytest
from LocVQALib.installer import installation
from LocVQALib.installer.installation import VERSION_FILE, engine_folder
from packaging.requirements import Requirement

from tests.extension.workbench import ROOT, Workbench, wait_until

STAND_INS = ROOT / "tests/extension/stand_in"
# Like light-the-torch, this is pip with another place to look for torch, and it drops pip's status.
CHOOSER = """import sys
from pip._internal.cli.main import main
main([*sys.argv[1:], "--find-links", {folder!r}])
"""


def write_wheel(folder, name, version, files=None):
    folder.mkdir(exist_ok=True)
    stem = f"{name.replace('-', '_')}-{version}"
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(
            f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        wheel.writestr(
            f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{stem}.dist-info/RECORD", "")
        for path, text in (files or {}).items():
            wheel.writestr(path, text)


@pytest.fixture
def offline_pip(tmp_path):
    index, gpu_index = tmp_path / "index", tmp_path / "gpu-index"
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    for requirement in project["dependencies"] + project["optional-dependencies"]["train"]:
        name = Requirement(requirement).name
        write_wheel(index, name, metadata.version(name).partition("+")[0])
    write_wheel(gpu_index, "torch", metadata.version("torch").partition("+")[0] + "+cu999")
    write_wheel(
        index, "light-the-torch", "0.8", {"light_the_torch.py": CHOOSER.format(folder=str(gpu_index))}
    )
    write_wheel(index, "locvqa", "99", {"stranger.py": ""})
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
    # pip reads this option's value backwards: "0" turns isolation off.
    options = {
        "CONFIG_FILE": os.devnull,
        "NO_INDEX": "1",
        "FIND_LINKS": index.as_uri(),
        "NO_BUILD_ISOLATION": "0",
    }
    return environment | {f"PIP_{name}": value for name, value in options.items()}


@pytest.fixture
def first_run(application, tmp_path, offline_pip):
    bench = Workbench.start(application, tmp_path, python="", environment=offline_pip)
    yield bench
    bench.close()
    bench.logic.close()


def finish_installing(bench):
    wait_until(lambda: bench.logic.installation.is_done)
    bench.poll()


def test_the_module_installs_its_engine_and_passes_its_self_test_from_cmakes_tree(tmp_path, offline_pip):
    build, prefix, user = tmp_path / "build", tmp_path / "Slicer extensions", tmp_path / "Jörg's home"
    for arguments in (
        ["-S", ROOT, "-B", build, f"-DSlicer_DIR={STAND_INS}"],
        ["--build", build],
        ["--install", build, "--prefix", prefix],
    ):
        subprocess.run(["cmake", *arguments], check=True, capture_output=True)
    modules = prefix / "lib/Slicer/qt-scripted-modules"
    assert sorted(path.name for path in modules.iterdir()) == ["LocVQA.py", "LocVQALib", "Resources"]
    shipped, packages = sorted(modules.rglob("*")), sorted(each.name for each in metadata.distributions())

    command = [sys.executable, "-B", "-m", "tests.extension.stand_in.desktop", modules, user]
    run = subprocess.run(command, cwd=ROOT, env=offline_pip, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr
    assert run.stdout.splitlines() == [
        "Masks are right. The engine is not installed, so it was not tested.",
        "Masks, the engine and the history work.",
    ]
    [engine] = (user / ".locvqa").iterdir()
    assert list(engine.glob("torch-*+cu999.dist-info")) and not (engine / "stranger.py").exists()
    assert list(engine.glob("locvqa_core/models/bundled/*/*.safetensors"))
    assert sorted(modules.rglob("*")) == shipped
    assert sorted(each.name for each in metadata.distributions()) == packages


def test_the_engine_sees_none_of_slicers_packages(tmp_path):
    engine, slicers = tmp_path / "engine/locvqa_core", tmp_path / "slicer"
    engine.mkdir(parents=True)
    slicers.mkdir()
    (slicers / "SlicersOwn.py").touch()
    (engine / "worker.py").write_text(
        "import os, sys\nfrom importlib.util import find_spec\n"
        "print(find_spec('SlicersOwn'), find_spec('numpy'), os.getenv('ITK_AUTOLOAD_PATH'), sys.argv[1:])"
    )
    command = [sys.executable, installation.SCRIPTS / "run_engine.py", engine.parent, "--model=m"]
    environment = {**os.environ, "PYTHONPATH": str(slicers), "ITK_AUTOLOAD_PATH": "plug-ins"}
    assert (
        subprocess.check_output(command, env=environment, text=True).strip() == "None None None ['--model=m']"
    )


def test_nothing_is_installed_without_consent(first_run):
    assert "not installed" in first_run.text("engineProblem")
    first_run.consent = False
    first_run.click("install")
    assert str(engine_folder(first_run.logic.host)) in first_run.consents_asked[0]
    assert first_run.logic.installation is None and not first_run.logic.host.home.exists()


def test_an_intel_mac_build_is_told_the_way_round_before_anything_is_downloaded(first_run, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    first_run.click("install")
    assert "arm64 Python" in first_run.text("engineProblem")
    assert first_run.consents_asked == [] and first_run.logic.installation is None


def test_cancelling_ends_pip_and_leaves_nothing(first_run):
    first_run.click("install")
    wait_until(lambda: first_run.logic.installation.activity)
    assert first_run["installProgress"].isVisible() and "Choosing" in first_run.text("engineState")
    assert not first_run["applySettings"].isEnabled()
    first_run.panel.enter()
    assert first_run.logic.worker.problem.startswith("The engine is being installed")
    first_run.click("cancelInstall")
    finish_installing(first_run)
    assert first_run.text("engineProblem") == "The installation was cancelled."
    assert list(first_run.logic.host.home.iterdir()) == [] and first_run["install"].isVisible()
    running = [
        each for each in psutil.Process().children(recursive=True) if each.status() != psutil.STATUS_ZOMBIE
    ]
    assert not [each for each in running if "install" in each.cmdline()]


def test_an_unreachable_pytorch_index_names_the_way_round(first_run, tmp_path):
    for wheel in tmp_path.glob("*index/torch-*"):
        wheel.unlink()
    first_run.click("install")
    finish_installing(first_run)
    assert first_run["matchGpu"].text() in first_run.text("engineProblem")


def test_a_failed_update_shows_pips_reason_and_keeps_the_old_engine(first_run, tmp_path):
    folder = engine_folder(first_run.logic.host)
    folder.mkdir(parents=True)
    (folder / VERSION_FILE).write_text("of an earlier source")
    next((tmp_path / "index").glob("timm-*")).unlink()
    first_run.click("engineSection")
    first_run.click("applySettings")
    assert first_run.text("install") == "Update the engine…"
    first_run.click("matchGpu")
    first_run.click("install")
    finish_installing(first_run)
    assert "timm" in first_run.text("engineProblem")
    assert list(folder.parent.rglob("*")) == [folder, folder / VERSION_FILE]
