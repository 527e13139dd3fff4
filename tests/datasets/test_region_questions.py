from collections import Counter

import numpy as np
import pytest

from locvqa_core import Scan
from locvqa_core.datasets.cases import LabelledScan
from locvqa_core.datasets.region_questions import Kind, draw_questions


@pytest.fixture(scope="module")
def labels():
    labels = np.zeros((12, 200, 200), np.uint8)
    labels[2:5, 40:90, 40:90], labels[4:6, 120:126, 100:106] = 1, 2
    return labels


@pytest.fixture(scope="module")
def questions(labels):
    return list(
        draw_questions(
            LabelledScan.complete(Scan.from_array(labels, np.diag([1, 1, 5, 1])), labels, 3), seed=0
        )
    )


def test_the_truth_is_whether_any_voxel_is_touched(labels, questions):
    assert {question.kind for question in questions} == set(Kind)
    for question in questions:
        assert question.truth == (labels[question.region.mask] == question.concept + 1).any()


@pytest.mark.parametrize(("kind", "least", "most"), [(Kind.LARGE, 30, 100), (Kind.SMALL, 4, 16)])
def test_boxes_are_balanced_on_each_slice_and_of_the_stated_size(questions, kind, least, most):
    boxes = [question for question in questions if question.kind is kind]
    yes, no = (
        Counter((q.concept, q.region.offset_zyx[0]) for q in boxes if q.truth is t) for t in (True, False)
    )
    assert yes == no and len(yes) == 5
    assert all(least <= question.region.crop.shape[1] <= most for question in boxes)


def test_absent_regions_keep_15_mm_away(questions):
    slices = [
        np.flatnonzero(q.region.mask.any(axis=(1, 2))).tolist() for q in questions if q.kind is Kind.ABSENT
    ]
    assert slices == [[7, 8, 9, 10, 11], [0, 1, 8, 9, 10, 11], list(range(12))]
