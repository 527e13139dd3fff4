"""The questions of VQA-RAD and SLAKE, most of which the abdominal model must decline."""

import hashlib
import json

import pytest

from locvqa_core.questions.query import Intent
from tests.questions.examples import meaning

STEMS = ("liver", "spleen", "kidney", "gallbladder", "esophagus", "stomach", "aorta", "pancreas", "adrenal")


@pytest.fixture(scope="module")
def accepted(shared_data, parser):
    """Each accepted question with its category in the data set, and its Query."""
    rad = json.loads((shared_data / "VQA-RAD" / "VQA_RAD Dataset Public.json").read_bytes())
    rows = {(row["question"], row["question_type"]) for row in rad}
    for split in ("train", "validate", "test"):
        slake = json.loads((shared_data / "Slake1.0" / f"{split}.json").read_bytes())
        rows |= {(row["question"], row["content_type"]) for row in slake}
    return [(text, category, query) for text, category in sorted(rows) if (query := meaning(parser, text))]


def test_only_questions_about_anatomy_are_accepted(accepted):
    assert {category for _, category, _ in accepted} == {"PRES", "ORGAN", "Organ"}
    assert {query.intent for *_, query in accepted} == {Intent.PRESENCE, Intent.CONTENTS}


def test_targets_are_the_structures_that_the_question_names(accepted):
    for text, _, query in accepted:
        named = [stem for stem in STEMS if stem in text.lower()]
        assert named == [stem for stem in STEMS if any(stem in target.name for target in query.targets)], text
        assert query.needs_all == ("both" in text)


def test_accepted_questions_are_those_that_were_read(accepted):
    """VQA-RAD files diseases under PRES too, so each new one must be read before the digest is changed."""
    listing = "\n".join(f"{text} -> {query.understood_as}" for text, _, query in accepted)
    assert hashlib.sha256(listing.encode()).hexdigest()[:12] == "e840806424dc", listing
