"""`locvqa demo`: a few questions about a public CT slice."""

from pathlib import Path
from typing import Annotated

import typer

from locvqa_core.cli.options import DeviceOption, OverwriteOption
from locvqa_core.errors import InputError

# Opposite corners as (x, y, z) in the file's own axes: this slice is stored back to front.
_BOXES = {
    "box A": ((150, 245, 0), (175, 270, 0)),
    "box B": ((365, 198, 0), (385, 218, 0)),
    "box C": ((312, 180, 0), (332, 200, 0)),
}
_QUESTIONS = (
    ("box A", "Is there liver in this region?"),
    ("box B", "What is in this region?"),
    ("box C", "Is there left kidney in this region?"),
    ("box C", "Is there right kidney in this region?"),
    ("box A", "What is the mean density of this region?"),
    ("box A", "Is there a liver lesion in this region?"),
)
_RUN = "demo"


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the overlay.")] = Path(
        "locvqa-demo"
    ),
    device: DeviceOption = "auto",
    overwrite: OverwriteOption = False,
) -> None:
    """Ask a few questions about a public abdominal CT slice, and save an overlay."""
    from rich.console import Console

    import locvqa_core as lv
    from locvqa_core.cli.answers import check_overlay_path, print_answer, save_overlay
    from locvqa_core.reports.wording import RESEARCH_ONLY

    overlay = out / "overlay.png"
    if out.is_file():
        raise InputError(f"{out} is a file. Give --out a folder.")
    check_overlay_path(overlay, _RUN, overwrite)
    path = _demo_slice()
    scan, engine = lv.read_scan(path), lv.load(device=device)
    typer.echo(f"Scan: {path}\n")
    panels = []
    for name, question in _QUESTIONS:
        region = lv.Region.from_box(scan, *_BOXES[name], name)
        panels.append((region, engine.ask(scan, region, question)))
        print_answer(Console(), *panels[-1])
    save_overlay(overlay, scan, panels, _RUN)
    typer.echo(f"Overlay: {overlay}\n{RESEARCH_ONLY}")


def _demo_slice() -> Path:
    from pydicom.data import get_testdata_file

    path = get_testdata_file("explicit_VR-UN.dcm", download=False)
    if path is None:
        raise InputError("The demo's CT slice is not installed. Run `pip install pydicom-data`.")
    return Path(str(path))
