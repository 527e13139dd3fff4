"""The one deterministic path from an axial slice to what the network sees, in training and in answering."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator
from scipy import ndimage

from locvqa_core.transforms.axial import AxialView


class Preprocessing(BaseModel):
    """Stored in the model card, so that a model cannot be fed wrongly."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    window_hu: tuple[float, float] = (-125.0, 275.0)
    mm_per_pixel: float = Field(default=1.6, ge=0.25, le=20)
    tile_pixels: int = Field(
        default=224, ge=56, le=1120, multiple_of=56
    )  # whole patches of 14 and cells of 8

    @model_validator(mode="after")
    def _window_ascends(self) -> "Preprocessing":
        if self.window_hu[0] >= self.window_hu[1]:
            raise ValueError("window_hu must be [low, high]")
        return self


@dataclass(frozen=True, eq=False)
class Canvas:
    """An upright grid at the model's scale that covers the whole of a view's slices.

    Attributes:
        matrix, shift: (row, column) of the view -> (row, column) of the canvas.
    """

    view: AxialView
    preprocessing: Preprocessing
    shape: tuple[int, int]
    matrix: np.ndarray
    shift: np.ndarray

    @classmethod
    def of(cls, view: AxialView, preprocessing: Preprocessing) -> "Canvas":
        """An image of unknown spacing is taken to fill one tile."""
        size = np.array(view.shape[1:])
        if view.mm_from_index is None:
            matrix = np.eye(2) * preprocessing.tile_pixels / size.max()
        else:
            matrix = view.mm_from_index / preprocessing.mm_per_pixel
        # Always even, so that rounding in an affine cannot move the grid by half a pixel.
        shape = 2 * np.maximum(np.ceil(np.abs(matrix) @ size / 2 - 1e-3), 1).astype(int)
        shift = (shape - 1) / 2 - matrix @ (size - 1) / 2
        return cls(view, preprocessing, (int(shape[0]), int(shape[1])), matrix, shift)

    def image(self, values: np.ndarray) -> np.ndarray:
        """One slice of the view, windowed to float32 from 0 to 1."""
        low, high = (0, _white(values)) if self.view.scan.is_picture else self.preprocessing.window_hu
        windowed = np.clip((np.ascontiguousarray(values, np.float32) - low) / (high - low), 0, 1)
        shrink = 1 / np.linalg.norm(self.matrix, axis=0)
        return self._resample(ndimage.gaussian_filter(windowed, np.maximum(shrink - 1, 0) / 2), order=1)

    def labels(self, label_map: np.ndarray) -> np.ndarray:
        return self._resample(label_map, order=0)

    def _resample(self, values: np.ndarray, order: int) -> np.ndarray:
        inverse = np.linalg.inv(self.matrix)
        return ndimage.affine_transform(
            values, inverse, -inverse @ self.shift, self.shape, order=order, mode="grid-constant"
        )


def _white(picture: np.ndarray) -> float:
    return max(255.0, float(picture.max()))
