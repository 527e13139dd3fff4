"""pyproject.toml against the source, so that an installed wheel lacks nothing that a clone has."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "locvqa_core"
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
# pydicom loads the first three, and torch.onnx.export the last.
LOADED_BY_OTHERS = {"pyjpegls", "python-gdcm", "pydicom-data", "onnx"}
EXTRA_OF = {"distributed": "dask"}


def imported_modules():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_the_declared_dependencies_are_those_imported():
    project, providers = PYPROJECT["project"], packages_distributions()
    extras = [
        each for name, extra in project["optional-dependencies"].items() if name != "dev" for each in extra
    ]
    declared = {canonicalize_name(Requirement(each).name) for each in project["dependencies"] + extras}
    foreign = set(imported_modules()) - {PACKAGE.name, *sys.stdlib_module_names}
    imported = {canonicalize_name(EXTRA_OF.get(module) or providers[module][0]) for module in foreign}
    assert imported == declared - LOADED_BY_OTHERS


def test_every_data_file_of_the_package_goes_into_the_wheel():
    patterns = ["*.py", "*.pyc", ".*", *PYPROJECT["tool"]["setuptools"]["package-data"]["*"]]
    files = [path for path in PACKAGE.rglob("*") if path.is_file()]
    assert [path for path in files if not any(map(path.match, patterns))] == []
