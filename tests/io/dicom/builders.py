"""Writing small DICOM files."""

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.pixels import pack_bits

SERIES_UID, FRAME_UID = "1.2.3.4", "1.2.3.5"
AXIAL = [1, 0, 0, 0, 1, 0]


def item(**tags):
    dataset = Dataset()
    dataset.update({keyword: value for keyword, value in tags.items() if value is not None})
    return dataset


def instance(sop_class, **tags):
    identity = {
        "PatientName": "Secret^Name",
        "StudyInstanceUID": "1.2.3",
        "SOPInstanceUID": uid.generate_uid(),
    }
    dataset = item(SOPClassUID=sop_class, **identity | tags)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def image(pixels, sop_class=uid.CTImageStorage, photometric="MONOCHROME2", **tags):
    """An image with no geometry; a tag given as None is left out."""
    defaults = {"Modality": "CT", "SeriesInstanceUID": SERIES_UID, "FrameOfReferenceUID": FRAME_UID}
    dataset = instance(sop_class, **defaults | tags)
    dataset.set_pixel_data(pixels, photometric, 8 * pixels.itemsize, generate_instance_uid=False)
    return dataset


def ct_slice(position, value=0, pixels=None, **tags):
    geometry = {
        "ImagePositionPatient": list(position),
        "ImageOrientationPatient": AXIAL,
        "PixelSpacing": [1, 1],
    }
    pixels = np.full((20, 24), value, np.int16) if pixels is None else pixels
    return image(pixels, **geometry | {"RescaleSlope": 1, "RescaleIntercept": 0} | tags)


def ct_series(heights=(0, 2, 4, 6), **tags):
    """Each slice's value is its height, times ten."""
    return [
        ct_slice((0, 0, z), round(10 * z), InstanceNumber=number, **tags) for number, z in enumerate(heights)
    ]


def save(dataset, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def save_all(datasets, folder):
    for number, dataset in enumerate(datasets):
        save(dataset, folder / f"IM{number}")
    return folder


def functional_groups(positions, per_frame=(), orientation=AXIAL, spacing=(1, 1), step=None):
    frames = [item(PlanePositionSequence=[item(ImagePositionPatient=list(at))]) for at in positions]
    for frame, extra in zip(frames, per_frame, strict=False):
        frame.update(extra)
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=orientation)],
        PixelMeasuresSequence=[item(PixelSpacing=list(spacing), SpacingBetweenSlices=step)],
    )
    return {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": frames}


def segmentation(frames, positions, segments=None, kind="BINARY", names=("lesion",), tags=(), **grid):
    """`segments` gives each frame's segment number."""
    per_frame = [
        {"SegmentIdentificationSequence": [item(ReferencedSegmentNumber=number)]}
        for number in segments or [1] * len(frames)
    ]
    first = 0 if kind == "LABELMAP" else 1
    dataset = image(
        np.array(frames, np.uint8),
        uid.SegmentationStorage,
        Modality="SEG",
        SeriesInstanceUID="1.2.3.9",
        SegmentationType=kind,
        SegmentSequence=[
            item(SegmentNumber=number, SegmentLabel=name) for number, name in enumerate(names, first)
        ],
        **functional_groups(positions, per_frame, **grid) | dict(tags),
    )
    if kind == "BINARY":
        dataset.update({"BitsAllocated": 1, "BitsStored": 1, "HighBit": 0})
        dataset.PixelData = pack_bits(np.array(frames, np.uint8))
    return dataset


def structure_set(rois, frame_uid=FRAME_UID, series_uid=None):
    """`rois` maps each name to its [n, 3] contours."""
    dataset = instance(uid.RTStructureSetStorage, Modality="RTSTRUCT", SeriesInstanceUID="1.2.3.8")
    study = item(RTReferencedSeriesSequence=[item(SeriesInstanceUID=series_uid)])
    dataset.ReferencedFrameOfReferenceSequence = [
        item(FrameOfReferenceUID=frame_uid, RTReferencedStudySequence=[study])
    ]
    dataset.StructureSetROISequence, dataset.ROIContourSequence = [], []
    for number, (name, contours) in enumerate(rois.items(), 1):
        dataset.StructureSetROISequence.append(
            item(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=frame_uid)
        )
        items = [
            item(
                ContourGeometricType="CLOSED_PLANAR" if len(points) > 1 else "POINT",
                ContourData=np.ravel(points).round(3).tolist(),
            )
            for points in contours
        ]
        dataset.ROIContourSequence.insert(0, item(ReferencedROINumber=number, ContourSequence=items))
    return dataset


def square(low, high, z):
    """Around the voxel centres from `low` to `high`, in x and y."""
    low, high = low - 0.5, high + 0.5
    return [(low, low, z), (high, low, z), (high, high, z), (low, high, z)]
