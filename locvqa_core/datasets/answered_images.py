"""A question set's images, each with its yes/no questions about one concept."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from locvqa_core.datasets.labelled import LabelledScan, paint
from locvqa_core.datasets.question_sets import QuestionSet, Record, Split
from locvqa_core.files import digest, sha256_of
from locvqa_core.imaging.region import Region
from locvqa_core.io.scans import read_scan
from locvqa_core.transforms.axial import Plane

MOST_QUESTIONS = 100  # a denser image counts as several, since their overlaps grow with the square


@dataclass(frozen=True)
class AnsweredImage:
    path: Path
    records: tuple[Record, ...]

    @cached_property
    def content(self) -> str:
        regions = [(r.is_about_region, r.mask_coords, r.mask_size, r.mask_shape) for r in self.records]
        return digest(sha256_of(self.path), regions)

    def regions(self) -> list[Region]:
        scan = read_scan(self.path)
        return [record.region_on(scan) for record in self.records]

    def read(self, planes: Sequence[Plane]) -> LabelledScan:
        """Each question's region takes the place of a concept."""
        regions = self.regions()
        scan, pieces = regions[0].scan, ((at, region.box, region.crop) for at, region in enumerate(regions))
        labels, members = paint(scan.shape_zyx, len(regions), pieces)
        return LabelledScan(scan, labels, members, np.ones((len(labels), len(regions)), bool))

    def answers(self, concepts: Sequence[str]) -> np.ndarray:
        """[questions, 2]: the concept's number, and 1 for "yes"."""
        return np.array([(concepts.index(str(r.concept)), r.answer == "yes") for r in self.records])


def answered_images(questions: QuestionSet, split: Split, concepts: Sequence[str]) -> list[AnsweredImage]:
    """In a shuffled order, so that any first few are a fair sample."""
    by_image = defaultdict(list)
    for record in questions.splits[split]:
        if record.concept in concepts:
            by_image[questions.image_path(split, record)].append(record)
    return [
        AnsweredImage(path, tuple(by_image[path][start : start + MOST_QUESTIONS]))
        for path in sorted(by_image, key=lambda path: digest(path.name))
        for start in range(0, len(by_image[path]), MOST_QUESTIONS)
    ]
