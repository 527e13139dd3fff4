"""`locvqa ask`: questions about one scan."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from locvqa_core.cli.options import DeviceOption, ModelOption, OverwriteOption, QuestionsOption
from locvqa_core.errors import InputError
from locvqa_core.files import digest

if TYPE_CHECKING:
    from locvqa_core.imaging.region import Region
    from locvqa_core.imaging.scan import Scan

MAX_PANELS = 36


def ask(
    scan_path: Annotated[
        Path,
        typer.Argument(metavar="SCAN", help="A DICOM folder or file, NIfTI, NRRD, MHA, PNG, JPEG or TIFF."),
    ],
    questions: QuestionsOption = None,
    region_path: Annotated[
        Path | None,
        typer.Option("--region", metavar="FILE", help="SEG, RTSTRUCT, label map, markups or PNG mask."),
    ] = None,
    segment: Annotated[
        str | None, typer.Option(metavar="NAME", help="One segment of --region. Default: each in turn.")
    ] = None,
    box: Annotated[
        str | None,
        typer.Option(metavar="X0,Y0,Z0,X1,Y1,Z1", help="Two corner voxels; X0,Y0,X1,Y1 on a single image."),
    ] = None,
    sphere: Annotated[
        str | None,
        typer.Option(metavar="X,Y,Z,MM", help="Centre voxel and radius; X,Y,MM on a single image."),
    ] = None,
    series: Annotated[str | None, typer.Option(help="One of those that `locvqa inspect` lists.")] = None,
    model: ModelOption = None,
    device: DeviceOption = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list, one object an answer.")] = False,
    overlay: Annotated[
        Path | None, typer.Option(metavar="PNG", help="Save a picture of each answer.")
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Ask about a region of a scan, or about the whole scan."""
    if not questions:
        raise InputError('There is no question. Add one, such as --question "What is in this region?".')
    if sum(given is not None for given in (region_path, box, sphere)) > 1:
        raise InputError("Give only one of --region, --box and --sphere.")
    if segment is not None and region_path is None:
        raise InputError("--segment picks a segment of a region file. Add --region FILE.")

    from rich.console import Console

    import locvqa_core as lv
    from locvqa_core.cli.answers import check_overlay_path, print_answer, save_overlay
    from locvqa_core.reports.segments import fill_in_region
    from locvqa_core.reports.wording import answer_fields

    engine = lv.load(model, device)
    scan = lv.read_scan(scan_path, series)
    regions = _regions(scan, region_path, segment, box, sphere)
    asked = [
        (region, fill_in_region(text, region.name if region else None))
        for region in regions
        for text in questions
    ]
    inputs = [path for path in (scan_path, region_path) if path is not None]
    stamps = [(path.resolve(), path.stat().st_mtime_ns) for path in inputs]
    run = digest(stamps, series, segment, box, sphere, questions, engine.fingerprint)
    if overlay is not None:
        _check_overlay_request(overlay, inputs, len(asked))
        check_overlay_path(overlay, run, overwrite)

    for note in scan.notes:
        typer.echo(f"Note: {note}", err=True)
    panels = [(region, engine.ask(scan, region, text)) for region, text in asked]
    if as_json:
        rows = [
            {"region": region.name if region else "whole scan", **answer_fields(answer)}
            for region, answer in panels
        ]
        typer.echo(json.dumps(rows, indent=2))
    else:
        for region, answer in panels:
            print_answer(Console(), region, answer)
    if overlay is not None:
        save_overlay(overlay, scan, panels, run)
        typer.echo(f"Overlay: {overlay}", err=True)


def _regions(
    scan: "Scan", path: Path | None, segment: str | None, box: str | None, sphere: str | None
) -> "list[Region | None]":
    import locvqa_core as lv

    is_single_image = scan.shape_zyx[0] == 1
    if path is not None:
        return [*_segments(scan, path, segment)]
    if box is not None:
        numbers = _numbers(box, "--box", "X0,Y0,Z0,X1,Y1,Z1", "X0,Y0,X1,Y1" if is_single_image else None)
        if not all(number.is_integer() for number in numbers):
            raise InputError(f"--box takes whole voxel indices, not '{box}'. Round them.")
        at = [int(number) for number in numbers]
        corners = (at[:3], at[3:]) if len(at) == 6 else ([*at[:2], 0], [*at[2:], 0])
        return [lv.Region.from_box(scan, *corners)]
    if sphere is not None:
        *centre, radius_mm = _numbers(sphere, "--sphere", "X,Y,Z,MM", "X,Y,MM" if is_single_image else None)
        return [lv.Region.from_sphere(scan, [*centre, 0][:3], radius_mm)]
    return [None]


def _segments(scan: "Scan", path: Path, name: str | None) -> "list[Region]":
    from locvqa_core.io.regions import read_segments
    from locvqa_core.io.segments import UnusableSegment
    from locvqa_core.reports.segments import pick_segments

    segments = pick_segments(read_segments(path, scan), name)
    regions = [segment for segment in segments if not isinstance(segment, UnusableSegment)]
    reasons = [segment.reason for segment in segments if isinstance(segment, UnusableSegment)]
    if not regions:
        raise InputError(f"{path}: {reasons[0]}")
    for reason in reasons:
        typer.echo(f"Left out: {reason}", err=True)
    return regions


def _numbers(text: str, flag: str, *forms: str | None) -> list[float]:
    allowed = {form.count(",") + 1: form for form in forms if form}
    try:
        numbers = [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        numbers = []
    if len(numbers) not in allowed or not all(map(math.isfinite, numbers)):
        raise InputError(f"{flag} takes the numbers {' or '.join(allowed.values())} here, not '{text}'.")
    return numbers


def _check_overlay_request(overlay: Path, inputs: list[Path], panel_count: int) -> None:
    if overlay.suffix.lower() != ".png":
        raise InputError(f"The overlay is a PNG, but {overlay} is not named so. End its name with .png.")
    if overlay.exists() and any(overlay.samefile(path) for path in inputs):
        raise InputError(f"{overlay} is an input. Choose another name for the overlay.")
    if panel_count > MAX_PANELS:
        raise InputError(
            f"An overlay holds at most {MAX_PANELS} answers, not {panel_count}. "
            "Pick a region with --segment, or use `locvqa batch --html`."
        )
