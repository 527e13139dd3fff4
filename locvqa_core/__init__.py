"""Ask about a region of a medical image.

>>> import locvqa_core as lv
>>> scan = lv.read_scan("ct.nii.gz")
>>> region = lv.read_regions("segments.seg.nrrd", scan)[0]
>>> lv.load().ask(scan, region, "Is there liver in this region?").text
'yes'
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from locvqa_core.errors import InputError

if TYPE_CHECKING:
    from locvqa_core.engine.answer import Answer, Status
    from locvqa_core.engine.engine import Engine, load
    from locvqa_core.imaging.region import Region
    from locvqa_core.imaging.scan import Scan
    from locvqa_core.io.regions import read_regions
    from locvqa_core.io.scans import read_scan

__all__ = ["Answer", "Engine", "InputError", "Region", "Scan", "Status", "load", "read_regions", "read_scan"]

# Loaded on first use, so that `locvqa --help` does not wait for NumPy and SciPy.
_HOMES = {
    "Answer": "engine.answer",
    "Status": "engine.answer",
    "Engine": "engine.engine",
    "load": "engine.engine",
    "Region": "imaging.region",
    "Scan": "imaging.scan",
    "read_regions": "io.regions",
    "read_scan": "io.scans",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
