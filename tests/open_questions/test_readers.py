import json
import os
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from locvqa_core.datasets.open_questions import collection
from locvqa_core.datasets.open_questions.collection import read_items
from locvqa_core.datasets.open_questions.glove import read_glove
from locvqa_core.datasets.open_questions.items import Mark, Split
from locvqa_core.datasets.open_questions.leaks import HeldOut
from locvqa_core.datasets.open_questions.region_questions import Labels, questions_about
from locvqa_core.errors import InputError
from locvqa_core.evaluation.open_questions.runs import score_run
from locvqa_core.models.open_questions.wording import CONTENTS, NOTHING
from tests.open_questions.damage import damaged
from tests.open_questions.sets import phantom, save, write_lines, write_rad, write_slake

TRAIN_2019 = "All_QA_Pairs_train.txt"


def facts(items):
    return [(item.split, item.picture.stem, item.answers, item.category) for item in items]


def test_vqa_med_2019_has_categories_and_several_accepted_answers(tmp_path):
    path = write_lines(tmp_path / "a", TRAIN_2019, "Train_images", ["s1|which plane?|axial\xa0view"])
    (path.parent / "QAPairsByCategory").mkdir()
    (path.parent / "QAPairsByCategory" / "C2_Plane_train.txt").write_bytes(path.read_bytes())
    write_lines(tmp_path / "b", "VQAMed2019_Test_Questions.txt", "Test_Images", ["s2|what?"])
    write_lines(
        tmp_path / "b", "VQAMed2019_Test_Questions_w_Ref_Answers.txt", "Test_Images", ["s2|organ|what?|a#B"]
    )
    assert facts(read_items(tmp_path)) == [
        ("training", "s1", ("axial view",), "plane"),
        ("test", "s2", ("a", "b"), "organ"),
    ]


def test_vqa_med_2020_finds_its_test_answers_in_a_file_of_their_own(tmp_path):
    write_lines(
        tmp_path / "v", "VQAnswering_2020_Val_QA_Pairs.txt", "VQAnswering_2020_Val_images", ["s1|what?|cyst"]
    )
    name = "VQAMed2020-Task1-VQAnswering-Test-{}.txt"
    write_lines(tmp_path / "t", name.format("Questions"), "Task1-2020-VQAnswering-Test-Images", ["s2|what?"])
    assert read_items(tmp_path)[1].answers == ()
    (tmp_path / "t" / name.format("ReferenceAnswers")).write_text("s2| Edema at L5\n")
    assert facts(read_items(tmp_path)) == [
        ("validation", "s1", ("cyst",), "abnormality"),
        ("test", "s2", ("edema at l5",), "abnormality"),
    ]
    (tmp_path / "t" / name.format("ReferenceAnswers")).write_text("s2|edema\ns2|cyst")
    with pytest.raises(InputError, match="line 2 gives an image a second answer"):
        read_items(tmp_path)


def test_lines_saved_on_windows_read_alike(tmp_path):
    path = write_lines(tmp_path, TRAIN_2019, "images", ["s1|what?|a", "s2|what?|b-c"])
    clean = read_items(tmp_path)
    path.write_bytes(b"\xef\xbb\xbfs1 | what? | a\r\n\r\ns2|what?|b\xe2\x80\x93c\r\n")
    assert read_items(tmp_path) == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"s1|what?", "line 1 is not"),
        (b"s9|what?|a", "names the picture 's9.jpg'"),
        (b"../images/s1|what?|a", "names the picture"),
        (b"..\\images\\s1|what?|a", "names the picture"),
        pytest.param(b"s" * 5000 + b"|what?|a", "names the picture", id="long name"),
        pytest.param(b"s1|what?|" + b"a" * 5000, "over 2,000 characters", id="long answer"),
        pytest.param(b"\n" * 200_001, "over 200,000 lines", id="many lines"),
        (b"s1|?|a", "needs words"),
        (b"s1|what?|\xe9", "not UTF-8"),
        (b"", "is empty"),
    ],
)
def test_a_bad_line_is_named(tmp_path, content, message):
    write_lines(tmp_path, TRAIN_2019, "images", ["s1|what?|a"]).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_items(tmp_path)


def test_vqa_rad_is_tidied_and_validated_on_pictures_of_its_own(tmp_path):
    rows = [(f"{n}.jpg", kind, "PRSE", 4) for n in range(24) for kind in ("freeform", "para", "test_para")]
    write_rad(tmp_path, rows)
    items = read_items(tmp_path)
    assert {(item.answers, item.category) for item in items} == {(("4",), "presence")}
    training, validation, test = ({item.picture for item in items if item.split is split} for split in Split)
    assert validation and not validation & training and test == validation | training


def test_slake_is_read_in_english_and_an_x_rays_mask_is_no_mask(tmp_path):
    folder = write_slake(tmp_path / "slake", {"train.json": 2})
    records = json.loads((folder / "train.json").read_text())
    records = [each | {"modality": "X-Ray"} if each["modality"] == "MRI" else each for each in records]
    (folder / "train.json").write_text(json.dumps(records))
    (folder / "imgs/xmlab1/detection.json").write_text('[{"Nodule": [10, 20, 5, 70]}]')
    items = read_items(tmp_path)
    assert all(item.question.isascii() for item in items)
    [boxed] = [item for item in items if item.region and item.picture.parent.name == "xmlab1"]
    assert (boxed.answers, boxed.region.row, boxed.region.crop.shape) == (("nodule",), 20, (44, 5))
    [liver] = [item for item in items if item.category == "contents of a mask" and item.answers == ("liver",)]
    assert np.array_equal(liver.region.mask((64, 64)), phantom(0)[1] == 70)


@pytest.mark.parametrize("name", ["C:b.jpg", "\\b.jpg", ".. /b.jpg", "b.jpg:stream"])
def test_a_name_that_would_leave_the_folder_on_windows_is_refused_everywhere(tmp_path, name):
    write_rad(tmp_path, [("b.jpg", "freeform", "POS", "x")])
    path = tmp_path / "VQA_RAD Dataset Public.json"
    path.write_text(path.read_text().replace('"b.jpg"', json.dumps(name)))
    if os.name == "posix":  # there, each is the name of a file within the folder
        save(tmp_path / "VQA_RAD Image Folder" / name, phantom(0)[0], "JPEG")
    with pytest.raises(InputError, match="names the picture"):
        read_items(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_a_link_loop_repeats_no_question(tmp_path):
    clean = facts(read_items(write_slake(tmp_path / "slake", {"train.json": 1})))
    (tmp_path / "slake" / "again").symlink_to(tmp_path)
    assert facts(read_items(tmp_path)) == clean


def test_a_folder_of_too_many_files_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(collection, "MAX_ENTRIES", 3)
    with pytest.raises(InputError, match="over 3 files"):
        read_items(write_slake(tmp_path / "slake", {"train.json": 1, "test.json": 1}))


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("imgs/xmlab0/detection.json", '[{"Liver": [1e308, 0, 1e308, 5]}]', "less than"),
        ("imgs/xmlab0/detection.json", json.dumps([{"Liver": [0, 0, 5, 5]}] * 1001), "over 1,000 boxes"),
        ("mask.txt", "70:Liver\n70:Spleen", "one line for each value"),
        ("mask.txt", "", "one line for each value"),
    ],
    ids=["huge box", "many boxes", "two names", "no names"],
)
def test_slakes_faulty_labels_are_refused(tmp_path, file, content, cause):
    (write_slake(tmp_path / "slake", {"train.json": 1}) / file).write_text(content)
    with pytest.raises(InputError, match=cause):
        read_items(tmp_path)


def test_two_values_of_one_name_are_one_structure(tmp_path):
    (write_slake(tmp_path / "slake", {"train.json": 1}) / "mask.txt").write_text("70:Lung\n230:Lung")
    [lung] = [item for item in read_items(tmp_path) if item.category == "contents of a mask"]
    assert np.array_equal(lung.region.mask((64, 64)), phantom(0)[1] > 0)


def test_a_picture_that_is_stored_turned_gets_no_misplaced_mask(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    folder = write_slake(tmp_path / "slake", {"train.json": 1})
    Image.fromarray(phantom(0)[0]).save(folder / "imgs/xmlab0/source.jpg", exif=exif)
    with pytest.raises(InputError, match="stored turned"):
        read_items(tmp_path)


@pytest.fixture(scope="module")
def every_format(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats") / "données de Zoë"
    slake = write_slake(folder / "slake", {"train.json": 1})
    (slake / "imgs/xmlab0/detection.json").write_text('[{"Nodule": [10, 20, 5, 7]}]')
    write_rad(folder / "rad", [("é b.jpg", "freeform", "POS", "x")])
    write_lines(folder / "med", TRAIN_2019, "images", ["é 1|what?|a", "s2|which?|b#c"])
    (folder / "run.txt").write_text("é 1|a\ns2|c", encoding="utf-8")
    (folder / "glove.txt").write_text("a 1 2\nb 3 4")
    return folder


def read_every_format(folder):
    return (
        {item.source for item in read_items(folder)},
        score_run(folder / "run.txt", folder / "med" / TRAIN_2019)["accuracy"],
        sorted(read_glove(folder / "glove.txt", ["a", "b"], 2)),
    )


def test_paths_with_spaces_and_accents_are_read(every_format):
    sources = {"SLAKE", "SLAKE regions", "VQA-RAD", "VQA-Med 2019"}
    assert read_every_format(every_format) == (sources, 1, ["a", "b"])


@settings(max_examples=150)
@given(st.data())
def test_a_damaged_file_is_read_or_refused(every_format, data):
    path = data.draw(st.sampled_from(sorted(every_format.rglob("*.*"))))
    with damaged(path, data), suppress(InputError):
        assert read_every_format(every_format)[0]


@given(st.integers(0, 1000))
def test_region_answers_agree_with_the_masks(seed):
    masks = {"liver": phantom(seed)[1] == 70, "liver cancer": phantom(seed)[1] == 230}
    labels = Labels((64, 64), {name: Mark(mask, 0, 0) for name, mask in masks.items()}, [])
    for question, answer, _, mark in questions_about(labels, np.random.default_rng(seed)):
        shares = {name: mask[mark.mask((64, 64))].mean() for name, mask in masks.items()}
        if question == CONTENTS:
            assert not any(shares.values()) if answer == NOTHING else shares[answer] >= 0.7
        else:
            name = question.removeprefix("Is there ").removesuffix(" in this region?")
            assert (shares[name] > 0) == (answer == "yes")
            assert not (name == "liver" and answer == "no" and shares["liver cancer"])


def test_a_resized_copy_of_another_sets_test_picture_is_held_out(tmp_path):
    write_rad(tmp_path / "rad", [("b.jpg", "freeform", "POS", "x"), ("b.jpg", "test_para", "POS", "y")])
    write_lines(tmp_path / "med", TRAIN_2019, "images", ["copy|what?|a", "other|what?|b"])
    with Image.open(tmp_path / "rad/VQA_RAD Image Folder/b.jpg") as picture:
        picture.resize((150, 150), Image.Resampling.LANCZOS).save(
            tmp_path / "med/images/copy.jpg", quality=85
        )
    items = read_items(tmp_path)
    held_out = HeldOut(items)
    held = {item.picture.stem: held_out.holds(item) for item in items if item.split is Split.TRAINING}
    assert held == {"copy": True, "other": False, "b": False}


def test_a_segmentation_folder_gets_a_clear_error(tmp_path):
    (tmp_path / "dataset.json").write_text("{}")
    with pytest.raises(InputError, match="segmentations, not questions"):
        read_items(tmp_path)


def test_glove_gives_the_wanted_words_only(tmp_path):
    path = tmp_path / "glove.txt"
    path.write_text("the 1 2\nat name@domain.com 0 0\nat 3 4e-1\nliver -5 6\nlung 7 8\n")
    vectors = read_glove(path, ["at", "liver", "unknown"], 2)
    assert {word: each.tolist() for word, each in vectors.items()} == {
        "at": [3, pytest.approx(0.4)],
        "liver": [-5, 6],
    }
    with pytest.raises(InputError, match="line 1 is not a word and 300 numbers"):
        read_glove(path, ["liver"], 300)
    for content, cause in [("liver 1e9 0", "2 numbers"), ("0" * 200_000, "too long")]:
        path.write_text(content)
        with pytest.raises(InputError, match=cause):
            read_glove(path, ["liver"], 2)


def test_the_published_sets_are_read_whole(shared_data):
    items = [
        item for name in ("Slake1.0", "VQA-Med-2019", "VQA-RAD") for item in read_items(shared_data / name)
    ]
    counts = Counter(item.source for item in items if not item.region)
    assert counts == {"SLAKE": 7033, "VQA-Med 2019": 15292, "VQA-RAD": 2248}
    assert not any(item.category == "other" for item in items if item.source == "VQA-Med 2019")
