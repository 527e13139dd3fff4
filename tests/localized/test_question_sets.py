import json
import shutil
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from locvqa_core.datasets.cases import Case
from locvqa_core.datasets.formats import read_dataset
from locvqa_core.datasets.question_set_drawing import Drawing
from locvqa_core.datasets.question_set_idrid import _read_grades, same_photographs
from locvqa_core.datasets.question_set_writing import write_question_set
from locvqa_core.datasets.question_sets import SPLITS, Record, draw_mask, read_question_set
from locvqa_core.errors import InputError
from locvqa_core.models.localized.card import Method
from locvqa_core.models.localized.inputs import split_words, words_for
from tests.batch.studies import locvqa
from tests.datasets.phantoms import SECRET, write_phantoms
from tests.localized.miniatures import write_instruments
from tests.open_questions.damage import damaged


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_published_sets_shapes_are_inferred(dme, instruments):
    for folder, shape in [(dme, "ellipse"), (instruments, "rectangle")]:
        assert {record.mask_shape for record in read_question_set(folder).splits["train"]} == {shape}
    grade, whole, macula, region, _ = read_question_set(dme).splits["train"][:5]
    assert grade.answer in ("0", "1", "2") and not grade.mask()[0, 0] and grade.mask()[32, 32]
    assert [each.concept for each in (grade, macula)] == [None, None]
    assert whole.concept == region.concept == "hard exudates"


def test_the_region_in_words_is_the_published_question_alt(dme, instruments):
    for record in read_question_set(dme).splits["val"] + read_question_set(instruments).splits["val"]:
        words = words_for(
            Method.REGION_IN_TEXT, record.question, record.mask(), record.mask_size, record.mask_shape
        )
        assert words == split_words(record.question_alt)


@given(st.integers(0, 40), st.integers(0, 70), st.integers(1, 20), st.integers(1, 20))
def test_a_rectangle_is_top_left_height_and_width(top, left, height, width):
    expected = np.zeros((50, 80), bool)
    expected[top : top + height, left : left + width] = True
    assert (draw_mask(((top, left), height, width), (50, 80), "rectangle") == expected).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image_name": "../train/0.png"}, "image_name"),
        ({"image_name": "gone.png"}, "names the picture 'gone.png'"),
        ({"image_name": "x" * 5000}, "names the picture"),
        ({"mask_coords": [[64, 0], 5, 5]}, "outside mask_size"),
        ({"mask_size": [100_000, 100_000]}, "mask_size"),
        ({"answer": None}, "answer"),
        ({"question": "?"}, "question"),
    ],
)
def test_a_faulty_record_is_refused_with_its_cause(instruments, tmp_path, change, cause):
    path = shutil.copytree(instruments, tmp_path / "set") / "qa" / "val_qa.json"
    path.write_text(json.dumps([json.loads(path.read_bytes())[0] | change]))
    with pytest.raises(InputError, match=cause):
        read_question_set(tmp_path / "set")


def test_a_patient_in_two_splits_is_refused_in_any_case_and_not_named(instruments, tmp_path):
    folder = shutil.copytree(instruments, tmp_path / "set") / "qa"
    for path, name in [(folder / "train_qa.json", "Doe "), (folder / "val_qa.json", "doe")]:
        path.write_text(json.dumps([each | {"patient": name} for each in json.loads(path.read_bytes())]))
    with pytest.raises(InputError, match="both train and val") as error:
        read_question_set(tmp_path / "set")
    assert "doe" not in str(error.value).replace(str(tmp_path), "").lower()


def test_a_copy_of_a_test_image_is_left_out_of_training_and_validation(instruments, tmp_path, capsys):
    images = shutil.copytree(instruments, tmp_path / "set") / "images"
    for split in ("train", "val"):
        shutil.copy(images / "test" / "0.png", images / split / "3.png")
    splits = read_question_set(tmp_path / "set").splits
    assert [len(splits[split]) for split in SPLITS] == [4 * 23, 4 * 11, 4 * 4]
    assert not any(record.image_name == "3.png" for record in splits["train"] + splits["val"])
    assert "4 train questions are left out" in capsys.readouterr().err
    shutil.copytree(images / "train", images / "val", dirs_exist_ok=True)
    shutil.copytree(images / "val", images / "test", dirs_exist_ok=True)
    shutil.copy(images.parent / "qa" / "val_qa.json", images.parent / "qa" / "test_qa.json")
    with pytest.raises(InputError, match="Every val image"):
        read_question_set(tmp_path / "set")


def test_a_set_is_the_same_in_a_folder_with_spaces_and_accents(instruments, tmp_path):
    moved = read_question_set(shutil.copytree(instruments, tmp_path / "données de Zoë"))
    assert moved.content == read_question_set(instruments).content
    assert moved.picture("val", moved.splits["val"][0]).shape == (64, 64, 3)


def test_a_question_about_this_region_keeps_its_region_whatever_its_type(instruments):
    questions = read_question_set(instruments)
    record = questions.splits["val"][0].model_copy(update={"question_type": "inside"})
    assert np.array_equal(record.region_on(questions.scan("val", record)).mask[0], record.mask())


def test_spaces_case_and_a_full_stop_make_no_other_record(instruments):
    clean = read_question_set(instruments).splits["val"][0]
    typed = {"question": clean.question.replace(" ", "\xa0 "), "question_type": " Region", "answer": "Yes."}
    assert Record.model_validate(clean.model_dump() | typed) == clean


def test_a_one_pixel_region_survives_on_a_smaller_scan(instruments):
    questions = read_question_set(instruments)
    small = {"mask_coords": ((639, 0), 1, 1), "mask_size": (640, 640)}
    record = questions.splits["val"][0].model_copy(update=small)
    assert np.argwhere(record.region_on(questions.scan("val", record)).mask).tolist() == [[0, 63, 0]]


@given(st.data())
def test_a_damaged_file_of_questions_is_read_or_refused(small_set, data):
    with damaged(small_set / "qa" / "val_qa.json", data), suppress(InputError):
        assert all(each.mask().shape == each.mask_size for each in read_question_set(small_set).splits["val"])


@pytest.fixture(scope="module")
def small_set(tmp_path_factory):
    return write_instruments(tmp_path_factory.mktemp("small") / "set", images=(1, 1, 1))


@pytest.fixture(scope="module")
def phantoms(tmp_path_factory):
    return write_phantoms(tmp_path_factory.mktemp("phantoms") / "data")


@pytest.mark.parametrize("options", [["--shape", "circle"], ["--most-questions", "60"]])
def test_drawn_questions_are_true_balanced_and_split_by_patient(phantoms, tmp_path, options):
    assert locvqa("make-questions", str(phantoms), "--out", str(tmp_path / "set"), *options).status == 0
    questions, dataset = read_question_set(tmp_path / "set"), read_dataset(phantoms)
    scans = {case.content: case.read() for case in dataset.training + dataset.test}
    for split, records in questions.splits.items():
        for record in records:
            truth = scans[record.case].mask(record.slice, dataset.concepts.index(record.question_object))
            assert (truth & record.mask()).any() == (record.answer == "yes")
        yes, no = (
            Counter((r.image_name, r.concept) for r in records if r.answer == a) for a in ("yes", "no")
        )
        assert yes == no and yes
        assert {path.name for path in (tmp_path / "set" / "images" / split).iterdir()} == {
            name for name, _ in yes
        }
    assert [len({r.patient for r in questions.splits[split]}) for split in SPLITS][1:] == [1, 2]
    assert {r.case for r in questions.splits["test"]} == {case.content for case in dataset.test}
    if "circle" in options:
        assert all(
            r.mask_shape == "ellipse" and r.mask_coords[1] == r.mask_coords[2]
            for r in questions.splits["val"]
        )
    else:
        assert [len(questions.splits[split]) for split in SPLITS] == [60, 14, 30]


def test_drawing_is_seeded_names_no_patient_and_overwrites_nothing(phantoms, tmp_path):
    for name, seed in [("a", 0), ("b", 0), ("c", 1)]:
        write_question_set(phantoms, tmp_path / name, Drawing(seed=seed))
    first = contents(tmp_path / "a")
    assert first == contents(tmp_path / "b") != contents(tmp_path / "c")
    assert not any(SECRET in str(path) or SECRET.encode() in content for path, content in first.items())
    with pytest.raises(InputError, match="not empty"):
        write_question_set(phantoms, tmp_path / "a", Drawing(seed=1))
    assert contents(tmp_path / "a") == first


def test_nothing_is_asked_about_slices_that_were_only_partly_labelled(phantoms, tmp_path, monkeypatch):
    read = Case.read

    def with_the_cyst_unknown_on_slice_1(*arguments):
        labelled = read(*arguments)
        labelled.known[1, 1] = False
        return labelled

    monkeypatch.setattr(Case, "read", with_the_cyst_unknown_on_slice_1)
    write_question_set(phantoms, tmp_path / "set", Drawing())
    asked = {(record.slice, record.concept) for record in read_question_set(tmp_path / "set").splits["train"]}
    assert (1, "cyst") not in asked and {(0, "cyst"), (1, "left kidney")} <= asked


def write_idrid(folder):
    """Eyes 0-4 are segmented for training and 5 for test. Grading has 5 in training, 0 in test, and 6-9."""

    def save(eye, path, size):
        path.parent.mkdir(parents=True, exist_ok=True)
        vessels = ndimage.gaussian_filter(np.random.default_rng(eye).normal(size=(96, 144)), 1.2)
        Image.fromarray(np.uint8(np.clip(120 + 80 * vessels, 0, 255))).convert("RGB").resize(size).save(path)

    a, b = folder / "A. Segmentation", folder / "B. Disease Grading"
    for eye in range(6):
        part = "a. Training Set" if eye < 5 else "b. Testing Set"
        save(eye, a / "1. Original Images" / part / f"IDRiD_0{eye}.jpg", (144, 96))
        masks = a / "2. All Segmentation Groundtruths" / part / "3. Hard Exudates"
        masks.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.pad(np.full((16, 16), 255, np.uint8), [(40, 40), (64, 64)])).save(
            masks / f"IDRiD_0{eye}_EX.tif"
        )
    (b / "2. Groundtruths").mkdir(parents=True)
    for letter, part, eyes in [("a", "Training", [5, 6, 7, 8]), ("b", "Testing", [0, 8, 9])]:
        rows = [f"IDRiD_00{number},3,{eye % 3},," for number, eye in enumerate(eyes)]
        table = b / "2. Groundtruths" / f"{letter}. IDRiD_Disease Grading_{part} Labels.csv"
        table.write_text("\n".join(["Image name,Retinopathy grade,Risk of macular edema ,,", *rows]))
        for number, eye in enumerate(eyes):
            save(
                eye, b / "1. Original Images" / f"{letter}. {part} Set" / f"IDRiD_00{number}.jpg", (216, 144)
            )
    return folder


def assert_no_photograph_is_in_two_splits(questions):
    paths = list(dict.fromkeys(questions.image_path(s, r) for s in SPLITS for r in questions.splits[s]))
    groups = same_photographs(paths)
    assert len(set(groups)) < len(paths)
    assert len({(group, path.parent) for group, path in zip(groups, paths, strict=True)}) == len(set(groups))


def test_idrid_gives_a_set_like_dme_vqa_in_which_each_eye_keeps_one_split(tmp_path):
    write_question_set(write_idrid(tmp_path / "IDRiD"), tmp_path / "set", Drawing())
    questions = read_question_set(tmp_path / "set")
    assert_no_photograph_is_in_two_splits(questions)
    test = questions.splits["test"]
    assert sorted(r.answer for r in test if r.question_type == "grade") == ["0", "2", "2"]  # eyes 9, 5 and 8
    assert sorted(r.answer for r in test if r.question_type == "whole") == ["no", "yes", "yes"]
    assert {r.mask_shape for r in test if r.is_about_region} == {"ellipse"}


@pytest.fixture(scope="module")
def grade_table(tmp_path_factory):
    return next(write_idrid(tmp_path_factory.mktemp("idrid")).rglob("*Testing Labels.csv"))


def grades(table, text):
    table.write_text(text, encoding="utf-8")
    return [(each.path.stem, each.grade) for each in _read_grades(table.parents[1], "test")]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_the_grade_table_is_read_as_spreadsheets_save_it(grade_table, separator):
    text = (
        "\ufeffGrades\nIMAGE NAME|Retinopathy grade|risk of macular edema\nIDRiD_001|3|2\n\nIDRiD_000|1|0.0"
    )
    assert grades(grade_table, text.replace("|", separator)) == [("IDRiD_001", "2"), ("IDRiD_000", "0")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Image name,Retinopathy grade\nIDRiD_000,1", "under the headings"),
        ("Image name,Risk of macular edema\n", "no rows"),
        ("Image name,Risk of macular edema\nIDRiD_000,3", "line 2: 'Risk of macular edema' is not"),
        ("Image name,Risk of macular edema\n../IDRiD_000,1", "line 2: 'Image name' is none"),
    ],
)
def test_a_faulty_grade_table_is_refused_with_its_cause(grade_table, text, cause):
    with pytest.raises(InputError, match=cause):
        grades(grade_table, text)


def test_the_known_copies_between_idrids_parts_are_found(shared_data):
    segmented = sorted(shared_data.glob("IDRiD/A*/1*/b*/*.jpg"))
    groups = same_photographs(segmented + sorted(shared_data.glob("IDRiD/B*/1*/a*/*.jpg")))
    assert 15 <= len(set(groups[: len(segmented)]) & set(groups[len(segmented) :])) <= 17
