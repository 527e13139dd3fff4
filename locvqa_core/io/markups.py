"""3D Slicer's markups JSON: ROI boxes and closed curves."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan
from locvqa_core.imaging.shapes import box_planes, reach_of, share_off_grid
from locvqa_core.io.contours import fill, flatten
from locvqa_core.io.failures import read_at_most
from locvqa_core.io.json_text import MAX_BYTES, parse_json
from locvqa_core.io.placement import TIE_BREAK_LPS, affine_of
from locvqa_core.io.planes import DrawnOn, layers_of
from locvqa_core.io.segments import Segment, attempt, check_count, name_from_file, off_scan

Markup = dict[str, Any]

_LPS_SIGNS = {"lps": (1, 1, 1), "ras": (-1, -1, 1)}
_MM_PER_UNIT = {"mm": 1.0, "um": 1e-3}
_UNPLACED = ("undefined", "missing", "preview")
_POINTS_PER_SPAN = 10  # As Slicer draws it.


def read_markups(path: Path, scan: Scan) -> Iterator[Segment]:
    markups = load_markups(path)
    affine_of(scan)
    return (attempt(_region, name, markup, scan) for name, markup in markups)


def load_markups(path: Path) -> list[tuple[str, Markup]]:
    """Each markup with its name; keys are in lower case."""
    content = parse_json(read_at_most(path, MAX_BYTES), "Save it again from Slicer.", key=str.lower)
    markups = content.get("markups") if isinstance(content, dict) else None
    if not isinstance(markups, list) or not all(isinstance(markup, dict) for markup in markups):
        raise InputError(
            "The JSON file has no list of 'markups'. Save the ROI or curve from Slicer as .mrk.json."
        )
    check_count(len(markups))
    stem = name_from_file(path)
    return [
        (str(markup.get("name") or "").strip() or (f"{stem} {number}" if len(markups) > 1 else stem), markup)
        for number, markup in enumerate(markups, 1)
    ]


def _region(name: str, markup: Markup, scan: Scan) -> Region:
    kind = _word(markup.get("type"))
    if kind == "roi":
        return _box(name, markup, scan)
    if kind == "closedcurve":
        return _closed_curve(name, markup, scan)
    raise InputError(
        f"The markup '{name}' is of type '{markup.get('type')}', which encloses nothing. "
        "Draw an ROI or a closed curve."
    )


def _box(name: str, markup: Markup, scan: Scan) -> Region:
    to_lps = _lps_scale(name, markup)
    centre = _numbers(name, markup, "center", 3) * to_lps
    axes = _numbers(name, {"orientation": np.eye(3).ravel()} | markup, "orientation", 9).reshape(3, 3)
    edges = to_lps[:, None] * axes * _numbers(name, markup, "size", 3)
    if np.linalg.matrix_rank(edges) < 3:
        raise InputError(f"The ROI '{name}' is empty: a side has no length. Draw it again.")
    if _word(markup.get("insideout")) in ("true", "1"):
        raise InputError(f"The ROI '{name}' is inside out. Clear that setting, or draw a segment.")
    to_scan = np.linalg.inv(affine_of(scan))[2::-1]
    return _voxels_in_box(
        name, to_scan @ [*(centre + TIE_BREAK_LPS / 10), 1], to_scan[:, :3] @ edges / 2, scan
    )


def _voxels_in_box(name: str, centre_zyx: np.ndarray, half_axes: np.ndarray, scan: Scan) -> Region:
    reach, sizes = reach_of(half_axes, is_ball=False), np.array(scan.shape_zyx)
    outside = share_off_grid(scan.shape_zyx, centre_zyx, half_axes, is_ball=False)
    start = np.clip(np.ceil(centre_zyx - reach), 0, sizes).astype(int)
    stop = np.clip(np.floor(centre_zyx + reach) + 1, start, sizes).astype(int)
    to_cube = np.linalg.solve(half_axes, np.c_[np.eye(3), start - centre_zyx])
    mask = np.array(list(box_planes((stop - start).tolist(), to_cube)))
    if not mask.any():
        if outside == 1 or (np.abs(centre_zyx - (sizes - 1) / 2) - reach > sizes / 2).any():
            raise off_scan(name)
        raise InputError(f"The ROI '{name}' encloses no voxel centre. Draw it larger.")
    return replace(Region.from_crop(scan, mask, start.tolist(), name), fraction_off_scan=outside)


def _closed_curve(name: str, markup: Markup, scan: Scan) -> Region:
    from scipy.interpolate import CubicSpline

    listed = markup.get("controlpoints") or []
    if not isinstance(listed, list) or not all(isinstance(point, dict) for point in listed):
        raise InputError(f"The 'controlPoints' of '{name}' are no list of points. Save it again from Slicer.")
    defined = [point for point in listed if _word(point.get("positionstatus")) not in _UNPLACED]
    if len(defined) < 3:
        raise InputError(f"The curve '{name}' has fewer than three points, so it is empty. Draw it again.")
    points = np.array([_numbers(name, point, "position", 3) for point in defined]) * _lps_scale(name, markup)
    # The file does not record the curve type, and Slicer opens it as this spline.
    spline = CubicSpline(np.arange(len(points) + 1), [*points, points[0]], bc_type="periodic")
    contours = flatten(name, [spline(np.arange(len(points) * _POINTS_PER_SPAN) / _POINTS_PER_SPAN)], scan)
    return fill(name, contours, layers_of(name, contours.planes, DrawnOn.THIS_SCAN), scan)


def _lps_scale(name: str, markup: Markup) -> np.ndarray:
    """The defaults, LPS and mm, are the schema's."""
    system, unit = markup.get("coordinatesystem", "LPS"), markup.get("coordinateunits", "mm")
    unit = unit[0] if unit and isinstance(unit, list) else unit  # A coded unit: value, scheme, meaning.
    if _word(system) not in _LPS_SIGNS or _word(unit) not in _MM_PER_UNIT:
        raise InputError(f"The markup '{name}' is in '{system}' and '{unit}'. Save it in LPS or RAS, and mm.")
    return np.array(_LPS_SIGNS[_word(system)]) * _MM_PER_UNIT[_word(unit)]


def _numbers(name: str, holder: Markup, key: str, count: int) -> np.ndarray:
    try:
        numbers = np.array(holder.get(key), float).reshape(count)
    except (TypeError, ValueError, OverflowError):
        numbers = np.array(np.nan)
    if not (np.abs(numbers) < 1e9).all():
        raise InputError(
            f"The '{key}' of the markup '{name}' must be {count} numbers. Save it again from Slicer."
        )
    return numbers


def _word(value: object) -> str:
    return "" if value is None else str(value).strip().lower()
