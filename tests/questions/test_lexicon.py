import pytest

from locvqa_core.questions.parser import Parser
from locvqa_core.questions.vocabulary import concept_name
from tests.questions.examples import meaning, reason

FUNDUS = ["hard_exudates", "soft_exudates", "optic_disc", "haemorrhages"]


def parser_for(labels):
    return Parser([concept_name(label) for label in labels])


@pytest.mark.parametrize(
    ("labels", "text", "concepts"),
    [
        (["soft_tissue_sarcoma"], "does the box touch the sarcoma", ["soft tissue sarcoma"]),
        (FUNDUS, "is there a hard exudate here", ["hard exudates"]),
        (FUNDUS, "any exudates?", ["hard exudates", "soft exudates"]),
        (FUNDUS, "is this the optic disk", ["optic disc"]),
        (FUNDUS, "hemorrhage?", ["haemorrhages"]),
        (["liver", "liver_tumor"], "any hepatic tumours here?", ["liver tumor"]),
        (["liver", "liver_tumor"], "Is there a tumour in the liver?", ["liver tumor"]),
        (["liver", "liver_tumor"], "Is there liver?", ["liver"]),
        (["postcava"], "IVC?", ["postcava"]),
        (["Glnd_Adrenal_L"], "left suprarenal gland?", ["left glnd adrenal"]),
        (["A_Renal"], "Is this A_Renal?", ["a renal"]),
        (["rib_left_4", "rib_right_4"], "Is this rib_left_4?", ["left rib 4"]),
        (["wibble_left", "wibble_right"], "any wibbles?", ["left wibble", "right wibble"]),
        (["wibble_left", "wibble_right"], "R wibbel in ROI?", ["right wibble"]),
        (["tumor", "neoplasm"], "neoplasm?", ["neoplasm"]),
        (["tumor", "neoplasm"], "tumor?", ["tumor"]),
        (["kidney", "kidney_left"], "kidney?", ["kidney"]),
        (["portal_vein", "splenic_vein"], "portal vein?", ["portal vein"]),
        (["肝"], "肝?", ["肝"]),
    ],
)
def test_other_labels_get_the_same_phrasing(labels, text, concepts):
    (target,) = parser_for(labels).parse(text).targets
    assert list(target.concepts) == concepts


def test_two_veins_that_the_model_tells_apart_are_two_targets():
    query = parser_for(["portal_vein", "splenic_vein"]).parse("Is there portal vein and splenic vein?")
    assert [target.name for target in query.targets] == ["portal vein", "splenic vein"]
    assert query.needs_all


@pytest.mark.parametrize(
    ("labels", "text"),
    [
        (["kidney"], "left kidney?"),
        (["kidney"], "both kidneys?"),
        (["kidney"], "which kidney is this?"),
        (["kidney_left"], "right kidney?"),
        (["kidney_left"], "kidney?"),
        (["liver_tumor"], "liver?"),
        (["liver_tumor"], "tumor?"),
        (["liver", "liver_tumor", "kidney_tumor"], "liver or kidney tumor here?"),
        (["head_and_neck_tumor"], "neck tumor?"),
        (["ileum"], "ilium?"),
        (["class_1"], "class 2?"),
    ],
)
def test_what_the_model_cannot_settle_is_declined(labels, text):
    assert meaning(parser_for(labels), text) is None


def test_model_without_concepts_offers_only_measurements():
    parser = Parser(())
    assert "volume" in reason(parser, "Is there liver?")
    assert all(parser.parse(text).quantity for text in parser.suggestions())
