"""An on-disk cache of one frozen feature map for each picture."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.torch import load_file, save_file
from torch import Tensor

from locvqa_core.files import digest, replacing


@dataclass(frozen=True)
class ImageFeatures:
    """A file is named by the picture's own pixels, so every run and method that sees them shares it.

    Attributes:
        recipe: All else that decides the features, with a stable `repr`.
        encode: One picture -> its features.
    """

    folder: Path
    recipe: object
    encode: Callable[[np.ndarray], Tensor]

    def path(self, picture: np.ndarray) -> Path:
        pixels = hashlib.sha256(np.ascontiguousarray(picture).data).hexdigest()
        return self.folder / f"{digest(pixels, picture.shape, self.recipe)}.safetensors"

    def ensure(self, picture: np.ndarray) -> Path:
        path = self.path(picture)
        if not path.exists():
            features = self.encode(picture).half().cpu().contiguous()
            with replacing(path) as scratch:
                save_file({"features": features}, scratch)
        return path


def read_features(path: Path) -> Tensor:
    return load_file(path)["features"]
