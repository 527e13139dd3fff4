import json

import numpy as np
from PIL import Image

import locvqa_core as lv
from locvqa_core.evaluation.answers import evaluate_answers
from locvqa_core.models.folder import open_model
from locvqa_core.training.budget import Budget
from locvqa_core.training.config import Config
from locvqa_core.training.run import train
from tests.datasets.phantoms import SECRET, phantom


def write_questions(folder):
    """Pictures with a bright ball. The masks' frame is twice their size."""
    (folder / "qa").mkdir(parents=True)
    for split, seeds in [("train", range(8)), ("val", range(8, 11)), ("test", range(11, 14))]:
        (folder / "images" / split).mkdir(parents=True)
        records = []
        for seed in seeds:
            image, labels = (each[..., 0] for each in phantom(seed))
            shade = np.clip(image // 2 + 120, 0, 255).astype(np.uint8)
            Image.fromarray(np.dstack([shade, shade // 2, shade // 3])).save(
                folder / "images" / split / f"{seed}.png"
            )
            asked = {"image_name": f"{seed}.png", "mask_size": [112, 112], "mask_shape": "rectangle"}
            for top, left in np.random.default_rng(seed).integers(36, size=(16, 2)).tolist():
                answer = "yes" if (labels[top : top + 20, left : left + 20] == 1).any() else "no"
                region = {"mask_coords": [[2 * top, 2 * left], 40, 40], "answer": answer}
                records.append({**asked, **region, "question": "Are there hard exudates in this region?"})
            records.append(
                records[-1] | {"question": "What is the grade?", "question_type": "grade", "answer": 2}
            )
        (folder / "qa" / f"{split}_qa.json").write_text(json.dumps(records))
    return folder


def test_answers_alone_give_an_ordinary_model(tmp_path):
    data, out = write_questions(tmp_path / SECRET), tmp_path / "model"
    config = Config(preprocessing={"tile_pixels": 56}, tiles=96, epochs=5)
    card = train(data, out, config, Budget(), cache=tmp_path / "cache")
    assert card.figures["auc"] > 0.8 and card.preprocessing.colour
    assert "'grade' were left out" in card.limits[0] and SECRET not in card.model_dump_json()
    assert evaluate_answers(open_model(out), data, on_validation=False, device="cpu")[0] == card.figures
    scan, engine = lv.read_scan(data / "images" / "val" / "8.png"), lv.load(out)
    ball = lv.Region.from_mask(scan, phantom(8)[1][..., 0] == 1)
    assert engine.ask(scan, ball, "Any hard exudate here?").text == "yes"
    assert engine.ask(scan, None, "Any hard exudate here?").status == "declined"
