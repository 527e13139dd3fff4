"""Small sets in the published layouts. Their questions and answers are model-written."""

import json

import numpy as np
from PIL import Image

SIDE = 64
MODALITY = "What modality is used to take this image?"
DISEASE = "What diseases are included in the picture?"
LUNG_COLOUR = "What color is the lung in the picture?"
SLAKE_FILES = {"train.json": 48, "validate.json": 40, "test.json": 6}


def phantom(seed):
    """A picture and its mask. Even seeds are a smooth "CT", odd ones a striped "MRI"."""
    random, (y, x) = np.random.default_rng(seed), np.mgrid[:SIDE, :SIDE]
    body = np.hypot(y - 32, x - 32) < random.uniform(27, 31)
    grey = body * (70 + 80 * (y // 4 % 2) if seed % 2 else 120) + body * random.normal(0, 6, body.shape)
    mask = np.zeros(body.shape, np.uint8)
    for column, (value, shade) in zip(random.permutation([19, 45]), [(70, 240), (230, 25)], strict=True):
        organ = np.hypot(y - random.uniform(22, 42), x - column) < random.uniform(7, 10)
        grey[organ], mask[organ] = shade, value
    return grey.clip(0, 255).astype(np.uint8), mask


def save(path, pixels, kind=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, kind, quality=95)


def write_slake(folder, counts=SLAKE_FILES):
    seeds = iter(range(1000))
    folder.mkdir(parents=True)
    (folder / "mask.txt").write_text("70:Liver\n230:Spleen")
    for name, count in counts.items():
        records = [record for _ in range(count) for record in _slake_picture(folder / "imgs", next(seeds))]
        (folder / name).write_text(json.dumps(records))
    return folder


def _slake_picture(folder, seed):
    grey, mask = phantom(seed)
    save(folder / f"xmlab{seed}" / "source.jpg", grey)
    save(folder / f"xmlab{seed}" / "mask.png", np.dstack([mask] * 3))
    (folder / f"xmlab{seed}" / "detection.json").write_text("[]")
    modality = "MRI" if seed % 2 else "CT"
    asked = [
        (MODALITY, modality, "Modality", "en"),
        ("Is this a CT?", "No" if seed % 2 else "Yes", "Modality", "en"),
        (
            DISEASE,
            ["Liver Cancer", "Nodule", "Mass"][np.random.default_rng(seed).integers(3)],
            "Abnormality",
            "en",
        ),
        ("Where is the liver?", "Left" if (mask[:, :32] == 70).any() else "Right", "Position", "en"),
        *[(LUNG_COLOUR, "Black", "Color", "en")] * (modality == "CT"),
        *[("Is the spleen not here?", "No", "Organ", "en")] * (seed == 0),
        ("\u8fd9\u662f\u4ec0\u4e48?", "CT", "Modality", "zh"),
    ]
    shared = {"img_name": f"xmlab{seed}/source.jpg", "modality": modality}
    return [
        shared | dict(zip(("question", "answer", "content_type", "q_lang"), row, strict=True))
        for row in asked
    ]


def write_lines(folder, name, images, lines, first_seed=500):
    """One file of VQA-Med, and a picture in the folder `images` for each image that it names."""
    for seed, image in enumerate(dict.fromkeys(line.split("|")[0] for line in lines), first_seed):
        save(folder / images / f"{image}.jpg", phantom(seed)[0])
    (folder / name).write_text("\n".join(lines), encoding="utf-8")
    return folder / name


def write_rad(folder, rows, first_seed=700):
    """`rows` are (image, phrase type, question type, answer)."""
    for seed, image in enumerate(dict.fromkeys(row[0] for row in rows), first_seed):
        save(folder / "VQA_RAD Image Folder" / image, phantom(seed)[0])
    fields = ("image_name", "phrase_type", "question_type", "answer")
    records = [{"question": "How many?", **dict(zip(fields, row, strict=True))} for row in rows]
    (folder / "VQA_RAD Dataset Public.json").write_text(json.dumps(records))
