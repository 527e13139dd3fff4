"""The one deterministic path from a slice to what the network sees, in training and in answering."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from locvqa_core.transforms.appearance import appearance_of
from locvqa_core.transforms.axial import AxialView, Plane
from locvqa_core.transforms.resampling import Grid

NOMINAL_TILE_MM = 358.4  # sets what counts as a region's edge where an image has no scale
PHOTOGRAPH_FILL = 0.97  # of the tile
WIDEST_WINDOW = 1e9  # far short of overflowing float32
FARTHEST_NEIGHBOUR = 1.6  # times `context_mm`


class Preprocessing(BaseModel):
    """Stored in the model card, so that a model cannot be fed wrongly.

    Attributes:
        window_hu: None takes each scan's own range of values.
        mm_per_pixel: None scales each image to fill a tile.
        detail: Tile pixels to each pixel that the backbone sees. Only the decoder sees them all.
        context_mm: The slices about this far to each side are seen too, as a tile's first and last channel.
        planes: See `AxialView.of`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    window_hu: tuple[float, float] | None = (-125.0, 275.0)
    mm_per_pixel: float | None = Field(default=1.6, ge=1e-4, le=20)
    tile_pixels: int = Field(default=224, ge=56, le=1120)
    detail: Literal[1, 2] = 1
    colour: bool = False
    context_mm: float = Field(default=0.0, ge=0, le=50)
    planes: tuple[Plane, ...] = Field(default=("axial",), min_length=1, max_length=3)

    @property
    def backbone_pixels(self) -> int:
        return self.tile_pixels // self.detail

    @property
    def nominal_mm(self) -> float:
        return self.mm_per_pixel or NOMINAL_TILE_MM / self.tile_pixels

    @property
    def tile_shape(self) -> tuple[int, ...]:
        return (3,) * (self.colour or self.context_mm > 0) + (self.tile_pixels, self.tile_pixels)

    @model_validator(mode="after")
    def _is_consistent(self) -> "Preprocessing":
        if self.window_hu and self.window_hu[0] >= self.window_hu[1]:
            raise ValueError("window_hu must be [low, high]")
        if self.window_hu and not (
            max(map(abs, self.window_hu)) <= WIDEST_WINDOW and np.ptp(self.window_hu) >= 1 / WIDEST_WINDOW
        ):
            raise ValueError(f"window_hu must lie within {WIDEST_WINDOW:g} of 0, and have some width")
        if self.colour and self.context_mm:
            raise ValueError("context_mm is for grey images")
        if self.tile_pixels % 56:  # whole patches of 14 or 28, and cells of 8
            raise ValueError("tile_pixels must be a multiple of 56")
        return self


@dataclass(frozen=True, eq=False)
class Canvas:
    """An upright grid at the model's scale that covers the whole of a view's slices."""

    view: AxialView
    preprocessing: Preprocessing
    grid: Grid

    @classmethod
    def of(cls, view: AxialView, preprocessing: Preprocessing) -> "Canvas":
        """Where the image or the model has no scale, the image is taken to fill one tile."""
        matrix = np.eye(2) if view.mm_from_index is None else view.mm_from_index
        if view.mm_from_index is not None and preprocessing.mm_per_pixel:
            matrix = matrix / preprocessing.mm_per_pixel
        else:
            filling = size = np.array(view.shape[1:], float)
            if preprocessing.colour:  # cameras frame the same field with more or less black
                filling = np.maximum(appearance_of(view).content_pixels, size / 2) / PHOTOGRAPH_FILL
            matrix = matrix * preprocessing.tile_pixels / (np.abs(matrix) @ filling).max()
        return cls(view, preprocessing, Grid.around(view.shape[1:], matrix))

    @property
    def shape(self) -> tuple[int, int]:
        return self.grid.shape

    @property
    def is_plain(self) -> bool:
        """Every slice's image is `windowed` by one window, then multiplied by the grid's `shrinkers`."""
        scan = self.view.scan
        return self.grid.is_aligned and not (scan.is_picture or scan.is_colour or self.preprocessing.colour)

    def image(self, values: np.ndarray) -> np.ndarray:
        """One slice of the view as float32 from 0 to 1: [row, column], or [3, row, column] for colour."""
        low, high = self.window(values)
        channels = np.moveaxis(values, 2, 0) if values.ndim == 3 else values[None]
        if not self.preprocessing.colour:
            return self._plane(channels.mean(axis=0) if len(channels) > 1 else values, low, high)
        planes = np.stack([self._plane(channel, low, high) for channel in channels])
        return planes.repeat(3 // len(planes), axis=0)

    def around(self, index: int) -> tuple[int, ...]:
        """The slices that the network sees for this one, which stands in for a neighbour that is missing."""
        context_mm, slice_mm = self.preprocessing.context_mm, self.view.slice_mm
        if not context_mm:
            return (index,)
        if not slice_mm or slice_mm > FARTHEST_NEIGHBOUR * context_mm:
            return index, index, index
        step = max(1, round(context_mm / slice_mm - 1e-3))  # rounding in an affine must not decide a tie
        return max(index - step, 0), index, min(index + step, self.view.shape[0] - 1)

    def labels(self, label_map: np.ndarray) -> np.ndarray:
        return self.grid.sample(label_map, order=0)

    def window(self, values: np.ndarray) -> tuple[float, float]:
        if self.preprocessing.window_hu is None:
            appearance = appearance_of(self.view)
            return appearance.low, appearance.high
        return (0, _white(values)) if self.view.scan.is_picture else self.preprocessing.window_hu

    def _plane(self, values: np.ndarray, low: float, high: float) -> np.ndarray:
        return self.grid.shrink(windowed(values.astype(np.float32, order="C"), low, high))


def windowed(values: Any, low: float, high: float) -> Any:
    """From 0 at `low` to 1 at `high`. It takes a float32 array or tensor, and spoils it."""
    values -= low
    values *= 1 / (high - low)
    return values.clip(0, 1)


def _white(picture: np.ndarray) -> float:
    return max(255.0, float(picture.max()))


def as_channels(images: list[np.ndarray]) -> np.ndarray:
    """What was made of each slice of `Canvas.around`, as one array."""
    return images[0] if len(images) == 1 else np.stack(images)
