from collections import Counter

import pytest
from pydicom.sr.codedict import codes

from locvqa_core.questions.vocabulary import concept_name, side_of, snomed_code, structures, without_side
from locvqa_core.questions.words import split_words


@pytest.mark.parametrize(
    ("label", "concept", "side", "structure"),
    [
        ("kidney_right", "right kidney", "right", "kidney"),
        ("adrenal_gland_left", "left adrenal gland", "left", "adrenal gland"),
        ("Kidney_L", "left kidney", "left", "kidney"),
        ("RightLung", "right lung", "right", "lung"),
        ("rib_left_4", "left rib 4", "left", "rib 4"),
        (
            "portal_vein_and_splenic_vein",
            "portal vein and splenic vein",
            None,
            "portal vein and splenic vein",
        ),
        ("left_and_right_lung", "left and right lung", None, "left and right lung"),
        ("vertebrae_L1", "vertebrae l1", None, "vertebrae l1"),
        ("left", "left", None, "left"),
    ],
)
def test_label_becomes_plain_english(label, concept, side, structure):
    assert concept_name(label) == concept_name(concept) == concept
    assert (side_of(concept), without_side(concept)) == (side, structure)


def test_code_is_found_under_any_exact_name():
    assert snomed_code("left kidney") == snomed_code("kidneys") == ("64033007", "Kidney")
    assert snomed_code("postcava") == ("64131007", "Inferior vena cava")
    assert snomed_code("portal vein and splenic vein") is None
    assert snomed_code("liver tumor") is None


def test_every_code_is_one_of_pydicom():
    known = {(code.value, code.meaning) for code in codes.SCT.concepts.values()}
    assert [s.name for s in structures() if s.snomed and tuple(s.snomed) not in known] == []


def test_no_exact_name_belongs_to_two_structures():
    names = Counter(split_words(name) for s in structures() for name in (s.name, *s.same, *s.adjectives))
    assert [name for name, count in names.items() if count > 1] == []
