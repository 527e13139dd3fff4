import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import locvqa_core as lv
from locvqa_core.engine.open_questions.regions import PresenceCheck
from locvqa_core.models.folder import read_card
from locvqa_core.models.open_questions.focus import TRAITS, Focus
from locvqa_core.models.open_questions.wording import CONTENTS, presence_question, question_key
from tests.open_questions.sets import DISEASE, LUNG_COLOUR, MODALITY, phantom

CT, MRI = 900, 901


@pytest.fixture(scope="module")
def toy(open_run):
    return lv.load(open_run / "model", "cpu")


def picture(*seeds, **facts):
    return lv.Scan.from_array(np.stack([phantom(seed)[0] for seed in seeds]), is_picture=True, **facts)


def organ(scan, seed, value=70):
    return lv.Region.from_mask(scan, phantom(seed)[1] == value)


def test_a_reliable_topic_is_answered_with_the_probability_of_yes(toy):
    answers = [
        toy.ask(picture(seed), None, text) for seed in (CT, MRI) for text in (MODALITY, "is this a CT")
    ]
    assert [(each.status, each.text) for each in answers] == [
        ("answered", t) for t in ("ct", "yes", "mri", "no")
    ]
    assert answers[1].probability > 0.9 and answers[3].probability < 0.1


def test_the_region_decides_what_is_named_in_any_wording(toy):
    scan = picture(CT)
    for value, name in [(70, "liver"), (230, "spleen")]:
        answer = toy.ask(scan, organ(scan, CT, value), "what's this?")
        assert (answer.text, answer.understood_as) == (name, CONTENTS)
        assert all(phantom(CT)[1][glimpse.peak_zyx[1:]] == value for glimpse in answer.glimpses.maps)
    assert toy.ask(scan, organ(scan, CT), "any liver here?").understood_as == "Is there liver in this region?"
    assert toy.ask(scan, None, "any liver?").understood_as == "Does the picture contain liver?"
    assert "needs a region" in toy.ask(scan, None, CONTENTS).reason


@pytest.mark.parametrize(
    ("name", "text", "coverage", "doubt"),
    [
        ("liver", "no", [0, 0, 1], None),
        ("liver", "no", [0, 0.01, 1], "small part"),  # liver cancer is in the liver
        ("kidney", "no", [1, 1, 1], "nowhere"),
        ("liver", "yes", [1, 0, 0], None),
        ("liver", "yes", [0.1, 0, 1], "beside"),
        ("lung", "no", [0, 0, 1], "could not check"),
    ],
)
def test_yes_and_no_about_a_region_need_the_cells_labels_to_agree(name, text, coverage, doubt):
    check, labels = PresenceCheck(["liver", "liver cancer", "left kidney"]), np.diag([0.9, 0.1, 0.01])
    found = check.doubt(presence_question(name), text, labels, np.array(coverage))
    assert doubt in found if doubt else found is None


def test_a_diagnosis_is_unsure_and_says_how_rarely_it_is_right(toy, open_run):
    answer, record = toy.ask(picture(CT), None, DISEASE), read_card(open_run / "model").topics["diagnosis"]
    assert answer.status == "unsure" and f"right in {record.right / 40:.0%} of 40" in answer.reason


@pytest.mark.parametrize(
    ("question", "status", "reason"),
    [
        ("Is this not a CT?", "declined", "negation"),
        ("Is this a PET?", "declined", 'does not know "pet"'),
        ("Is there no liver in this region?", "declined", "model"),
        ("Is this a color?", "unsure", "only looks alike"),
        ("Where is the liver?", "unsure", "left and right"),
        ("How big is the liver?", "declined", "cannot measure"),
    ],
)
def test_what_training_does_not_vouch_for_is_never_answered(toy, question, status, reason):
    answer = toy.ask(picture(CT), None, question)
    assert answer.status == status and reason in answer.reason


def test_a_question_that_was_only_asked_of_other_images_is_doubted(toy):
    assert "seldom asked of images like this" in toy.ask(picture(MRI), None, LUNG_COLOUR).reason
    assert "seldom asked" not in (toy.ask(picture(CT), None, LUNG_COLOUR).reason or "")


def test_a_question_about_the_image_does_not_pass_as_one_about_the_region(toy):
    scan = picture(CT)
    answer = toy.ask(scan, organ(scan, CT), "Where is the liver?")
    assert "could not keep to the region" in answer.reason and "whole slice" in answer.detail
    assert toy.ask(scan, organ(scan, CT), MODALITY).status == "answered"


def test_noise_is_declined(toy):
    noise = np.random.default_rng(0).integers(0, 256, (1, 64, 64), np.uint8)
    answer = toy.ask(lv.Scan.from_array(noise, is_picture=True), None, MODALITY)
    assert answer.status == "declined" and "unlike" in answer.reason


def test_a_few_slices_never_pass_as_the_volume(toy):
    answer = toy.ask(picture(*range(CT, CT + 24, 2)), None, MODALITY)
    assert (answer.status, answer.text) == ("unsure", "ct") and "read 5 of these 12" in answer.reason
    assert np.count_nonzero(answer.glimpses[0].any(axis=(1, 2))) == 5
    assert toy.ask(picture(CT, MRI), None, "Is this a CT?").status == "declined"


def test_storage_order_does_not_change_the_answer(toy):
    grey = phantom(CT)[0][None]
    stored = lv.Scan.from_array(grey, np.eye(4), is_picture=True)
    flipped = lv.Scan.from_array(grey[:, ::-1, ::-1], np.diag([-1, -1, 1, 1]), is_picture=True)
    one, other = (toy.ask(scan, None, "Where is the liver?") for scan in (stored, flipped))
    assert (one.text, one.probability) == (other.text, other.probability)
    assert np.array_equal(one.glimpses[0], other.glimpses[0][:, ::-1, ::-1])


def test_measurements_come_from_the_voxels(toy):
    scan = picture(CT, spacing_mm=(1.0, 1.0, None))
    answer = toy.ask(scan, organ(scan, CT), "What is the mean of this region?")
    assert answer.model is None and answer.value == pytest.approx(240)


def test_only_empty_words_may_change_in_a_familiar_question():
    key = question_key("Is the liver bigger than the spleen in this picture?")
    assert question_key("is liver bigger than spleen") == key
    assert question_key("Is the spleen bigger than the liver?") != key
    assert question_key("Isn't the liver bigger than the spleen?") != key


@given(st.integers(1, 700), st.integers(1, 700), st.floats(0, 0.999), st.floats(0, 0.999))
def test_a_region_of_one_pixel_covers_the_cell_that_it_lies_in(rows, columns, y, x):
    mask = np.zeros((rows, columns), bool)
    mask[int(y * rows), int(x * columns)] = True
    focus = Focus.of(np.zeros((56, 56, 3), np.uint8), mask, 4)
    assert focus.coverage.reshape(4, 4)[int(y * 4), int(x * 4)] > 0
    assert focus.traits.shape == (TRAITS,) and np.isfinite(focus.traits).all()
