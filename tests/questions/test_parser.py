import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from locvqa_core.errors import InputError
from locvqa_core.imaging.measurements import Quantity
from locvqa_core.questions.grammar import grammar_words
from locvqa_core.questions.parser import MAX_CHARACTERS, Parser
from locvqa_core.questions.query import Intent, Query, Scope, Target
from tests.questions.examples import ABDOMEN, meaning, reason

LIVER, SPLEEN = Target("liver", ("liver",)), Target("spleen", ("spleen",))
LEFT, RIGHT = Target("left kidney", ("left kidney",)), Target("right kidney", ("right kidney",))
KIDNEY = Target("kidney", ("left kidney", "right kidney"))


def lines(name):
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def phrasings():
    standard_for = {}
    for line in lines("understood.txt"):
        if not line.startswith(" "):
            standard = line
        standard_for[line.strip()] = standard
    return standard_for


PHRASINGS = phrasings()


def test_each_phrasing_is_understood_as_its_standard_question(parser):
    understood = {text: getattr(meaning(parser, text), "understood_as", None) for text in PHRASINGS}
    assert understood == PHRASINGS


def test_questions_out_of_scope_or_with_two_meanings_are_declined(parser):
    assert [text for text in lines("declined.txt") if meaning(parser, text)] == []


@pytest.mark.parametrize(
    ("text", "intent", "fields"),
    [
        ("Is the liver in this?", Intent.PRESENCE, {"targets": (LIVER,)}),
        ("Is this in the liver?", Intent.IDENTITY, {"targets": (LIVER,)}),
        ("Is this not liver?", Intent.IDENTITY, {"targets": (LIVER,), "negated": True}),
        ("any kidneys?", Intent.PRESENCE, {"targets": (KIDNEY,)}),
        ("Kidney_L", Intent.PRESENCE, {"targets": (LEFT,), "names_side": True}),
        ("both kidneys?", Intent.PRESENCE, {"targets": (LEFT, RIGHT), "needs_all": True, "names_side": True}),
        ("liver and spleen here?", Intent.PRESENCE, {"targets": (LIVER, SPLEEN), "needs_all": True}),
        ("liver or spleen here?", Intent.PRESENCE, {"targets": (LIVER, SPLEEN)}),
        ("neither liver nor spleen?", Intent.PRESENCE, {"targets": (LIVER, SPLEEN), "negated": True}),
        ("Are liver and spleen absent?", Intent.PRESENCE, {"targets": (LIVER, SPLEEN), "negated": True}),
        ("Is this liver or spleen?", Intent.CONTENTS, {"targets": (LIVER, SPLEEN)}),
        ("Is this the left or right kidney?", Intent.SIDE, {"targets": (KIDNEY,), "names_side": True}),
        ("Which side?", Intent.SIDE, {"names_side": True}),
        ("% liver", Intent.SHARE, {"targets": (LIVER,)}),
        ("liver on this slice?", Intent.PRESENCE, {"targets": (LIVER,), "scope": Scope.SLICE}),
        ("liver in the image?", Intent.PRESENCE, {"targets": (LIVER,), "scope": Scope.IMAGE}),
        ("What is in the scan?", Intent.CONTENTS, {"scope": Scope.SCAN}),
        ("mean HU", Intent.MEASURE, {"quantity": Quantity.MEAN}),
        ("How big is this?", Intent.MEASURE, {"quantity": Quantity.VOLUME, "any_size": True}),
    ],
)
def test_query_holds_what_was_asked(parser, text, intent, fields):
    query = parser.parse(text)
    assert query == Query(intent, query.understood_as, **fields)
    assert parser.parse(query.understood_as) == query


def test_part_of_a_merged_structure_carries_a_caveat(parser):
    whole = parser.parse("Is there portal vein and splenic vein?")
    assert whole.caveat is None
    assert parser.parse("portal or splenic vein here?") == whole
    for part in ("portal vein", "splenic vein"):
        query = parser.parse(f"Is there {part}?")
        assert query.targets == whole.targets
        assert f"may not be the {part}" in query.caveat


@pytest.mark.parametrize(
    ("text", "named", "offered"),
    [
        ("Is there liver cirrhosis?", '"cirrhosis"', "Is there liver in this region?"),
        ("Is the hepatic vein here?", '"hepatic vein"', "Is there liver in this region?"),
        ("left renal artery?", '"renal artery"', "Is there left kidney in this region?"),
        ("Is there lever here?", '"lever"', "Is there liver in this region?"),
        (
            "Is the liver in the right place?",
            '"place" after "Is the liver in the right"',
            "Is there liver in this region?",
        ),
        ("What is the volume of the liver?", "drawn region", "What is the volume of this region?"),
        ("How much of the liver is here?", "not the reverse", "How much of this region is liver?"),
        ("Is this on the left of it?", '"it"', "Which side is this region on?"),
        ("Is there NASH in the Liver?", '"NASH"', "Is there liver in this region?"),
        ("Is this A_Hepatic?", '"A_Hepatic"', "Is there liver in this region?"),
        ("Which liver isn't here?", '"isn\'t here"', "Is there liver in this region?"),
        ("kidney or adrenal on the left?", "which kidney", "Is there left kidney in this region?"),
        ("肝脏?", '"肝脏"', "What is in this region?"),
    ],
)
def test_reason_names_the_trouble_and_the_nearest_question(parser, text, named, offered):
    cause, offers = reason(parser, text).split(" You can ask ")
    assert named in cause
    assert f'"{offered}"' in offers


def test_every_question_that_is_offered_can_be_asked(parser):
    offers = {text: reason(parser, text).split(" You can ask ")[1] for text in lines("declined.txt")}
    for offer in {*re.findall('"(.+?)"', " ".join(offers.values())), *parser.suggestions()}:
        assert parser.parse(offer).understood_as == offer


@pytest.mark.parametrize("quantity", Quantity)
def test_measurements_need_no_concepts(quantity):
    assert Parser(()).parse(f"What is the {quantity} of this region?").quantity is quantity


@pytest.mark.parametrize("text", ["", " \n", "?", "\u200b", "liver " * MAX_CHARACTERS])
def test_empty_or_overlong_question_is_bad_input(parser, text):
    with pytest.raises(InputError, match=r"empty|over 500 characters"):
        parser.parse(text)


def test_list_with_a_great_many_readings_is_declined(parser):
    assert "too many ways" in reason(parser, "is there " + "kidney, left or right kidney or " * 12 + "liver")


def test_parsing_loads_nothing_heavy():
    code = (
        "import sys; from locvqa_core.questions.parser import Parser; Parser(['liver']).parse('liver?');"
        "print(sorted({'torch', 'scipy', 'pydicom', 'SimpleITK', 'spellchecker'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@settings(max_examples=300)
@given(
    st.sampled_from(list(PHRASINGS)),
    st.sampled_from(["cirrhosis", "enlarged", "normal", "near", "only", "except", "lobe", "2", "<", "肝"]),
    st.data(),
)
def test_no_word_is_ever_dropped(parser, text, extra, data):
    words = text.split()
    words.insert(data.draw(st.integers(0, len(words))), extra)
    assert meaning(parser, " ".join(words)) is None


@pytest.mark.parametrize("recase", [str.upper, str.lower, str.title, str.swapcase])
def test_letter_case_and_spacing_change_nothing(parser, recase):
    for text in PHRASINGS:
        retyped = "  " + recase(text).replace(" ", "\u00a0 ").replace("'", "\u2019") + "\r\n"
        assert parser.parse(retyped) == parser.parse(text)


@settings(max_examples=300)
@given(st.text(max_size=60) | st.lists(st.sampled_from([*sorted(grammar_words()), *ABDOMEN])).map(" ".join))
def test_any_text_is_understood_declined_or_refused(parser, text):
    try:
        query = meaning(parser, text)
    except InputError:
        return
    assert query is None or parser.parse(query.understood_as).targets == query.targets
