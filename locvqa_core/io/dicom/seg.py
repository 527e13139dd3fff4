"""DICOM Segmentations: binary, fractional and label map. Each frame is placed by its own position."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom import Dataset

from locvqa_core.errors import InputError
from locvqa_core.imaging.region import Region, bounding_box
from locvqa_core.imaging.scan import Scan, check_size
from locvqa_core.io.dicom.calibration import pixel_spacing
from locvqa_core.io.dicom.frames import plane_of
from locvqa_core.io.dicom.headers import segment_names
from locvqa_core.io.dicom.stored import StoredFrames
from locvqa_core.io.dicom.tags import FrameTags, frame_count, nested, number, tags_by_frame, text
from locvqa_core.io.placement import affine_of, place, shifted
from locvqa_core.io.planes import FLAT_WITHIN_VOXELS, DrawnOn, Planes, layers_of, require_slices
from locvqa_core.io.segments import Segment, attempt, check_extent, empty


@dataclass(frozen=True)
class _Patch:
    """One segment's pixels in one frame, cropped."""

    tags: FrameTags
    mask: np.ndarray
    offset_yx: tuple[int, int]


def read_seg(dataset: Dataset, path: Path, scan: Scan, drawn_on: DrawnOn) -> Iterator[Segment]:
    # Each segment has frames of its own, so those that the file describes may outnumber a scan's slices.
    count = 1 if dataset.get("PerFrameFunctionalGroupsSequence") else frame_count(dataset)
    check_size((count, dataset.Rows, dataset.Columns))
    names, frames = segment_names(dataset), StoredFrames(dataset, path)
    patches, boxed_voxels = defaultdict(list), 0
    for index, tags in enumerate(tags_by_frame(dataset)):
        for segment, mask in _masks(frames.frame(index), tags):
            if box := bounding_box(mask):
                if segment not in names:
                    raise InputError(
                        f"The SEG has pixels of a segment {segment} that it lacks. Export it again."
                    )
                check_extent(boxed_voxels := boxed_voxels + mask[box].size)
                patches[segment].append(_Patch(tags, mask[box].copy(), (box[0].start, box[1].start)))
    return (
        attempt(_region, name, patches.pop(segment, []), scan, drawn_on) for segment, name in names.items()
    )


def _masks(pixels: np.ndarray, tags: FrameTags) -> Iterator[tuple[int, np.ndarray]]:
    dataset = tags.dataset
    if dataset.SegmentationType == "LABELMAP":
        background = dataset.get("PixelPaddingValue", 0)
        yield from ((int(value), pixels == value) for value in np.unique(pixels[pixels != background]))
        return
    segment = tags.within("SegmentIdentificationSequence").ReferencedSegmentNumber
    if dataset.SegmentationType == "FRACTIONAL":
        yield segment, pixels >= dataset.MaximumFractionalValue / 2
    else:
        yield segment, pixels != 0


def _region(name: str, patches: list[_Patch], scan: Scan, drawn_on: DrawnOn) -> Region:
    if not patches:
        raise empty(name)
    grids = [_grid(patch) for patch in patches]
    placed = [grid for grid in grids if grid is not None]
    if scan.affine is None or len(placed) < len(grids):
        return _by_source_image(name, patches, scan)
    return _by_position(name, patches, np.array(placed), scan, drawn_on)


def _grid(patch: _Patch) -> np.ndarray | None:
    """3x3: the LPS steps along x and y, and the position of the patch's first pixel."""
    position, cosines = plane_of(patch.tags, 0)
    spacing, _ = pixel_spacing(patch.tags)
    if position is None or cosines is None or spacing is None:
        return None
    steps = np.reshape(cosines, (2, 3)) * np.array(spacing)[:, None]
    return np.array([*steps, position + np.array(patch.offset_yx[::-1]) @ steps])


def _by_position(
    name: str, patches: list[_Patch], grids: np.ndarray, scan: Scan, drawn_on: DrawnOn
) -> Region:
    steps, origins = grids[0, :2], grids[:, 2]
    if not np.allclose(grids[:, :2], steps, atol=1e-3):
        raise InputError(f"The frames of '{name}' differ in orientation or spacing. Export it on one grid.")
    normal = np.cross(*steps) / np.linalg.norm(np.cross(*steps))
    scan_axes, scan_origin = affine_of(scan)[:3, :3], affine_of(scan)[:3, 3]
    rise_mm = normal @ scan_axes
    axis = int(np.abs(rise_mm).argmax())
    is_flat = np.abs(np.delete(rise_mm * scan.shape_zyx[::-1], axis)).sum() <= FLAT_WITHIN_VOXELS * abs(
        rise_mm[axis]
    )
    centre = scan_axes @ np.where(np.arange(3) == axis, 0, np.array(scan.shape_zyx[::-1]) / 2) + scan_origin
    planes = Planes((origins - centre) @ normal / rise_mm[axis], axis, abs(rise_mm[axis]), bool(is_flat))
    layers = layers_of(name, planes, drawn_on, _stated_step_mm(patches[0].tags, drawn_on))
    require_slices(name, planes, layers, scan)
    # On the scan's own slices, follow its axis, which a gantry tilt turns away from the normal.
    upward = scan_axes[:, axis] if planes.are_on_grid else normal * rise_mm[axis]
    affine = np.eye(4)
    affine[:3] = np.array(
        [*steps, upward * layers.step, origins[0] + upward * (layers.first - planes.heights[0])]
    ).T
    offsets = np.rint(np.linalg.solve(affine[:3, :3], (origins - affine[:3, 3]).T).T[:, ::-1]).astype(int)
    offsets[:, 0] = layers.indices
    mask, start = _assembled(patches, offsets)
    return place(name, mask, shifted(affine, start), scan)


def _stated_step_mm(tags: FrameTags, drawn_on: DrawnOn) -> float | None:
    """On this scan, a spacing of several thicknesses is only that of the frames that were not omitted."""
    measures = tags.within("PixelMeasuresSequence")
    spacing = abs(number(measures, "SpacingBetweenSlices") or 0)
    is_sparse = spacing > 1.9 * (number(measures, "SliceThickness") or spacing)
    return None if is_sparse and drawn_on is DrawnOn.THIS_SCAN else spacing or None


def _by_source_image(name: str, patches: list[_Patch], scan: Scan) -> Region:
    """Without patient coordinates, a frame lies pixel for pixel on the image that it references."""
    slices = getattr(scan.source, "slices", ())
    z_of = {(source.sop_instance_uid, source.frame_number or 1): z for z, source in enumerate(slices)}
    offsets = []
    for patch in patches:
        dataset = patch.tags.dataset
        source = next(nested(patch.tags.within("DerivationImageSequence"), "SourceImageSequence"), Dataset())
        z = z_of.get(
            (text(source, "ReferencedSOPInstanceUID"), int(number(source, "ReferencedFrameNumber") or 1))
        )
        is_moved = text(source, "SpatialLocationsPreserved") in ("NO", "REORIENTED_ONLY")
        if z is None or is_moved or (dataset.Rows, dataset.Columns) != scan.shape_zyx[1:]:
            raise InputError(
                f"The region '{name}' was not drawn on this image's pixels, and there are no patient "
                "coordinates to place it by. Pass the image that it was drawn on."
            )
        offsets.append((z, *patch.offset_yx))
    mask, start = _assembled(patches, np.array(offsets))
    return Region.from_crop(scan, mask, start.tolist(), name)


def _assembled(patches: list[_Patch], offsets_zyx: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The patches as one mask, and the offset of its first voxel."""
    start = offsets_zyx.min(axis=0)
    shape = tuple((offsets_zyx + [(1, *patch.mask.shape) for patch in patches]).max(axis=0) - start)
    check_size(shape)
    mask = np.zeros(shape, bool)
    for patch, (z, y, x) in zip(patches, offsets_zyx - start, strict=True):
        mask[z, y : y + patch.mask.shape[0], x : x + patch.mask.shape[1]] |= patch.mask
    return mask, start
