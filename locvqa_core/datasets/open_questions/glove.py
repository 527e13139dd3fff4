"""GloVe's text format: a word, then its numbers, a line each."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

import numpy as np

from locvqa_core.errors import InputError

MAX_LINE_CHARACTERS = 100_000
MAX_VALUE = 1000  # the model keeps the vectors in half precision
_REMEDY = "Use a file such as glove.6B.300d.txt, unpacked."


def read_glove(path: Path, words: Collection[str], size: int) -> dict[str, np.ndarray]:
    """The vectors of those `words` that the file has. It is read a line at a time, as it may hold 5 GB."""
    wanted, vectors = set(words), {}
    if not path.is_file():
        raise InputError(f"The word vectors {path} are not there. {_REMEDY}")
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARACTERS), ""), 1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise InputError(f"{path}, line {number} is too long to be a word's vector. {_REMEDY}")
                word = "".join(line.split(maxsplit=1)[:1])
                if word and (number == 1 or word in wanted) and word not in vectors:
                    fields = line.split()[1:]
                    # The Common Crawl file has a few entries of several words, such as "at name@domain.com".
                    if number == 1 or len(fields) <= size:
                        vectors[word] = _vector(fields, size, f"{path}, line {number}")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. {_REMEDY}") from None
    if not wanted & vectors.keys():
        raise InputError(f"{path} has none of the answers' words. {_REMEDY}")
    return {word: vector for word, vector in vectors.items() if word in wanted}


def _vector(fields: list[str], size: int, where: str) -> np.ndarray:
    try:
        vector = np.array(fields, float)
    except ValueError:
        vector = np.zeros(0)
    if len(vector) != size or not (abs(vector) <= MAX_VALUE).all():
        raise InputError(f"{where} is not a word and {size} numbers. {_REMEDY}")
    return vector.astype(np.float32)
