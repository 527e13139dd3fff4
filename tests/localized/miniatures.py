"""Tiny sets in the published layout, and a tiny recipe. Red squares are one object and green ones another."""

import json

import numpy as np
from PIL import Image

from locvqa_core.training.budget import Budget
from locvqa_core.training.localized.config import LocalizedConfig
from locvqa_core.training.run import train

SIZE = 64
# The smallest pretrained ResNet, on pictures of 2 x 2 cells.
RESNET = {
    "name": "resnet18",
    "pixels": SIZE,
    "weights": {
        "repository": "timm/resnet18.a1_in1k",
        "revision": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        "sha256": "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    },
}
COLOURS = [(250, 30, 30), (30, 250, 30)]
QUARTERS = [(0, 0), (0, 32), (32, 0), (32, 32)]
RIS, INSEGCAT = ("bipolar forceps", "large needle driver"), ("eye retractors", "lens injector")
GRADE = "what is the diabetic macular edema grade for this image?"


def scene(random, quarters):
    """A square of each colour, in the quarter given for it; None leaves it out."""
    picture = random.integers(90, 110, (SIZE, SIZE, 3), np.uint8)
    for colour, quarter in zip(COLOURS, quarters, strict=True):
        if quarter is not None:
            top, left = QUARTERS[quarter]
            picture[top + 6 : top + 26, left + 6 : left + 26] = colour
    return picture


def write_instruments(folder, objects=RIS, images=(24, 12, 4)):
    """As RIS-VQA and INSEGCAT-VQA: region questions alone, about rectangles."""

    def questions(random):
        quarters = random.permutation(4).tolist()
        asked = [
            _region(f"is there {name} in this region?", name, quarter, answer, is_dme=False)
            for number, name in enumerate(objects)
            for quarter, answer in [(quarters[number], "yes"), (quarters[number + 1], "no")]
        ]
        return scene(random, quarters[:2]), asked

    return _write(folder, questions, images)


def write_dme(folder, images=(36, 18, 6)):
    """Grades are numbers, and even the whole image is an ellipse."""

    def questions(random):
        grade = int(random.integers(3))
        quarter = [None, 0, 3][grade]
        asked = [
            _whole(GRADE, "grade", grade),
            _whole("are there hard exudates in this image?", "whole", "yes" if grade else "no"),
            _whole("are there hard exudates in the fovea?", "macula", "yes" if grade == 2 else "no"),
        ]
        text = "are there hard exudates in this region?"
        asked += [_region(text, "region", q, "yes" if q == quarter else "no", is_dme=True) for q in (0, 3)]
        return scene(random, [quarter, None]), asked

    return _write(folder, questions, images)


def recipe(backbone, method="localized-attention", attention=None, **settings):
    sizes = {"word_size": 8, "question_size": 16, "attention_size": 16, "classifier_size": 32, "dropout": 0}
    return LocalizedConfig.model_validate(
        {
            "backbone": backbone,
            "architecture": {"method": method, "attention": attention, **sizes},
            "epochs": 2,
            "batch_size": 32,
            "learning_rate": 0.01,
            **settings,
        }
    )


def run(data, out, config, seconds=float("inf")):
    return train(data, out, config, Budget(seconds), device="cpu", cache=data.parent / "cache")


def _write(folder, questions, images):
    random = np.random.default_rng(0)
    (folder / "qa").mkdir(parents=True)
    for split, count in zip(("train", "val", "test"), images, strict=True):
        (folder / "images" / split).mkdir(parents=True)
        records = []
        for number in range(count):
            picture, asked = questions(random)
            Image.fromarray(picture).save(folder / "images" / split / f"{number}.png")
            records += [
                {"image_name": f"{number}.png", "question_id": 100 * number + n, **each}
                for n, each in enumerate(asked)
            ]
        (folder / "qa" / f"{split}_qa.json").write_text(json.dumps(records))
    return folder


def _region(question, name, quarter, answer, is_dme):
    y, x = (at + 2 for at in QUARTERS[quarter])
    place = f"the region with top left corner at ({y}, {x}) and height 27 and width 27"
    if is_dme:
        place = f"the ellipse contained in the bounding box ({y}, {x}, {y + 27}, {x + 27})"
    return {
        **_whole(question, "region", answer),
        "question_alt": question.replace("this region", place),
        "question_object": name,
        "mask_coords": [[y, x], 27, 27],
    }


def _whole(question, kind, answer):
    return {
        "question": question,
        "question_alt": question,
        "question_type": kind,
        "question_object": kind,
        "mask_coords": [[0, 0], SIZE, SIZE],
        "mask_coords_orig": None,
        "mask_size": [SIZE, SIZE],
        "mask_size_orig": None,
        "answer": answer,
    }
