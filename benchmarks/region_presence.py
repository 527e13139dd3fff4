"""How often open-questions is sure, and wrong, that a box of any size holds a structure.

    python -m benchmarks.region_presence Slake1.0 [--split validation]

The set's own region questions leave out boxes that a structure only reaches into. These do not.
"""

from collections import Counter
from pathlib import Path

import numpy as np

import locvqa_core as lv
from locvqa_core.cli.evaluate import Split
from locvqa_core.cli.main import run_alone
from locvqa_core.datasets.open_questions.collection import by_picture, read_items
from locvqa_core.models.open_questions.wording import presence_question

BOXES_A_STRUCTURE = 6
SIDES = (0.04, 0.7)  # of the picture's


def main(slake: Path, split: Split = Split.TEST, model: str = "open-questions") -> None:
    engine, random, counts = lv.load(model), np.random.default_rng(0), Counter[str]()
    outlined = (i for i in read_items(slake) if i.split == str(split) and i.category == "contents of a mask")
    for path, items in by_picture(outlined).items():
        scan = lv.read_scan(path)
        masks = {item.answers[0]: item.region.mask(scan.shape_zyx[1:]) for item in items if item.region}
        for name, mask in masks.items():
            for _ in range(BOXES_A_STRUCTURE):
                box = _box_near(scan, mask, random)
                answer = engine.ask(scan, box, presence_question(name))
                is_sure = answer.status == "answered"
                is_wrong = is_sure and (answer.text == "yes") != mask[box.box[1:]].any()
                counts.update(questions=1, answered=int(is_sure), wrong=int(is_wrong))
    print("{questions:,} questions, {answered:,} answered, {wrong:,} of them wrong".format(**counts))


def _box_near(scan: lv.Scan, mask: np.ndarray, random: np.random.Generator) -> lv.Region:
    size = np.array(mask.shape)
    sides = (size * np.exp(random.uniform(*np.log(SIDES)))).astype(int)
    centre = np.argwhere(mask)[random.integers(mask.sum())]
    centre += random.normal(0, sides[0] / 2 + size[0] / 20, 2).astype(int)
    corner = np.clip(centre - sides // 2, 0, size - sides)
    return lv.Region.from_crop(scan, np.ones((1, *sides), bool), (0, *corner.tolist()))


if __name__ == "__main__":
    run_alone(main)
