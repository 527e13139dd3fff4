"""Regions as binary DICOM Segmentations on their source images."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import generate_uid

from locvqa_core.imaging.region import Region
from locvqa_core.io.dicom.records import Stack
from locvqa_core.questions.vocabulary import concept_name, snomed_code
from locvqa_core.reports.dicom_sources import SOFTWARE, long_string, new_series

# highdicom takes every segment as a full array, so a hundred organs of a long scan go into several files.
MAX_ARRAY_BYTES = 2**29


def segmentations(
    regions: Sequence[Region], stack: Stack, headers: Mapping[str, Dataset]
) -> Iterator[hd.seg.Segmentation]:
    """The regions become the segments of these files, in order."""
    group: list[Region] = []
    for region in regions:
        frames = _frames([*group, region], stack, headers)
        if group and len(frames) * stack.kind.rows * stack.kind.columns * (len(group) + 1) > MAX_ARRAY_BYTES:
            yield _segmentation(group, stack, headers)
            group = []
        group.append(region)
    if group:
        yield _segmentation(group, stack, headers)


def _frames(
    regions: Sequence[Region], stack: Stack, headers: Mapping[str, Dataset]
) -> list[tuple[str, int | None]]:
    """The source frames that the array must match: all those of each file that the regions span."""
    start = min(region.box[0].start for region in regions)
    stop = max(region.box[0].stop for region in regions)
    frames: list[tuple[str, int | None]] = []
    for file, source in {source.file: source for source in stack.slices[start:stop]}.items():
        if source.frame_number is None:
            frames.append((file, None))
        else:
            frames += [(file, number + 1) for number in range(int(headers[file].get("NumberOfFrames", 1)))]
    return frames


def _segmentation(
    regions: Sequence[Region], stack: Stack, headers: Mapping[str, Dataset]
) -> hd.seg.Segmentation:
    places = {frame: at for at, frame in enumerate(_frames(regions, stack, headers))}
    seg = hd.seg.Segmentation(
        [headers[file] for file in dict.fromkeys(file for file, _ in places)],
        _pixels(regions, stack, places),
        hd.seg.SegmentationTypeValues.BINARY,
        [_description(number, region) for number, region in enumerate(regions, 1)],
        content_label="REGIONS",
        **new_series(9901, f"{SOFTWARE} regions (research only)"),
    )
    if stack.affine is None:
        seg.PatientOrientation = headers[stack.slices[0].file].get("PatientOrientation")
    return seg


def _pixels(
    regions: Sequence[Region], stack: Stack, places: Mapping[tuple[str, int | None], int]
) -> np.ndarray:
    """A label map if no two regions overlap: highdicom adds up separate masks in 64 bits to find that out."""
    shape = (len(places), stack.kind.rows, stack.kind.columns)
    parts = [
        (number, (places[source.file, source.frame_number], region.box[1], region.box[2]), mask_yx)
        for number, region in enumerate(regions, 1)
        for source, mask_yx in zip(stack.slices[region.box[0]], region.crop, strict=True)
    ]
    labels = np.zeros(shape, np.min_scalar_type(len(regions)))
    for number, box, mask_yx in parts:
        labels[box][mask_yx] = number
    if np.count_nonzero(labels) == sum(region.voxel_count for region in regions):
        return labels
    masks = np.zeros((len(regions), *shape), np.uint8)  # Each in one piece, which adds up far faster.
    for number, box, mask_yx in parts:
        masks[number - 1][box] = mask_yx
    return np.moveaxis(masks, 0, 3)


def _description(number: int, region: Region) -> hd.seg.SegmentDescription:
    structure = snomed_code(concept_name(region.name))
    return hd.seg.SegmentDescription(
        number,
        long_string(region.name),
        codes.SCT.AnatomicalStructure if structure else codes.SCT.Tissue,
        hd.sr.CodedConcept(structure[0], "SCT", structure[1]) if structure else codes.SCT.Tissue,
        # Who or what drew the region is not known here; placing it on the scan's grid was ours.
        hd.seg.SegmentAlgorithmTypeValues.SEMIAUTOMATIC,
        hd.AlgorithmIdentificationSequence(
            f"{SOFTWARE} region import", codes.DCM.ManualProcessing, version("locvqa")
        ),
        tracking_uid=generate_uid(None),
        tracking_id=long_string(region.name),
    )
