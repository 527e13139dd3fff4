"""What the engine needs of a glimpse network, whatever runs it."""

from collections.abc import Sequence

import numpy as np

from locvqa_core.transforms.preprocessing import Canvas


class Network:
    """Its methods may be called from several threads at once.

    Attributes:
        batch_slices: How many slices' tiles it is best given at a time.
        notice: Something about how it runs that the user should be told.
    """

    batch_slices: int = 4
    notice: str | None = None

    def images(self, canvas: Canvas, slices: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [canvas.image(values) for values in slices]

    def look(self, tiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[n, *tile_shape] -> glimpse logits [n, concepts, h, w], and domain distances [n, heads]."""
        raise NotImplementedError
