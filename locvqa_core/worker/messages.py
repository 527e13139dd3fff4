"""Reading a viewer's requests, and checking that each has what its "op" needs."""

import json
import math
from typing import Annotated, Any, BinaryIO

import numpy as np
from pydantic import BaseModel, Field, StrictBool, StrictInt, StrictStr, ValidationError, model_validator

from locvqa_core.errors import InputError
from locvqa_core.imaging.scan import MAX_BYTES
from locvqa_core.models.documents import first_fault
from locvqa_core.worker.volumes import Description

Message = dict[str, Any]

MAX_LINE_BYTES = 2**22
_REMEDY = "Install the engine again, so that its version is the viewer's."

Size = Annotated[StrictInt, Field(ge=0, le=MAX_BYTES)]
Offset = Annotated[StrictInt, Field(ge=-(2**31), le=2**31)]


class _Layout(BaseModel):
    dtype: str = Field(pattern="^(\\|(b1|[iu]1)|[<>][iuf][248])$")
    shape: list[Size] = Field(max_length=4)


class _Volume(BaseModel):
    key: StrictInt
    array: _Layout


class _Keep(BaseModel):
    keys: list[StrictInt]


class _Numbered(BaseModel):
    id: StrictInt


class _AboutVolume(_Numbered):
    volume: StrictInt
    description: Description
    array: _Layout | None = None


class _Crop(BaseModel):
    name: StrictStr
    offset_zyx: tuple[Offset, Offset, Offset]


class _Region(_Crop):
    fraction_off_scan: float = Field(ge=0, le=1, strict=True)


class _Ask(_AboutVolume):
    inquiry: StrictInt
    question: StrictStr
    region: _Region | None

    @model_validator(mode="after")
    def _region_has_a_mask(self) -> "_Ask":
        if self.region and not (self.array and len(self.array.shape) == 3):
            raise ValueError("a region needs a [z, y, x] mask")
        return self


class _Glimpse(_Ask):
    index: Size
    region_only: StrictBool


class _Labelled(_Crop):
    shape: tuple[Size, Size, Size]


class _Add(_AboutVolume):
    folder: StrictStr
    regions: list[_Labelled]
    absent: list[StrictStr]
    patient: StrictStr | None
    some_slices_only: StrictBool

    @model_validator(mode="after")
    def _regions_have_masks(self) -> "_Add":
        voxel_count = sum(math.prod(region.shape) for region in self.regions)
        if self.regions and not (self.array and self.array.shape == [voxel_count]):
            raise ValueError("the regions need their masks, end to end")
        return self


class _Train(BaseModel):
    data: StrictStr
    out: StrictStr
    minutes: float = Field(gt=0, strict=True)
    start_from: StrictStr | None


REQUESTS: dict[str, type[BaseModel]] = {
    "volume": _Volume,
    "keep": _Keep,
    "cancel": _Numbered,
    "ask": _Ask,
    "glimpse": _Glimpse,
    "add": _Add,
    "train": _Train,
}


class BadRequest(InputError):
    """The request was read to its end, so the next one can be."""

    def __init__(self, request_id: int, message: str) -> None:
        super().__init__(message)
        self.request_id = request_id


def read_message(stream: BinaryIO) -> Message | None:
    """None at the end of the input. After any InputError but a BadRequest, nothing more can be read."""
    line = stream.readline(MAX_LINE_BYTES)
    if not line.endswith(b"\n"):
        if len(line) == MAX_LINE_BYTES:
            raise InputError(f"A message is longer than {MAX_LINE_BYTES >> 20} MB. {_REMEDY}")
        return None
    try:
        message = json.loads(line)
        layout = None if message.get("array") is None else _Layout.model_validate(message["array"])
    except (ValueError, RecursionError, AttributeError) as error:
        raise InputError(f"A message is not JSON, or misstates its array. {_REMEDY}") from error
    array = None if layout is None else _read_array(stream, layout)
    if layout is not None and array is None:
        return None
    if fault := _fault(message):
        text = f"A message is not valid ({fault}). {_REMEDY}"
        raise BadRequest(message["id"], text) if isinstance(message.get("id"), int) else InputError(text)
    return message if array is None else message | {"array": array}


def _read_array(stream: BinaryIO, layout: _Layout) -> np.ndarray | None:
    dtype = np.dtype(layout.dtype)
    if math.prod(filter(None, layout.shape)) * dtype.itemsize > MAX_BYTES:
        raise InputError(f"The image is too large: the limit is {MAX_BYTES >> 30} GB. Crop or downsample it.")
    size = math.prod(layout.shape) * dtype.itemsize
    try:
        payload = stream.read(size)
    except MemoryError as error:
        raise InputError("The image does not fit in memory. Crop or downsample it.") from error
    return np.frombuffer(payload, dtype).reshape(layout.shape) if len(payload) == size else None


def _fault(message: Message) -> str | None:
    schema = REQUESTS.get(str(message.get("op")))
    if schema is None:
        return "its op is not known"
    try:
        schema.model_validate(message)
    except ValidationError as error:
        return first_fault(error)
    return None
