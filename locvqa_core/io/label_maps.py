"""Label maps, Slicer's .seg.nrrd and picture masks."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from locvqa_core.errors import InputError
from locvqa_core.imaging.region import Region, bounding_box
from locvqa_core.imaging.scan import Scan
from locvqa_core.io.failures import read_at_most, reading
from locvqa_core.io.json_text import MAX_BYTES, parse_json
from locvqa_core.io.picture_masks import picture_labels
from locvqa_core.io.placement import place, shifted
from locvqa_core.io.segments import Segment, attempt, check_count, check_extent, empty, name_from_file
from locvqa_core.io.volume import Volume

Box = tuple[slice, ...]


@dataclass(frozen=True)
class Label:
    """The voxels of a [z, y, x] layer that have one value; `box` is None if there are none."""

    name: str
    layer: np.ndarray
    value: int
    box: Box | None


def read_label_map(path: Path, volume: Volume, scan: Scan) -> Iterator[Segment]:
    labels = labels_of(path, volume)
    check_extent(sum(math.prod(part.stop - part.start for part in label.box or ()) for label in labels))
    if volume.affine is None or scan.affine is None:
        _require_same_pixels(volume, scan)
    return (attempt(_region, label.name, label, volume.affine, scan) for label in labels)


def labels_of(path: Path, volume: Volume) -> list[Label]:
    if volume.is_slicer_segmentation:
        return list(_slicer_labels(volume))
    layer = label_layer(volume)
    boxes = _boxes(layer)
    if not boxes:
        raise InputError("The mask is empty: every voxel is 0. Mark at least one voxel.")
    names = _data_set_names(path)
    if len(boxes) == 1 and (volume.is_colour or boxes.keys() <= {1, 255, 65535}):
        names = dict.fromkeys(boxes, name_from_file(path)) | names
    pattern = "colour #{:06x}" if volume.is_colour else "label {}"
    return [Label(names.get(value, pattern.format(value)), layer, value, box) for value, box in boxes.items()]


def label_layer(volume: Volume) -> np.ndarray:
    """A plain label map or picture mask as whole numbers, [z, y, x]."""
    if volume.picture_format:
        return _whole_numbers(picture_labels(volume))
    if volume.array.shape[3] > 1:
        raise InputError(
            f"The mask is 4D, with {volume.array.shape[3]} channels or time points. "
            "Save it as one 3D label map, or from Slicer as .seg.nrrd."
        )
    return _whole_numbers(volume.array[..., 0])


def _slicer_labels(volume: Volume) -> Iterator[Label]:
    layers = [_whole_numbers(layer) for layer in np.moveaxis(volume.array, 3, 0)]
    boxes = [_boxes(layer) for layer in layers]
    for number in itertools.count():
        name, identifier, index, value = (
            volume.fields.get(f"Segment{number}_{key}") for key in ("Name", "ID", "Layer", "LabelValue")
        )
        if name is None and identifier is None:
            return
        check_count(number + 1)
        # Before Slicer 4.11 each segment had a layer to itself.
        layer = int(index or (number if len(layers) > 1 else 0))
        label = int(value or (next(iter(boxes[layer]), 1) if layer < len(layers) else 1))
        box = boxes[layer].get(label) if layer < len(layers) else None
        yield Label(
            name or identifier or f"segment {number + 1}", layers[min(layer, len(layers) - 1)], label, box
        )


def _whole_numbers(layer: np.ndarray) -> np.ndarray:
    low, high = layer.min(), layer.max()
    if not np.isfinite([low, high]).all():
        raise InputError("The mask has NaN or infinite voxels. Set them to 0.")
    if low < -0.01 or high >= 2**32:
        raise InputError("The mask has negative or huge values. Check that it is a mask and not a scan.")
    if layer.dtype.kind != "f":
        return layer
    labels = np.empty(layer.shape, np.min_scalar_type(round(high)))
    for z, plane in enumerate(layer):
        labels[z] = np.rint(plane)
        if np.abs(plane - labels[z]).max() > 0.01:  # NIfTI's scale fields leave labels a little off.
            raise InputError(
                "The mask has values that are not whole numbers, as a scan or probability map has. "
                "Threshold it, or resample it by nearest neighbour."
            )
    return labels


def _boxes(layer: np.ndarray) -> dict[int, Box]:
    box = bounding_box(layer)
    if box is None:
        return {}
    crop = layer[box]
    highest = int(crop.max())
    if all(((plane == 0) | (plane == highest)).all() for plane in crop):
        return {highest: box}
    return {
        value: tuple(
            slice(at.start + part.start, at.start + part.stop) for at, part in zip(box, within, strict=True)
        )
        for value, within in _boxes_of_several(crop, highest).items()
    }


def _boxes_of_several(layer: np.ndarray, highest: int) -> dict[int, Box]:
    from scipy.ndimage import find_objects  # A mask of one label is read sooner than this is imported.

    if highest < 2**16:
        boxes = {value: box for value, box in enumerate(find_objects(layer), 1) if box}
        check_count(len(boxes))
        return boxes
    values = np.unique(layer[layer != 0])
    check_count(len(values))
    ranks = np.stack([np.searchsorted(values, plane, side="right").astype(np.uint16) for plane in layer])
    return dict(zip(values.tolist(), find_objects(ranks), strict=True))


def _data_set_names(path: Path) -> dict[int, str]:
    """From the dataset.json beside a Decathlon or nnU-Net labels folder, or among nnU-Net's predictions."""
    folder = path.absolute().parent
    index = (folder.parent if folder.name.lower().startswith("labels") else folder) / "dataset.json"
    if not index.is_file():
        return {}
    with reading(index, "a Decathlon or nnU-Net description"):
        content = parse_json(read_at_most(index, MAX_BYTES), "Correct it, or move it away.")
        labels = content.get("labels") if isinstance(content, dict) else None
        if not isinstance(labels, dict):
            return {}
        # nnU-Net 2 turns the mapping round, and lists several values for a union of labels.
        pairs = ((a, str(b or "")) if a.isdecimal() else (str(b).strip("[]"), a) for a, b in labels.items())
        return {int(value): name.strip() for value, name in pairs if value.isdecimal() and name.strip()}


def _require_same_pixels(volume: Volume, scan: Scan) -> None:
    if volume.array.shape[:3] != scan.shape_zyx:
        mask_size, scan_size = (
            " x ".join(map(str, shape[2::-1])) for shape in (volume.array.shape, scan.shape_zyx)
        )
        raise InputError(
            f"The mask is {mask_size} and the image {scan_size}, and the "
            f"{'mask' if volume.affine is None else 'image'} has no patient geometry to place it by. "
            "Save the mask at the image's size, uncropped."
        )
    if scan.affine is not None and scan.shape_zyx[0] > 1:
        raise InputError(
            "The mask has no patient geometry, so the order and direction of its slices are unknown. "
            "Save it with the scan's origin and orientation."
        )


def _region(name: str, label: Label, affine: np.ndarray | None, scan: Scan) -> Region:
    if label.box is None:
        raise empty(name)
    crop, start = label.layer[label.box] == label.value, [part.start for part in label.box]
    if affine is None or scan.affine is None:
        return Region.from_crop(scan, crop, start, name)
    return place(name, crop, shifted(affine, start), scan)
