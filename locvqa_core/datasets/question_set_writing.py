"""Writing a question set from a segmentation set."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

import numpy as np
from filelock import FileLock
from PIL import Image
from pydantic import TypeAdapter
from tqdm import tqdm

from locvqa_core.datasets.cases import Dataset
from locvqa_core.datasets.formats import read_dataset
from locvqa_core.datasets.question_set_drawing import Asked, Drawing, ask_about
from locvqa_core.datasets.question_set_idrid import find_grading, graded_questions
from locvqa_core.datasets.question_sets import (
    ABOUT,
    SPLITS,
    About,
    QuestionSet,
    Record,
    Split,
    read_question_set,
)
from locvqa_core.errors import InputError
from locvqa_core.files import digest, replacing, sha256_of
from locvqa_core.models.card import Source
from locvqa_core.models.localized.card import Pictures
from locvqa_core.transforms.axial import PLANES, AxialView

SHARES: Mapping[Split, float] = {"train": 1, "val": 0.25, "test": 0.5}
SOFT_TISSUE_HU = (-125.0, 275.0)
RECIPE = 1  # raise it when the code draws other questions from the same labels


def write_question_set(data: Path, out: Path, drawing: Drawing) -> None:
    """`out` must be new or empty. It appears whole or not at all."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not empty. Choose another --out.")
    if out.resolve() == Path.cwd().resolve():
        raise InputError("--out cannot be the current folder, which would be replaced. Name a new one.")
    dataset, grading = read_dataset(data), find_grading(data)
    dataset = dataset.split(drawing.validation_share, drawing.seed)
    if drawing.window is None and dataset.modality == "CT":
        drawing = replace(drawing, window=SOFT_TISSUE_HU)
    drawing = replace(drawing, shape=drawing.shape or ("ellipse" if grading else "rectangle"))
    cases = dict(zip(SPLITS, (dataset.training, dataset.validation, dataset.test), strict=True))
    # Numbered in an order that says nothing of the names, which may identify people.
    patients = sorted({case.patient for each in cases.values() for case in each}, key=digest)
    neutral = {patient: f"p{number:04}" for number, patient in enumerate(patients, 1)}
    graded = graded_questions(grading, cases, neutral, drawing) if grading else {}
    about = _about(dataset, drawing)
    with replacing(out.resolve()) as scratch:
        numbers = count(1)
        for split in SPLITS:
            scans = tqdm(cases[split], desc=f"Drawing {split} questions", unit="scan")
            drawn = (ask_about(case, neutral[case.patient], drawing, about.pictures.plane) for case in scans)
            asked = chain(chain.from_iterable(drawn), graded.get(split, ()))
            _write_split(scratch, split, asked, drawing, numbers)
        (scratch / ABOUT).write_text(about.model_dump_json(indent=1), encoding="utf-8")
        if out.exists():
            out.resolve().rmdir()


def _write_split(
    out: Path, split: Split, images: Iterable[Asked], drawing: Drawing, numbers: Iterator[int]
) -> None:
    folder = out / "images" / split
    folder.mkdir(parents=True)
    groups = []
    for asked in images:
        Image.fromarray(asked.picture).save(folder / asked.groups[0][0].image_name, compress_level=1)
        groups.append(asked.groups)
    most = drawing.most_questions and round(drawing.most_questions * SHARES[split])
    records = [
        r.model_copy(update={"question_id": next(numbers)}) for r in _thinned(groups, most, drawing.seed)
    ]
    if not records and split != "test":
        raise InputError(f"The labels give no {split} question. Check that they are not empty.")
    used = {record.image_name for record in records}
    for path in folder.iterdir():
        if path.name not in used:
            path.unlink()
    (out / "qa").mkdir(exist_ok=True)
    (out / "qa" / f"{split}_qa.json").write_bytes(
        TypeAdapter(list[Record]).dump_json(records, exclude_none=True)
    )


def _thinned(images: list[list[tuple[Record, ...]]], most: int | None, seed: int) -> list[Record]:
    """Drops whole groups, so that the balance holds. Images and their questions thin out alike."""
    total = sum(len(group) for groups in images for group in groups)
    random = np.random.default_rng(seed)
    if most is not None and total > most:
        order = random.permutation(len(images))
        sizes = np.cumsum([sum(map(len, images[index])) for index in order])
        images = [images[i] for i in np.sort(order[: np.searchsorted(sizes, np.sqrt(most * total)) + 1])]
    groups = [group for groups in images for group in groups]
    order = random.permutation(len(groups))
    fits = np.cumsum([len(groups[index]) for index in order]) <= (total if most is None else most)
    return [record for index in np.sort(order[fits]) for record in groups[index]]


def _about(dataset: Dataset, drawing: Drawing) -> About:
    scan = dataset.training[0].read().scan
    return About(
        name=dataset.name,
        data=Source(credit=dataset.credit or "not stated", licence=dataset.licence or "not stated"),
        pictures=Pictures(
            modality=None if scan.is_picture else dataset.modality,
            window=drawing.window,
            from_volumes=scan.affine is not None,
            plane=AxialView.of(scan, PLANES).plane,
        ),
    )


def source_content(data: Path) -> str:
    """Names all of a segmentation set that decides its questions."""
    dataset, grading = read_dataset(data), find_grading(data)
    splits = (dataset.training, dataset.validation, dataset.test)
    cases = [[(case.patient, case.content) for case in each] for each in splits]
    graded = sorted(sha256_of(path) for path in grading.rglob("*") if path.is_file()) if grading else []
    return digest(RECIPE, cases, dataset.concepts, dataset.name, dataset.credit, dataset.licence, graded)


def cached_question_set(data: Path, drawing: Drawing, cache: Path) -> QuestionSet:
    folder = cache / "questions" / digest(source_content(data), drawing)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            write_question_set(data, folder, drawing)
    return read_question_set(folder)
