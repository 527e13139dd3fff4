import re
from pathlib import Path

from tests.questions.examples import meaning

MANUAL = (Path(__file__).parents[2] / "docs" / "asking.md").read_text(encoding="utf-8")


def test_examples_are_understood_as_the_manual_says(parser):
    rows = re.findall(r"^\| (`.*`) \| (.*\?) \|$", MANUAL, re.MULTILINE)
    promised = {text: standard for typed, standard in rows for text in re.findall("`(.+?)`", typed)}
    assert promised
    assert {text: parser.parse(text).understood_as for text in promised} == promised


def test_examples_are_declined_as_the_manual_says(parser):
    examples = re.findall("`(.+?)`", MANUAL.split("## What is declined")[1].split("##")[0])
    assert examples
    assert [text for text in examples if meaning(parser, text)] == []
