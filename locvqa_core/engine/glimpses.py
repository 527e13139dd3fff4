"""Where the model looked, placed on the scan's grid only when asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from locvqa_core.imaging.scan import Index3

Block = tuple[np.ndarray, Index3]


@dataclass(frozen=True)
class Glimpse:
    """One map, from 0 to 1. It covers the whole of each slice that was looked at, not the region alone.

    Attributes:
        peak_zyx: The region's voxel with the strongest evidence.
        block: Gives float32 [z, y, x] values and their offset in the scan; the map is 0 elsewhere.
        slice: Gives float32 [y, x] values for one slice of the scan.
        is_attention: It is where the model attended, and not its evidence for a structure.
    """

    name: str
    peak_zyx: Index3
    block: Callable[[], Block] = field(repr=False)
    slice: Callable[[int], np.ndarray] = field(repr=False)
    is_attention: bool = False


@dataclass(frozen=True)
class Glimpses(Sequence[np.ndarray]):
    """`glimpses[i]` is float32 [z, y, x] on the scan's whole grid; `maps[i]` gives it in smaller pieces."""

    maps: tuple[Glimpse, ...] = ()
    shape_zyx: Index3 = (0, 0, 0)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(glimpse.name for glimpse in self.maps)

    def __len__(self) -> int:
        return len(self.maps)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Glimpses(self.maps[index], self.shape_zyx)
        values, (z, y, x) = self.maps[index].block()
        whole = np.zeros(self.shape_zyx, np.float32)
        slices, rows, columns = values.shape
        whole[z : z + slices, y : y + rows, x : x + columns] = values
        return whole
