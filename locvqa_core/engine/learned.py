"""Shared by the models that take a whole slice and learned their questions' words from data."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image

from locvqa_core.engine.glimpses import Glimpse
from locvqa_core.engine.patches import Patch
from locvqa_core.engine.placing import glimpse_from_patches
from locvqa_core.errors import Declined
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan
from locvqa_core.questions.parser import Parser
from locvqa_core.questions.query import Query
from locvqa_core.transforms.axial import AxialView

Value = TypeVar("Value")


def parsed_or_none(parser: Parser, question: str) -> Query | None:
    """The grammar's reading, if it has one. One with a `quantity` is for the engine to measure."""
    try:
        return parser.parse(question)
    except Declined:
        return None


class SliceCache(Generic[Value]):
    """What was computed from a scan's slices, while the scan lives. The least recently used goes first."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._values: WeakKeyDictionary[Scan, dict[Hashable, Value]] = WeakKeyDictionary()

    def get(self, scan: Scan, key: Hashable, compute: Callable[[], Value]) -> Value:
        values = self._values[scan] = self._values.pop(scan, {})
        value = values[key] = values.pop(key) if key in values else compute()
        if sum(map(len, self._values.values())) > self._most:
            oldest = next(each for each in self._values.values() if each)
            del oldest[next(iter(oldest))]
        return value

    def clear(self) -> None:
        self._values.clear()


@dataclass(frozen=True)
class SliceMasks:
    """A region on the slices of a view, each mask made when it is asked for."""

    view: AxialView
    patches: Mapping[int, Patch]

    @classmethod
    def of(cls, view: AxialView, region: Region) -> "SliceMasks":
        crop, (first, row, column) = view.place(region)
        return cls(view, {first + i: Patch(row, column, mask) for i, mask in enumerate(crop) if mask.any()})

    def mask(self, index: int) -> np.ndarray:
        """bool, of the whole slice."""
        patch, mask = self.patches[index], np.zeros(self.view.shape[1:], bool)
        rows, columns = patch.values.shape
        mask[patch.row : patch.row + rows, patch.column : patch.column + columns] = patch.values
        return mask


def cell_glimpse(
    name: str, masks: SliceMasks, cell_maps: Mapping[int, np.ndarray], peak_slice: int
) -> Glimpse:
    """Attention over a grid of cells that covers each slice, scaled to 1 at the slice's highest cell."""
    rows, columns = masks.view.shape[1:]

    def patch(index: int) -> Patch:
        cells = cell_maps[index].astype(np.float32)
        small = Image.fromarray(cells / max(float(cells.max()), 1e-12))
        return Patch(0, 0, np.array(small.resize((columns, rows), Image.Resampling.BILINEAR)))

    row, column = divmod(
        int(np.where(masks.mask(peak_slice), patch(peak_slice).values, -1).argmax()), columns
    )
    glimpse = glimpse_from_patches(
        name, masks.view, lambda: [(index, patch(index)) for index in cell_maps], (peak_slice, row, column)
    )
    return replace(glimpse, is_attention=True)
