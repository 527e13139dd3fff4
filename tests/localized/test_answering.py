import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import locvqa_core as lv
from locvqa_core.datasets.question_sets import read_question_set
from locvqa_core.evaluation.localized.scoring import model_predictor
from locvqa_core.models.device import choose_device
from locvqa_core.models.folder import Model, open_model
from locvqa_core.models.localized.card import Method, Pictures
from tests.batch.studies import batch, columns, locvqa
from tests.localized.miniatures import GRADE, QUARTERS, RIS, recipe, run, scene, write_instruments

FORCEPS = f"Is there {RIS[0]} in this region?"
EXUDATES = "Are there hard exudates in this region?"


def picture(*scenes):
    random = np.random.default_rng(5)
    return lv.Scan.from_array(np.stack([scene(random, each) for each in scenes]), is_picture=True)


def quarter(scan, number, side=27):
    y, x = (at + 2 for at in QUARTERS[number])
    return lv.Region.from_box(scan, (x, y, 0), (x + side - 1, y + side - 1, scan.shape_zyx[0] - 1))


def confident(folder, **changes):
    """Too few validation questions make nothing decisive, so the other doubts could not be seen."""
    model = open_model(folder)
    questions = tuple(each.model_copy(update={"decisive": 0.6}) for each in model.card.questions)
    card = model.card.model_copy(
        update={"questions": questions, "max_distance": 2 * model.card.max_distance, **changes}
    )
    return lv.Engine([Model(card, model.weights)], "cpu")


@pytest.fixture(scope="module")
def instruments_engine(instruments_model):
    return confident(instruments_model)


@pytest.fixture(scope="module")
def dme_engine(dme_model):
    return confident(dme_model)


@pytest.mark.parametrize("method", list(Method))
def test_the_engine_gives_the_answers_that_training_scored(resnet, tmp_path, method, monkeypatch):
    # Training then takes float32.
    monkeypatch.setattr("locvqa_core.models.device._product_seconds", lambda dtype: -dtype.itemsize)
    data = write_instruments(tmp_path / "data", images=(3, 2, 1))
    run(data, tmp_path / "model", recipe(resnet, method, epochs=3, flips=False))
    model, questions = open_model(tmp_path / "model"), read_question_set(data)
    records = questions.splits["val"][:4]
    scored = model_predictor(model, questions, choose_device("cpu"), tmp_path / "cache")("val", records)
    plain = tuple(each.model_copy(update={"temperature": 1.0}) for each in model.card.questions)
    engine = lv.Engine([Model(model.card.model_copy(update={"questions": plain}), model.weights)], "cpu")
    for record, prediction in zip(records, scored, strict=True):
        scan = questions.scan("val", record)
        answer = engine.ask(scan, lv.Region.from_mask(scan, record.mask()[None]), record.question)
        assert answer.probability == pytest.approx(prediction.yes, abs=1e-4)


def test_it_answers_in_other_words_too_and_shows_both_glimpses(instruments_engine):
    scan = picture([1, 2])
    yes = instruments_engine.ask(scan, quarter(scan, 1), "any bipolar forceps here?")
    no = instruments_engine.ask(scan, quarter(scan, 0), FORCEPS)
    assert (yes.text, no.text, no.status) == ("yes", "no", "answered")
    assert no.probability < 0.4 < 0.6 < yes.probability
    assert yes.understood_as == FORCEPS
    assert yes.glimpses.names == ("glimpse 1", "glimpse 2")
    assert yes.glimpses[1].shape == (1, 64, 64) and 0.9 < yes.glimpses[1].max() <= 1
    assert quarter(scan, 1).mask[yes.glimpses.maps[0].peak_zyx]


def test_a_yes_is_decisive_only_if_the_model_also_finds_the_object_in_the_image(
    instruments_engine, dme_engine
):
    scan = picture([1, 2])
    assert "always held" in instruments_engine.ask(scan, quarter(scan, 1), FORCEPS).reason
    scan = picture([3, None])
    answer = dme_engine.ask(scan, quarter(scan, 3), EXUDATES)
    assert (answer.text, answer.status) == ("yes", "answered")


def test_a_region_of_an_untrained_size_is_unsure(instruments_engine):
    scan = picture([1, 2])
    assert "regions of 17.8%" in instruments_engine.ask(scan, quarter(scan, 0, side=1), FORCEPS).reason


@pytest.mark.parametrize(("modality", "is_picture"), [(None, False), ("XC", True)])
def test_an_image_of_another_sort_than_in_training_is_unsure(instruments_model, modality, is_picture):
    engine = confident(instruments_model, pictures=Pictures(modality=modality))
    other, same = (
        engine.ask(scan, quarter(scan, 0), FORCEPS)
        for scan in (replace(picture([1, 2]), is_picture=each) for each in (is_picture, not is_picture))
    )
    assert same.status == "answered" and "another sort" in other.reason


def test_a_side_is_unsure_where_no_image_stated_its_orientation(instruments_model):
    known = open_model(instruments_model).card.questions[0]
    sided = known.model_copy(update={"text": f"is there left {RIS[0]} in this region?", "concept": None})
    scan = picture([1, 2])
    answer = confident(instruments_model, questions=(sided,)).ask(scan, quarter(scan, 0), sided.text)
    assert answer.status == "unsure" and "Left and right" in answer.reason


def test_foreign_volumes_are_declined_without_encoding_every_slice(instruments_model):
    own_limit = open_model(instruments_model).card.max_distance  # noise lies about twice as far
    engine = confident(instruments_model, pictures=Pictures(from_volumes=True), max_distance=own_limit)
    calls = []
    noise = np.random.default_rng(0).integers(256, size=(8, 64, 64, 3), dtype=np.uint8)
    answer = engine.ask(lv.Scan.from_array(noise, np.eye(4)), None, FORCEPS, lambda *done: calls.append(done))
    assert "unlike" in answer.reason and len(calls) == 5
    coronal = lv.Scan.from_array(picture([1, 2]).array, np.eye(4)[[0, 2, 1, 3]])
    assert "too thin" in engine.ask(coronal, None, FORCEPS).reason


def test_measuring_with_either_papers_model_loads_no_torch(instruments_model):
    program = (
        "import sys, numpy, locvqa_core as lv\n"
        "scan = lv.Scan.from_array(numpy.ones((1, 4, 4)), numpy.eye(4))\n"
        "print([lv.load(m).ask(scan, None, 'What is the mean?').value for m in sys.argv[1:]])\n"
        "print('torch' in sys.modules)"
    )
    command = [sys.executable, "-c", program, instruments_model, "open-questions"]
    assert subprocess.check_output(command, text=True).splitlines() == ["[1.0, 1.0]", "False"]


def test_the_grade_is_of_the_whole_image_whatever_is_drawn(dme_engine):
    for grade, place in enumerate([None, 0, 3]):
        scan = picture([place, None])
        whole, drawn = (dme_engine.ask(scan, region, GRADE.upper()) for region in (None, quarter(scan, 1)))
        assert whole.text == str(grade) and whole.probability == drawn.probability
    assert dme_engine.ask(scan, None, EXUDATES).understood_as == "Are there hard exudates in this image?"
    assert "one slice" in dme_engine.ask(picture([0, None], [3, None]), None, GRADE).reason


@pytest.mark.parametrize(
    "question",
    [
        "Is there liver in this region?",
        "Are there no hard exudates in this region?",
        "Are there soft exudates in this region?",
        "What is the diabetic retinopathy grade for this image?",
        "What is in this region?",
        "How much of this region is hard exudates?",
        GRADE + " " + "and why " * 9,
    ],
)
def test_other_words_are_declined_with_what_can_be_asked(dme_engine, question):
    scan = picture([0, None])
    answer = dme_engine.ask(scan, quarter(scan, 0), question)
    assert (answer.status, answer.text) == ("declined", None) and "hard exudates" in answer.reason


def test_other_images_are_declined_but_still_measured(dme_model, demo_path):
    engine, ct = lv.load(dme_model, "cpu"), lv.read_scan(demo_path)
    noise = lv.Scan.from_array(
        np.random.default_rng(0).integers(256, size=(1, 64, 64, 3), dtype=np.uint8), is_picture=True
    )
    assert "unlike" in engine.ask(noise, None, GRADE).reason
    assert engine.ask(ct, None, GRADE).status == "declined"
    assert engine.ask(ct, None, "What is the mean of this region?").unit == "HU"


def test_a_region_on_several_slices_is_asked_slice_by_slice(instruments_model):
    engine, stack = (
        confident(instruments_model, pictures=Pictures(from_volumes=True)),
        picture([2, 0], [1, 2], [3, 0]),
    )
    scan, calls = lv.Scan.from_array(stack.array, np.diag([1, 1, 5, 1.0])), []
    answer = engine.ask(scan, quarter(scan, 1), FORCEPS, lambda *done: calls.append(done))
    alone = engine.ask(scan, lv.Region.from_box(scan, (34, 2, 1), (60, 28, 1)), FORCEPS)
    assert (answer.text, answer.status, answer.probability) == ("yes", "unsure", alone.probability)
    assert "1 of 3" in answer.detail and answer.glimpses.maps[0].peak_zyx[0] == 1
    assert calls == [(done, 3) for done in range(4)]
    mirrored = lv.Scan.from_array(stack.array[:, :, ::-1], np.diag([-1, 1, 5, 1.0]))
    region = lv.Region.from_mask(mirrored, quarter(scan, 1).mask[:, :, ::-1])
    assert engine.ask(mirrored, region, FORCEPS).probability == pytest.approx(answer.probability)


def test_ask_batch_and_models_take_the_folder(dme, dme_model, tmp_path):
    image, model = dme / "images" / "train" / "0.png", ["--model", str(dme_model)]
    expected = lv.load(dme_model, "cpu").ask(lv.read_scan(image), None, GRADE)
    asked = locvqa(
        "ask", str(image), *model, "-q", GRADE, "--json", "--overlay", str(tmp_path / "overlay.png")
    )
    assert json.loads(asked.out)[0]["answer"] == expected.text is not None
    assert Image.open(tmp_path / "overlay.png").size == (2 * 600, 700)  # a panel for each glimpse
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "eye.png").write_bytes(image.read_bytes())
    (tmp_path / "in" / "list.csv").write_text("scan\neye.png\n")
    listed = ["--manifest", tmp_path / "in" / "list.csv"]
    assert batch(tmp_path / "in", tmp_path / "out", *model, *listed, "-q", GRADE).status == 0
    assert columns(tmp_path / "out", "answer") == [(expected.text,)]
    assert GRADE in locvqa("models", str(dme_model)).out
