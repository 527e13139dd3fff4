import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from locvqa_core import Scan
from locvqa_core.datasets.labelled import LabelledScan, paint
from locvqa_core.datasets.region_questions import draw_questions


def labelled_with(masks, known=None):
    shape, whole = masks.shape[1:], (slice(None),) * 3
    labels, members = paint(shape, len(masks), ((at, whole, mask) for at, mask in enumerate(masks)))
    known = np.ones((shape[0], len(masks)), bool) if known is None else known
    return LabelledScan(Scan.from_array(np.zeros(shape), np.diag([1, 1, 5, 1])), labels, members, known)


@given(st.integers(1, 12), st.integers(0, 99))
def test_masks_come_back_as_painted_however_they_overlap(concepts, seed):
    masks = np.random.default_rng(seed).random((concepts, 3, 16, 16)) < 0.5
    labelled = labelled_with(masks)
    assert np.array_equal([labelled.mask(slice(None), at) for at in range(concepts)], masks)
    assert np.array_equal(labelled.areas(), masks.sum(axis=(2, 3)).T)


def test_nothing_is_asked_where_a_concept_is_unknown():
    masks, known = np.zeros((2, 12, 60, 60), bool), np.zeros((12, 2), bool)
    masks[0, 2:5, 20:30, 20:30] = known[[3, 10], 0] = True
    questions = list(draw_questions(labelled_with(masks, known), seed=0))
    assert {question.truth for question in questions} == {True, False}
    for question in questions:
        assert known[question.region.mask.any(axis=(1, 2)), question.concept].all()


def test_thinning_keeps_a_finding_on_one_slice_and_its_place():
    masks = np.zeros((1, 12, 8, 8), bool)
    masks[0, 7, 4, 4] = True
    thinned = labelled_with(masks).thinned(5)
    ((z, _, _),) = np.argwhere(thinned.labels)
    assert (thinned.scan.affine @ [0, 0, z, 1])[2] == 35
