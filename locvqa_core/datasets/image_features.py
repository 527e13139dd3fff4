"""An on-disk cache of one frozen feature map for each picture."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from locvqa_core.files import digest, write_whole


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

    def ensure(self, picture: np.ndarray) -> Path:
        pixels = hashlib.sha256(np.ascontiguousarray(picture).data).hexdigest()
        path = self.folder / f"{digest(pixels, picture.shape, self.recipe)}.safetensors"
        if not _is_whole(path):
            write_whole(path, save({"features": self.encode(picture).half().cpu().contiguous()}))
        return path


def read_features(path: Path) -> Tensor:
    return load_file(path)["features"]


def _is_whole(path: Path) -> bool:
    """Opening checks the file's length, which copying a cache to another machine may have cut short."""
    try:
        with safe_open(path, "pt"):
            return True
    except (FileNotFoundError, SafetensorError):
        return False
