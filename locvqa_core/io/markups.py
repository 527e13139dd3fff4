"""3D Slicer's markups JSON: ROI boxes and closed curves."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan
from locvqa_core.io.contours import fill, flatten
from locvqa_core.io.placement import TIE_BREAK_LPS, affine_of
from locvqa_core.io.planes import DrawnOn, layers_of
from locvqa_core.io.segments import Segment, attempt, check_count, name_from_file, off_scan

Markup = dict[str, Any]

_MAX_BYTES = 2**25
_LPS_SIGNS = {"lps": (1, 1, 1), "ras": (-1, -1, 1)}
_MM_PER_UNIT = {"mm": 1.0, "um": 1e-3}
_UNPLACED = ("undefined", "missing", "preview")
_POINTS_PER_SPAN = 10  # As Slicer draws it.


def read_markups(path: Path, scan: Scan) -> list[Segment]:
    markups = load_markups(path)
    affine_of(scan)
    return [attempt(_region, name, markup, scan) for name, markup in markups]


def load_markups(path: Path) -> list[tuple[str, Markup]]:
    """Each markup with its name; keys are in lower case."""
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"The file is over {_MAX_BYTES >> 20} MB, too large for markups. Check the path.")
    try:
        content = json.loads(
            path.read_bytes(), object_hook=lambda item: {key.lower(): item[key] for key in item}
        )
    except json.JSONDecodeError as error:
        raise InputError(
            f"The file is not valid JSON (line {error.lineno}). Save it again from Slicer."
        ) from error
    except UnicodeDecodeError as error:
        raise InputError("The file is not UTF-8 text. Save it again as UTF-8.") from error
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
    affine = affine_of(scan)
    edges_xyz = np.linalg.solve(affine[:3, :3], edges)
    centre_xyz = np.linalg.solve(affine[:3, :3], centre + TIE_BREAK_LPS / 10 - affine[:3, 3])
    reach = np.abs(edges_xyz).sum(axis=1) / 2
    start = np.maximum(np.ceil(centre_xyz - reach), 0)
    stop = np.minimum(np.floor(centre_xyz + reach) + 1, scan.shape_zyx[::-1])
    x, y, z = (np.arange(a, max(a, b)) - c for a, b, c in zip(start, stop, centre_xyz, strict=True))
    to_box = np.linalg.inv(edges_xyz)
    in_plane = x[None, :, None] * to_box[:, 0] + y[:, None, None] * to_box[:, 1]
    mask = np.array([(np.abs(in_plane + step * to_box[:, 2]) <= 0.5).all(axis=-1) for step in z])
    outside = _share_outside(centre_xyz, edges_xyz, scan)
    if not mask.any():
        if outside == 1:
            raise off_scan(name)
        raise InputError(f"The ROI '{name}' encloses no voxel centre. Draw it larger.")
    region = Region.from_crop(scan, mask, start[::-1].astype(int).tolist(), name)
    return replace(region, fraction_off_scan=outside)


def _share_outside(centre_xyz: np.ndarray, edges_xyz: np.ndarray, scan: Scan) -> float:
    """Estimated on a lattice, since the box may be far larger than the scan."""
    lattice = (np.indices((48, 48, 48)).reshape(3, -1).T + 0.5) / 48 - 0.5
    points = centre_xyz + lattice @ edges_xyz.T
    return float(((points < -0.5) | (points > np.array(scan.shape_zyx[::-1]) - 0.5)).any(axis=1).mean())


def _closed_curve(name: str, markup: Markup, scan: Scan) -> Region:
    from scipy.interpolate import CubicSpline

    defined = [
        point
        for point in markup.get("controlpoints") or ()
        if _word(point.get("positionstatus")) not in _UNPLACED
    ]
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
    unit = unit[0] if isinstance(unit, list) else unit  # A coded unit: value, scheme, meaning.
    if _word(system) not in _LPS_SIGNS or _word(unit) not in _MM_PER_UNIT:
        raise InputError(f"The markup '{name}' is in '{system}' and '{unit}'. Save it in LPS or RAS, and mm.")
    return np.array(_LPS_SIGNS[_word(system)]) * _MM_PER_UNIT[_word(unit)]


def _numbers(name: str, holder: Markup, key: str, count: int) -> np.ndarray:
    try:
        numbers = np.array(holder.get(key), float).reshape(count)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if not np.isfinite(numbers).all():
        raise InputError(
            f"The '{key}' of the markup '{name}' must be {count} numbers. Save it again from Slicer."
        )
    return numbers


def _word(value: object) -> str:
    return "" if value is None else str(value).strip().lower()
