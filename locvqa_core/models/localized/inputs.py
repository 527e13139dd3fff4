"""How each method hands the region to the network: in the picture, the words or the mask."""

import re
from functools import lru_cache

import numpy as np
from scipy import ndimage

from locvqa_core.imaging.region import bounding_box
from locvqa_core.models.localized.card import Method, Shape, Wording
from locvqa_core.transforms.whole_image import IMAGENET_MEAN, covered_cells, resized

PADDING, UNKNOWN, FIRST_WORD = 0, 1, 2
RED = (255, 0, 0)
OUTLINE_PIXELS = 2  # on each side of the boundary
Coords = tuple[tuple[int, int], int, int]


def picture_for(method: Method, picture: np.ndarray, mask: np.ndarray, pixels: int) -> np.ndarray:
    """uint8 [pixels, pixels, 3]."""
    picture = resized(picture, pixels)
    if not method.changes_image:
        return picture
    inside = covered_cells(mask, pixels)
    if method is Method.CROP_REGION:
        picture[~inside] = np.rint(np.multiply(IMAGENET_MEAN, 255))  # zero once it is normalised
    else:
        width = 2 * OUTLINE_PIXELS + 1
        interior = ndimage.minimum_filter(inside, width, mode="constant")
        picture[ndimage.maximum_filter(inside, width) & ~interior] = RED
    return picture


def cells_for(method: Method, mask: np.ndarray, cells: int) -> np.ndarray:
    """bool [cells * cells]. The baselines attend everywhere."""
    if method is Method.LOCALIZED_ATTENTION:
        return covered_cells(mask, cells).ravel()
    return np.ones(cells * cells, bool)


def words_for(
    method: Method, question: str, mask: np.ndarray, frame: tuple[int, int], shape: Shape
) -> list[str]:
    if method is Method.REGION_IN_TEXT:
        question = with_region_in_words(question, _coords(mask, frame, shape), shape)
    return split_words(question)


def with_region_in_words(question: str, coords: Coords, shape: Shape) -> str:
    """The published sets' `question_alt`."""
    (top, left), height, width = coords
    if shape == "ellipse":
        place = f"the ellipse contained in the bounding box ({top}, {left}, {top + height}, {left + width})"
    else:
        place = f"the region with top left corner at ({top}, {left}) and height {height} and width {width}"
    return question.replace("this region", place)


def split_words(question: str) -> list[str]:
    return re.findall(r"[^\W_]+", question.lower().replace("'", ""))


def tokens_of(words: list[str], wording: Wording) -> list[int]:
    numbers = _numbers(wording.words)
    tokens = [numbers.get(word, UNKNOWN) for word in words[: wording.tokens]]
    return tokens + [PADDING] * (wording.tokens - len(tokens))


@lru_cache(maxsize=4)
def _numbers(words: tuple[str, ...]) -> dict[str, int]:
    return {word: number for number, word in enumerate(words, FIRST_WORD)}


def _coords(mask: np.ndarray, frame: tuple[int, int], shape: Shape) -> Coords:
    """Read from the mask, so that a flipped image gets flipped numbers and any drawn region gets some."""
    box = bounding_box(mask) or (slice(0, 0),) * 2
    edges = np.array([(part.start, part.stop) for part in box]).T * np.divide(frame, mask.shape)
    (top, left), (bottom, right) = edges.round().astype(int).tolist()
    beyond = int(shape == "ellipse")
    return (top, left), bottom - top - beyond, right - left - beyond
