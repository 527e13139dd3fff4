import re
from pathlib import Path
from pkgutil import resolve_name

from locvqa_core.io.dicom.decoder import KEPT_BYTES

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "limits.md").read_text("utf-8")
ROWS = re.findall(r"^\| .+ \| ([\d,]+) ?(\w*) \| `(.+)` \|$", PAGE, re.MULTILINE)
FACTORS = {"kB": 2**10, "MB": 2**20, "GB": 2**30}


def test_each_stated_limit_is_the_codes():
    stated = {name: int(number.replace(",", "")) * FACTORS.get(unit, 1) for number, unit, name in ROWS}
    assert stated == {name: resolve_name(f"locvqa_core.{name}") for name in stated}
    assert len(stated) == PAGE.count("MAX_") and f"{KEPT_BYTES >> 20} MB" in PAGE


def test_each_limit_of_the_readers_is_stated():
    package = ROOT / "locvqa_core"
    defined = {
        f"{'.'.join(path.relative_to(package).with_suffix('').parts)}:{name}"
        for folder in ("imaging", "io", "questions", "batch", "worker")
        for path in (package / folder).rglob("*.py")
        for name in re.findall(r"^(MAX_\w+) =", path.read_text("utf-8"), re.MULTILINE)
    }
    assert defined and defined <= {name for *_, name in ROWS}
