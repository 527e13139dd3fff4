"""One file of labels, and placing its masks on a scan."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from scipy import ndimage

from locvqa_core.errors import InputError
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan
from locvqa_core.io.failures import FileError, reading
from locvqa_core.io.formats import Format, format_of, read_volume
from locvqa_core.io.label_maps import label_layer, labels_of
from locvqa_core.io.regions import read_segments
from locvqa_core.transforms.axial import AxialView

IGNORED = "(ignored)"  # stands in for a concept where a label says that nothing is known
ANY_VALUE = -1
GRID_TOLERANCE_VOXELS = 0.25
MAX_OFF_SCAN = 0.1
Mask = tuple[str, tuple[slice, ...], np.ndarray]  # a concept, a box of the view and the mask within it


@dataclass(frozen=True)
class LabelMap:
    """A number for each voxel, on the image's own grid. `meanings` gives each number's concepts."""

    path: Path
    meanings: tuple[tuple[int, tuple[str, ...]], ...]

    def masks(self, view: AxialView) -> Iterator[Mask]:
        meanings = dict(self.meanings)
        with reading(self.path, "a label map"):
            layer = _on_grid_of(view, _read_layer(self.path, is_binary=ANY_VALUE in meanings))
        if ANY_VALUE in meanings:  # thousands of instances are one mask
            layer = (layer != 0).view(np.uint8)
        values, ranks = _ranked(layer)
        for value, box in zip(values, ndimage.find_objects(ranks), strict=False):
            if box is None:
                continue
            if (concepts := meanings.get(value, meanings.get(ANY_VALUE))) is None:
                raise FileError(
                    self.path, f"It holds the label {value}. Name it among the data set's labels."
                )
            yield from ((concept, box, layer[box] == value) for concept in concepts)


@dataclass(frozen=True)
class Segmentation:
    """Named segments, placed by geometry: .seg.nrrd, SEG or RTSTRUCT. `meanings` go by segment name."""

    path: Path
    meanings: tuple[tuple[str, tuple[str, ...]], ...]

    def masks(self, view: AxialView) -> Iterator[Mask]:
        meanings = dict(self.meanings)
        for segment in read_segments(self.path, view.scan):
            if not meanings.get(segment.name):
                continue
            if not isinstance(segment, Region) and segment.is_empty:
                continue
            if not isinstance(segment, Region) or segment.fraction_off_scan > MAX_OFF_SCAN:
                raise FileError(
                    self.path,
                    "A segment does not fit its image's geometry: it lies off the scan, or cannot be placed. "
                    "Check the two with `locvqa ask`.",
                )
            crop, offset = view.place(segment)
            box = tuple(slice(at, at + size) for at, size in zip(offset, crop.shape, strict=True))
            yield from ((concept, box, crop) for concept in meanings[segment.name])


LabelFile = LabelMap | Segmentation


def values_in(path: Path, most: int) -> list[int]:
    """A label map's lowest numbers, but for 0. A colour is 0xRRGGBB."""
    with reading(path, "a label map"):
        layer = _read_layer(path).array
        return np.unique(layer[layer != 0])[:most].tolist()


def segment_names(path: Path) -> list[str]:
    with reading(path, "a segmentation"):
        return [label.name for label in labels_of(path, read_volume(path, Format.NRRD, is_mask=True))]


def by_value(concepts: Mapping[str, list[int]]) -> tuple[tuple[int, tuple[str, ...]], ...]:
    """`LabelMap.meanings`, from each concept's numbers."""
    values = sorted({value for each in concepts.values() for value in each})
    return tuple((value, tuple(name for name in concepts if value in concepts[name])) for value in values)


def _read_layer(path: Path, is_binary: bool = False) -> Scan:
    volume = read_volume(path, format_of(path), is_mask=True)
    layer = label_layer(volume)
    if is_binary and layer.min() > 0 and layer.min() != layer.max():
        raise InputError("The mask has no background. Make the background 0, or black.")
    return Scan.from_array(layer, volume.affine)


def _ranked(layer: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Values that may occur, and the layer with each as its position among them plus one."""
    if (highest := int(layer.max())) < 2**16:
        return list(range(1, highest + 1)), layer
    values = np.unique(layer[layer != 0])
    return values.tolist(), np.searchsorted(values, layer, side="right")


def _on_grid_of(view: AxialView, labels: Scan) -> np.ndarray:
    """In any storage order, but never resampled: a map on another grid has usually lost its geometry."""
    scan = view.scan
    if scan.affine is None or labels.affine is None:
        # Without geometry, nothing says which way a stack of slices runs.
        if labels.shape_zyx == scan.shape_zyx and (scan.affine is labels.affine or scan.shape_zyx[0] == 1):
            return view.turn(labels.array)
    else:
        to_view = np.linalg.inv(view.affine) @ labels.affine
        steps = to_view[:3, :3][::-1, ::-1]
        axes = np.abs(steps).argmax(axis=1)
        flipped = tuple(bool(steps[row, axis] < 0) for row, axis in enumerate(axes))
        own = AxialView(labels, tuple(axes.tolist()), flipped)
        corners = np.array(list(product(*((0, size - 1) for size in view.shape[::-1]), [1]))).T
        if len(set(axes)) == 3 and own.shape == view.shape:
            moved = np.linalg.inv(view.affine) @ own.affine @ corners
            if np.abs(moved - corners).max() <= GRID_TOLERANCE_VOXELS:
                return own.turn(labels.array)
    raise InputError(
        "The labels are not on their image's grid: the size or geometry differs. Resample them onto it."
    )
