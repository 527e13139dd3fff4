"""What a card's findings about its own training do to the answers."""

import numpy as np
import pytest

import locvqa_core as lv
from locvqa_core.engine.glimpse_answerer import GlimpseAnswerer
from locvqa_core.models.card import Head
from locvqa_core.models.folder import Model
from tests.engine.painted import (
    CARD,
    FOREIGN_HU,
    LEFT_KIDNEY,
    LIVER,
    PaintReader,
    fat,
    painted_engine,
    scan_of,
)

IS_LIVER = "Is there liver here?"


@pytest.fixture
def scan():
    voxels = fat()
    voxels[:, 20:40, 20:40], voxels[:, 60:80, 60:80] = LIVER, LEFT_KIDNEY
    return scan_of(voxels)


@pytest.fixture
def ask(monkeypatch):
    painted_engine(monkeypatch)

    def ask(scan, box, question, **changes):
        parts = {
            name: getattr(CARD, name).model_copy(update=changes.pop(name, {}))
            for name in ("calibration", "domain")
        }
        engine = lv.Engine([Model(CARD.model_copy(update=parts | changes), {})])
        return engine.ask(
            scan, box and lv.Region.from_box(scan, (box, box, 0), (box + 9, box + 9, 0)), question
        )

    return ask


@pytest.mark.parametrize("question", [IS_LIVER, "Is this liver?", "How much is liver?", "What is this?"])
@pytest.mark.parametrize("box", [25, 45])
def test_a_poorly_learned_concept_is_always_unsure(ask, scan, question, box):
    assert ask(scan, box, question).status == "answered"
    poor = {"poorly_learned": ("liver",)}
    answer = ask(scan, box, question, calibration=poor)
    assert answer.status == "unsure" and "Validation" in answer.reason
    assert ask(scan, 65, "Is there left kidney?", calibration=poor).status == "answered"


def test_a_whole_scan_is_not_judged_for_what_no_patient_lacked(ask, scan):
    def status(box, question):
        return ask(scan, box, question, always_present=("liver",)).status

    assert status(None, IS_LIVER) == status(25, "Is there liver in this scan?") == "declined"
    assert status(25, IS_LIVER) == status(None, "Is there left kidney?") == "answered"
    assert status(None, "What is in this scan?") == "unsure"


def test_a_yes_about_a_whole_scan_must_beat_the_scans_without(ask, scan):
    statuses = [
        ask(scan, None, IS_LIVER, calibration={"whole_scan_limits": {"liver": p}}).status for p in (0.9, 1)
    ]
    assert statuses == ["answered", "unsure"]


def test_a_model_of_answers_keeps_to_presence_in_regions_of_the_size_it_knows(ask, scan):
    assert ask(scan, 25, "How much is liver?", knows_extent=False).status == "declined"
    assert ask(scan, 25, IS_LIVER, calibration={"least_region_share": 0.02}).status == "unsure"


def test_only_a_model_of_pictures_is_sure_of_a_picture(ask, scan):
    shown = np.rint((scan.array + 125) / 400 * 255).astype(np.uint8)
    picture, of_pictures = lv.Scan.from_array(shown, is_picture=True), {"is_pictures": True}
    assert ask(picture, 45, IS_LIVER).status == ask(scan, 45, IS_LIVER, domain=of_pictures).status == "unsure"
    assert ask(picture, 45, IS_LIVER, domain=of_pictures).status == "answered"


def test_a_model_of_other_values_declines_ct_that_names_no_modality(ask, scan):
    own_range = CARD.preprocessing.model_copy(update={"window_hu": None})
    answer = ask(scan, 25, IS_LIVER, preprocessing=own_range, domain={"modality": "MR", "has_fat": False})
    assert answer.status == "declined" and "those of CT" in answer.reason


def test_probability_declines_nothing(ask, scan):
    voxels = np.array(scan.array)
    voxels[0, 50, 50] = FOREIGN_HU
    foreign = scan_of(voxels, modality="MR")
    assert ask(foreign, 25, IS_LIVER).status == "declined"
    region = lv.Region.from_box(foreign, (25, 25, 0), (34, 34, 0))
    probability = GlimpseAnswerer(Model(CARD, {}), lambda: "cpu").probability(region, "liver")
    assert probability == ask(scan, 25, IS_LIVER).probability > 0.9


@pytest.mark.parametrize(("distance", "expected"), [(0.5, ("answered", "yes")), (2.0, ("unsure", "no"))])
def test_an_inherited_concept_is_judged_only_on_slices_like_its_own_data(
    ask, scan, monkeypatch, distance, expected
):
    look = PaintReader.look
    monkeypatch.setattr(
        PaintReader, "look", lambda *given: (look(*given)[0], [[distance, 0.5]] * len(given[1]))
    )
    head = Head(
        concepts=CARD.concepts,
        kept=("liver",),
        overlapping=False,
        domain=CARD.domain,
        calibration=CARD.calibration,
    )
    answer = ask(scan, 25, IS_LIVER, earlier=(head,))
    assert (answer.status, answer.text) == expected
    assert ask(scan, 65, "Is there left kidney?", earlier=(head,)).status == "answered"
