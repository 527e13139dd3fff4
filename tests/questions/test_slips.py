import pytest

from locvqa_core.questions.parser import Parser
from locvqa_core.questions.vocabulary import structures
from tests.questions.examples import meaning


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("livr", "liver"),
        ("ilver", "liver"),
        ("lliver", "liver"),
        ("spleeen", "spleen"),
        ("pancraes", "pancreas"),
        ("rigth kidny", "right kidney"),
        ("oesophagis", "esophagus"),
        ("vena cva", "inferior vena cava"),
        ("portal vain", "portal vein"),
        ("KidneyR", "right kidney"),
        ("lkidney", "left kidney"),
    ],
)
def test_slip_is_corrected(parser, typed, meant):
    assert parser.parse(f"Is thsi {typed}?") == parser.parse(f"Is this {meant}?")


@pytest.mark.parametrize(
    "word",
    [
        "lever",
        "river",
        "liner",
        "hepatica",
        "gastrin",
        "asplenic",
        "splenia",
        "drenal",
        "IVH",
        "stoma",
        "cva",
    ],
)
def test_real_or_doubtful_word_is_not_corrected(parser, word):
    assert meaning(parser, f"Is this {word}?") is None


def test_slip_between_two_structures_is_declined_even_if_the_model_knows_one():
    assert meaning(Parser(["ileum"]), "ilum?") is None
    assert meaning(Parser(["heart"]), "cardia?") is None


def test_no_structure_is_read_as_another():
    for known in structures():
        parser = Parser([known.name])
        for other in structures():
            query = meaning(parser, f"Is this {other.name}?")
            assert (query is not None and query.caveat is None) == (other is known), (known.name, other.name)
