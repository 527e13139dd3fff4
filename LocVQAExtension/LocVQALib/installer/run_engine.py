"""Run the worker on Slicer's Python with none of Slicer's packages: run_engine.py FOLDER [OPTION...]

A virtual environment would not do: Slicer's launcher puts its own packages first on every path.
"""

import os
import runpy
import site
import sys
from pathlib import Path


def is_standard_library(entry: str) -> bool:
    path = Path(entry).resolve()
    is_packages = bool({"site-packages", "dist-packages"} & set(path.parts[-3:]))
    return path.is_relative_to(Path(sys.base_prefix).resolve()) and not is_packages


if __name__ == "__main__":
    sys.path[:] = filter(is_standard_library, sys.path)
    site.addsitedir(sys.argv.pop(1))
    # SimpleITK's own ITK would load plug-ins that were built for Slicer's.
    os.environ.pop("ITK_AUTOLOAD_PATH", None)
    runpy.run_module("locvqa_core.worker", run_name="__main__", alter_sys=True)
