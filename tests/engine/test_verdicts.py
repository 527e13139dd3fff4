from dataclasses import replace

import numpy as np
import pytest

import locvqa_core as lv
from tests.engine.painted import (
    FAINT_LIVER,
    FOREIGN_HU,
    LEFT_KIDNEY,
    LIVER,
    PAINTS,
    RIGHT_KIDNEY,
    fat,
    painted_engine,
    scan_of,
)


@pytest.fixture
def ask(monkeypatch):
    engine, _ = painted_engine(monkeypatch)

    def ask(voxels, question, box=None):
        scan = scan_of(voxels)
        return engine.ask(scan, box and lv.Region.from_box(scan, *box), question)

    return ask


@pytest.fixture
def abdomen():
    voxels = fat(slices=12)
    voxels[..., :4] = voxels[..., -4:] = -1000
    voxels[2:9, 10:50, 10:40] = LIVER
    voxels[2:9, 60:80, 70:90] = LEFT_KIDNEY
    voxels[2:9, 60:80, 10:30] = RIGHT_KIDNEY
    return voxels


IN_LIVER = (15, 15, 4), (30, 30, 4)
IN_LEFT_KIDNEY = (72, 62, 4), (85, 75, 4)
IN_FAT = (60, 10, 4), (90, 40, 4)
QUARTER_LIVER = (30, 10, 4), (69, 49, 4)


@pytest.mark.parametrize(
    ("box", "question", "text"),
    [
        (IN_LIVER, "Is there liver in this region?", "yes"),
        (IN_LIVER, "Is there no liver in this region?", "no"),
        (IN_LIVER, "Is there liver and left kidney in this region?", "no"),
        (IN_LIVER, "Is there liver or left kidney in this region?", "yes"),
        (IN_LIVER, "Is there left kidney on this slice?", "yes"),
        (((15, 15, 0), (30, 30, 0)), "Is there left kidney on this slice?", "no"),
        (((15, 15, 0), (30, 30, 0)), "Is there left kidney in this scan?", "yes"),
        (IN_LEFT_KIDNEY, "Is there kidney in this region?", "yes"),
        (IN_LEFT_KIDNEY, "Is there right kidney in this region?", "no"),
        (IN_LEFT_KIDNEY, "Which kidney is this?", "left"),
        (IN_LIVER, "Which kidney is this?", "no kidney here"),
        (IN_LIVER, "Which side is this on?", "right"),
        (IN_LIVER, "Is this liver?", "yes"),
        (((37, 10, 4), (69, 49, 4)), "Is there liver here?", "yes"),
        (((37, 10, 4), (69, 49, 4)), "Is this liver?", "no"),
        (QUARTER_LIVER, "How much of this region is liver?", "25%"),
        (IN_LIVER, "What is in this region?", "liver (100%)"),
        (((10, 30, 4), (29, 69, 4)), "What is in this region?", "liver (50%), right kidney (25%)"),
        (IN_FAT, "What is in this region?", "none of the structures I know"),
    ],
)
def test_each_intent_is_answered(ask, abdomen, box, question, text):
    answer = ask(abdomen, question, box)
    assert (answer.text, answer.status, answer.reason) == (text, "answered", None)


def test_the_probability_is_that_of_yes(ask, abdomen):
    plain, negated = (ask(abdomen, f"Is there {word} liver here?", IN_LIVER) for word in ("any", "no"))
    assert plain.probability > 0.99 and negated.probability == pytest.approx(1 - plain.probability)


def test_naming_an_organ_does_not_call_it_normal(ask, abdomen):
    assert "normal" in ask(abdomen, "What is in this region?", IN_LIVER).detail
    assert ask(abdomen, "Is there liver here?", IN_FAT).detail is None


def test_unlabelled_tissue_is_not_named_after_its_neighbour(ask, abdomen):
    answer = ask(abdomen, "What is in this region?", ((36, 10, 4), (79, 49, 4)))
    assert answer.text == "mostly none of the structures I know; also liver (9%)"


def test_weak_evidence_is_unsure_and_keeps_the_best_answer(ask, abdomen):
    abdomen[abdomen == LIVER] = FAINT_LIVER
    answer = ask(abdomen, "Is there liver here?", IN_LIVER)
    assert (answer.text, answer.status) == ("no", "unsure") and "weak" in answer.reason


@pytest.mark.parametrize("box", [((39, 10, 3), (69, 49, 7)), ((10, 10, 8), (99, 55, 11))])
def test_evidence_at_the_edge_changes_the_status_and_not_the_probability(ask, abdomen, box):
    answer = ask(abdomen, "Is there liver here?", box)
    assert answer.status == "unsure" and "edge" in answer.reason
    assert answer.probability == pytest.approx(ask(abdomen, "Is there liver here?", IN_LIVER).probability)


@pytest.mark.parametrize(("column", "status"), [(70, "answered"), (80, "unsure")])
def test_faint_evidence_is_a_neighbour_only_on_the_rim_of_another_outline(
    monkeypatch, abdomen, column, status
):
    outline = abdomen == LEFT_KIDNEY
    outline[:, 60:63, 87:90] = False
    abdomen[5, 68:72, column] = FAINT_LIVER
    (engine, _), scan = painted_engine(monkeypatch), scan_of(abdomen)
    answer = engine.ask(scan, lv.Region.from_mask(scan, outline), "Is there liver here?")
    assert (answer.text, answer.status) == ("no", status)
    boxed = engine.ask(scan, lv.Region.from_box(scan, (70, 60, 2), (89, 79, 8)), "Is there liver here?")
    assert (boxed.status, boxed.probability) == ("unsure", answer.probability)


def test_a_faintly_seen_structure_is_not_disowned(ask, abdomen):
    abdomen[abdomen == LIVER] = FAINT_LIVER
    abdomen[:, 15:31, 15:22] = -100
    assert ask(abdomen, "Is this liver?", IN_LIVER).status == "unsure"


def test_a_speck_on_one_of_many_slices_is_unsure(ask):
    voxels = fat(slices=12)
    voxels[5, 40:50, 40:50] = LIVER
    answer = ask(voxels, "Is there liver in this scan?")
    assert answer.status == "unsure" and "neighbouring" in answer.reason


def test_the_midline_has_no_sure_side(ask, abdomen):
    assert ask(abdomen, "Which side is this on?", ((40, 10, 4), (62, 40, 4))).status == "unsure"


def test_foreign_slices_add_no_evidence_and_make_a_no_unsure(ask, abdomen):
    abdomen[abdomen == LEFT_KIDNEY] = -100
    abdomen[11, 60:80, 70:90], abdomen[11, :5, :5] = LEFT_KIDNEY, FOREIGN_HU
    answer = ask(abdomen, "Is there left kidney in this scan?")
    assert (answer.text, answer.status) == ("no", "unsure") and "1 of the region's 12" in answer.reason
    assert ask(abdomen, "Is there liver in this scan?").status == "answered"
    assert ask(abdomen, "Is there left kidney here?", IN_FAT).status == "answered"
    assert ask(abdomen, "Is there left kidney here?", ((0, 0, 11), (99, 99, 11))).status == "declined"


def test_a_region_that_was_cut_off_gets_no_firm_no(monkeypatch, abdomen):
    scan = scan_of(abdomen)
    region = replace(lv.Region.from_box(scan, *IN_FAT), fraction_off_scan=0.4)
    answer = painted_engine(monkeypatch)[0].ask(scan, region, "Is there liver here?")
    assert answer.status == "unsure" and "outside the scan" in answer.reason


def test_a_drawn_shape_is_not_named_after_a_minor_part_of_it(monkeypatch, abdomen):
    scan = scan_of(abdomen)
    answer = painted_engine(monkeypatch)[0].ask(
        scan, lv.Region.from_sphere(scan, (41, 30, 5), 14), "What is this?"
    )
    assert answer.text.startswith("mostly none of the structures I know; also liver (3")


@pytest.mark.parametrize("question", ["Is this liver?", "What is in this region?"])
@pytest.mark.parametrize(
    ("logit", "radius_mm", "status"), [(2.0, 30, "unsure"), (6.0, 30, "answered"), (2.0, 16, "answered")]
)
def test_a_wide_shape_that_is_seen_hazily_is_not_firmly_named(
    monkeypatch, question, logit, radius_mm, status
):
    monkeypatch.setitem(PAINTS, LIVER, (0, logit))
    (engine, _), voxels = painted_engine(monkeypatch), fat()
    disc = 2 * np.hypot(*np.indices((100, 100)) - 50)[None] < radius_mm
    voxels[disc] = LIVER
    scan = scan_of(voxels)
    answer = engine.ask(scan, lv.Region.from_mask(scan, disc), question)
    assert answer.text.startswith(("yes", "liver")) and answer.status == status
    assert ("such as a mass" in (answer.reason or "")) == (status == "unsure")
