"""The answer as a picture: the slice, the region's outline and where the model looked."""

import io
import math
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure, SubFigure
from scipy import ndimage

from locvqa_core.engine.answer import Answer, Status
from locvqa_core.engine.glimpses import Glimpse
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan
from locvqa_core.reports.plane import Plane
from locvqa_core.reports.wording import RESEARCH_ONLY, headline

Panel = tuple[Region | None, Answer]

_PANEL_INCHES = (6.0, 7.0)
_OUTLINE = "#00e5ff"
_GLIMPSE_COLOURS = {False: "autumn", True: "winter"}  # by whether the image has colour: tissue is red
_GLIMPSE_OPACITY = 0.35
_STATUS_COLOURS = {Status.ANSWERED: "#8fe39a", Status.UNSURE: "#ffd166", Status.DECLINED: "#c8c8c8"}
_MARKER_PLACES = {"left": (0.03, 0.5), "right": (0.97, 0.5), "top": (0.5, 0.97), "bottom": (0.5, 0.03)}
_HALO: list[patheffects.AbstractPathEffect] = [patheffects.withStroke(linewidth=3, foreground="black")]
_SOFT_TISSUE_HU, _LUNG_HU, _BONE_HU = (-160.0, 240.0), (-1350.0, 150.0), (-500.0, 1300.0)


def overlay_png(scan: Scan, region: Region | None, answer: Answer) -> bytes:
    """One answer as a PNG of 600 x 700 pixels a panel. A region of None is the whole scan."""
    return panels_png(scan, [(region, answer)])


def panels_png(scan: Scan, panels: Sequence[Panel], metadata: Mapping[str, str] | None = None) -> bytes:
    """Several answers about one scan, side by side. `metadata` is stored in the PNG's text chunks."""
    png = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # such a letter is drawn as a box
        draw(scan, panels).savefig(png, format="png", dpi=100, metadata=dict(metadata or {}))
    return png.getvalue()


def draw(scan: Scan, panels: Sequence[Panel]) -> Figure:
    """The figure, made without pyplot so that it needs no display and keeps no global state."""
    panels = [(region, shown) for region, answer in panels for shown in _one_for_each_attention(answer)]
    columns = len(panels) if len(panels) <= 3 else math.ceil(math.sqrt(len(panels)))
    rows = math.ceil(len(panels) / columns)
    figure = Figure((columns * _PANEL_INCHES[0], rows * _PANEL_INCHES[1]), facecolor="black")
    cells = figure.subfigures(rows, columns, squeeze=False, facecolor="black").flat
    for cell, (region, answer) in zip(cells, panels, strict=False):
        _draw_panel(cell, scan, region, answer)
    return figure


def _one_for_each_attention(answer: Answer) -> list[Answer]:
    """The papers' glimpses answer together, so none can stand for the rest."""
    glimpses = answer.glimpses
    if not any(glimpse.is_attention for glimpse in glimpses.maps):
        return [answer]
    return [replace(answer, glimpses=glimpses[at : at + 1]) for at in range(len(glimpses))]


def _draw_panel(cell: SubFigure, scan: Scan, region: Region | None, answer: Answer) -> None:
    plane, glimpse = _choose_view(region or Region.whole(scan), answer)
    axes = cell.add_axes((0.02, 0.04, 0.84, 0.72))
    axes.set_axis_off()
    mask = None if region is None else plane.mask(region)
    window = _draw_slice(axes, plane, mask)
    if glimpse is not None:
        _draw_glimpse(cell, axes, plane.evidence(glimpse), glimpse.name, scan.is_colour)
    if mask is not None:
        _draw_outline(axes, mask)
    height_mm, width_mm = plane.pixel_mm or (1, 1)
    axes.set_aspect(height_mm / width_mm)
    for edge, letters in plane.side_markers.items():
        place = _MARKER_PLACES[edge]
        marker = axes.text(*place, letters, transform=axes.transAxes, ha="center", va="center", gid=edge)
        marker.set(color="white", size=13, weight="bold", path_effects=_HALO)
    _write(cell, 0.985, answer.question, lines=2, size=12)
    _write(cell, 0.92, headline(answer), lines=2, size=12, colour=_STATUS_COLOURS[answer.status], bold=True)
    _write(cell, 0.855, answer.reason or answer.detail or "", lines=4, size=9)
    name = _shorten("whole scan" if region is None else region.name, 24)
    _write(cell, 0.03, "  |  ".join(filter(None, [name, plane.label, window, RESEARCH_ONLY])), 1, size=7.5)


def _choose_view(region: Region, answer: Answer) -> tuple[Plane, Glimpse | None]:
    """Of several glimpses, the one with the strongest evidence in the region, on the slice that holds it."""
    views = [(Plane.through(region, glimpse.peak_zyx), glimpse) for glimpse in answer.glimpses.maps]
    if not views:
        return Plane.through(region), None
    if answer.shares:  # the first glimpse is of the structure that the answer names
        return views[0]
    return max(views, key=lambda view: view[0].evidence(view[1])[view[0].mask(region)].max(initial=0))


def _draw_slice(axes: Axes, plane: Plane, mask: np.ndarray | None) -> str:
    """Returns the window, in words."""
    scan, pixels = plane.scan, plane.pixels()
    if scan.is_colour:
        axes.imshow(pixels if pixels.dtype == np.uint8 else np.clip(pixels / max(pixels.max(), 1), 0, 1))
        return ""
    low, high = _window(scan, pixels, mask)
    axes.imshow(pixels, "gray_r" if scan.inverted else "gray", vmin=low, vmax=high, interpolation="hanning")
    return "" if scan.is_picture else f"W {high - low:.4g} L {(high + low) / 2:.4g}"


def _window(scan: Scan, pixels: np.ndarray, mask: np.ndarray | None) -> tuple[float, float]:
    if scan.is_picture and pixels.dtype == np.uint8:
        return 0, 255
    finite = pixels[np.isfinite(pixels)].astype(float)
    if not finite.size:
        return 0, 1
    # NIfTI and NRRD name no modality: a background of air is what gives CT away.
    if scan.unit == "HU" or (scan.modality is None and np.mean(finite < -900) > 0.05):
        typical_hu = 0 if mask is None or not mask.any() else np.median(pixels[mask])
        return _LUNG_HU if typical_hu < -400 else _BONE_HU if typical_hu > 500 else _SOFT_TISSUE_HU
    low, high = np.percentile(finite, [0.5, 99.5])
    return (low, high) if low < high else (finite.min(), max(finite.max(), finite.min() + 1))


def _draw_glimpse(cell: SubFigure, axes: Axes, evidence: np.ndarray, name: str, on_colour: bool) -> None:
    colours = ScalarMappable(Normalize(0, 1), _GLIMPSE_COLOURS[on_colour])
    # Weak evidence fades out, so that it does not veil the anatomy.
    opacity = (1 + on_colour) * _GLIMPSE_OPACITY * np.clip(evidence * 3, 0, 1)
    axes.imshow(evidence, colours.cmap, vmin=0, vmax=1, alpha=opacity, interpolation="hanning")
    bar = cell.colorbar(colours, cell.add_axes((0.875, 0.15, 0.02, 0.5)), ticks=[0, 0.5, 1])
    bar.set_label(
        f"glimpse: {_shorten(name.removeprefix('glimpse '), 45)}", color="white", size=9, parse_math=False
    )
    bar.ax.tick_params(colors="white", labelsize=8)


def _draw_outline(axes: Axes, mask: np.ndarray) -> None:
    """Along the voxels' edges, so that what is inside the line is exactly the region."""
    padded = np.pad(mask, 1)
    y, x = np.nonzero(padded[1:, 1:-1] != padded[:-1, 1:-1])
    limits = axes.axis()
    axes.hlines(y - 0.5, x - 0.5, x + 0.5, _OUTLINE, linewidth=1.3, capstyle="projecting")
    y, x = np.nonzero(padded[1:-1, 1:] != padded[1:-1, :-1])
    axes.vlines(x - 0.5, y - 0.5, y + 0.5, _OUTLINE, linewidth=1.3, capstyle="projecting")
    if 0 < mask.sum() < mask.size / 20_000:  # too small to find unaided
        axes.plot(*ndimage.center_of_mass(mask)[::-1], "o", color=_OUTLINE, fillstyle="none", markersize=22)
    axes.axis(limits)


def _write(
    cell: SubFigure, top: float, text: str, lines: int, size: float, colour: str = "white", bold: bool = False
) -> None:
    letters_a_line = int((640 if bold else 740) / size)
    wrapped = textwrap.fill(text, letters_a_line, max_lines=lines, placeholder=" ...")
    weight = "bold" if bold else "normal"
    cell.text(0.02, top, wrapped, color=colour, size=size, weight=weight, va="top", parse_math=False)


def _shorten(text: str, letters: int) -> str:
    return text if len(text) <= letters else f"{text[: letters - 3]}..."
