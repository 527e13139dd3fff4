"""Caching the features of as many pictures as there is time for."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from locvqa_core.datasets.open_questions.collection import by_picture
from locvqa_core.datasets.open_questions.items import Item, Split
from locvqa_core.datasets.open_questions.leaks import HeldOut
from locvqa_core.errors import InputError
from locvqa_core.evaluation.open_questions.seeing import Cached, PictureCache
from locvqa_core.files import write_whole

LEAST_PICTURES = 4
MANY_QUESTIONS = 6  # the fewer pictures a set has for its questions, the sooner they are learned by heart


@dataclass
class Gathered:
    """`copies` counts the training pictures left out for being in a validation or test split too."""

    training: list[Cached] = field(default_factory=list)
    validation: list[Cached] = field(default_factory=list)
    copies: int = 0


def gather(
    answered: Sequence[Item],
    items: Sequence[Item],
    cache: PictureCache,
    seed: int,
    deadline: float,
    record: Path,
) -> Gathered:
    """A resumed run must get the same pictures, so their number is kept in `record`.

    `items` also has the questions without answers, whose pictures are held out all the same.
    """
    pictures = shuffled(answered, (Split.TRAINING, Split.VALIDATION), seed)
    wanted = json.loads(record.read_bytes()) if record.exists() else None
    held_out, gathered, done = HeldOut(items), Gathered(), 0
    for picture in tqdm(pictures[:wanted], desc="Caching features", unit="picture", mininterval=1):
        has_enough = len(gathered.training) >= LEAST_PICTURES and gathered.validation
        if wanted is None and has_enough and time.monotonic() > deadline:
            break
        done += 1
        if picture[0].split is Split.VALIDATION:
            gathered.validation.append(cache.ensure(picture))
        elif held_out.holds(picture[0]):
            gathered.copies += 1
        else:
            gathered.training.append(cache.ensure(picture))
    if len(gathered.training) < LEAST_PICTURES:
        raise InputError(
            f"Only {len(gathered.training)} training pictures are not also in a validation or test split, "
            f"and {LEAST_PICTURES} are needed. Add pictures."
        )
    write_whole(record, json.dumps(done).encode())
    if done < len(pictures):
        print(f"There was time for {done:,} of {len(pictures):,} pictures.", flush=True)
    return gathered


def more_views(
    pictures: Sequence[Cached], cache: PictureCache, views: int, deadline: float
) -> list[list[Cached]]:
    """For each picture, as many varied copies as there is time for."""
    found: list[list[Cached]] = [[] for _ in pictures]
    wanted = [
        (at, view)
        for view in range(views)
        for at, each in enumerate(pictures)
        if len(each.items) >= MANY_QUESTIONS
    ]
    for at, view in tqdm(wanted, desc="Caching views", unit="picture", mininterval=1, disable=not wanted):
        if time.monotonic() > deadline:
            break
        if (cached := cache.ensure(pictures[at].items, view + 1)).items:
            found[at].append(cached)
    return found


def shuffled(items: Sequence[Item], splits: Sequence[Split], seed: int) -> list[list[Item]]:
    """The questions of each picture, in an order of which any beginning is a fair sample."""
    pictures = [
        each for split in splits for each in by_picture(i for i in items if i.split is split).values()
    ]
    return [pictures[index] for index in np.random.default_rng(seed).permutation(len(pictures))]


def until(deadline: float, pictures: Iterable[Cached]) -> Iterator[Cached]:
    """The first always comes."""
    for picture in pictures:
        yield picture
        if time.monotonic() > deadline:
            return
