"""ImageCLEF's VQA-Med 2019 and 2020: `image|question|answer` lines beside a folder of pictures."""

import re
from collections.abc import Iterator
from pathlib import Path

from locvqa_core.datasets.open_questions.items import Item, Split, checked_answers, checked_question, tidy
from locvqa_core.datasets.question_set_pictures import picture_in
from locvqa_core.errors import InputError
from locvqa_core.models.documents import read_limited

Row = tuple[str, list[str]]  # where it stands, and its fields

# The file that stands for each split, matched against names in lower case.
_FILES = {
    "VQA-Med 2019": {
        Split.TRAINING: r"all_qa_pairs_train\.txt",
        Split.VALIDATION: r"all_qa_pairs_val\.txt",
        Split.TEST: r"vqamed2019_test_questions(_w_ref_answers)?\.txt",
    },
    "VQA-Med 2020": {
        Split.TRAINING: r"vqanswering_2020_train_qa_pairs\.txt",
        Split.VALIDATION: r"vqanswering_2020_val_qa_pairs\.txt",
        Split.TEST: r"(?=.*2020).*vqanswering.*test.questions\.txt",
    },
}
MAX_LINES = 200_000
_CATEGORIES = ("modality", "plane", "organ", "abnormality")


def read_vqa_med(files: list[Path]) -> Iterator[Item]:
    """Every split of either year that is among `files`."""
    for source, patterns in _FILES.items():
        for split, pattern in patterns.items():
            found = [path for path in files if re.fullmatch(pattern, path.name.lower())]
            if len({path.parent for path in found}) > 1:
                raise InputError(f"{source}'s {split} split is there twice, as in {found[0]}. Keep one copy.")
            if found:  # of 2019's two test files, the longer name has the answers
                yield from _read_split(source, split, max(found, key=lambda path: len(path.name)))


def read_rows(path: Path, widths: tuple[int, ...], layout: str) -> list[Row]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    try:
        lines = read_limited(path).decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(lines) > MAX_LINES:
        raise InputError(f"{path} has over {MAX_LINES:,} lines. Check that it is the right file.")
    rows = [
        (f"{path}, line {number}", [part.strip() for part in line.split("|")])
        for number, line in enumerate(lines, 1)
        if line.strip("|").strip()
    ]
    for where, fields in rows:
        if len(fields) not in widths or len(fields) != len(rows[0][1]) or not all(fields):
            raise InputError(f"{where} is not '{layout}'. Correct or remove the line.")
    if not rows:
        raise InputError(f"{path} is empty. It needs lines of '{layout}'.")
    return rows


def accepted_answers(text: str, where: str) -> tuple[str, ...]:
    return checked_answers(text.split("#"), where)


def _read_split(source: str, split: Split, path: Path) -> Iterator[Item]:
    if "qa_pairs" in path.name.lower():
        rows = read_rows(path, (3,), "image|question|answer")
    elif "ref_answers" in path.name.lower():
        rows = read_rows(path, (4,), "image|category|question|answer")
    else:
        rows = _with_references(read_rows(path, (2,), "image|question"), path.parent)
    folder, categories = _picture_folder(path), _categories(path.parent)
    for where, (image, *fields) in rows:
        stated = tidy(fields.pop(0)) if len(fields) == 3 else None
        question = checked_question(fields[0], where)
        usual = "abnormality" if source.endswith("2020") else "other"
        yield Item(
            source,
            split,
            picture_in(folder, f"{image}.jpg", where),
            question,
            accepted_answers(fields[1], where) if fields[1:] else (),
            stated or categories.get((image, tidy(question)), usual),
        )


def _with_references(rows: list[Row], folder: Path) -> list[Row]:
    """2020 publishes its test answers in a file of their own."""
    path = next(
        (each for each in folder.iterdir() if each.name.lower().endswith("referenceanswers.txt")), None
    )
    if path is None:
        return rows
    answers: dict[str, str] = {}
    for where, (image, answer) in read_rows(path, (2,), "image|answer"):
        if answers.setdefault(image, answer) != answer:
            raise InputError(f"{where} gives an image a second answer. Join accepted answers with '#'.")
    if missing := next((where for where, (image, _) in rows if image not in answers), None):
        raise InputError(f"{missing} has no answer in {path}. Add it, or remove the question.")
    return [(where, [image, question, answers[image]]) for where, (image, question) in rows]


def _picture_folder(path: Path) -> Path:
    folders = [
        each for each in path.parent.iterdir() if each.is_dir() and each.name.lower().endswith("images")
    ]
    if len(folders) != 1:
        raise InputError(f"{path} needs one folder of images beside it, not {len(folders)}. Unpack it there.")
    return folders[0]


def _categories(folder: Path) -> dict[tuple[str, str], str]:
    return {
        (image, tidy(question)): category
        for number, category in enumerate(_CATEGORIES, 1)
        for path in folder.glob(f"QAPairsByCategory/C{number}_*.txt")
        for _, (image, question, _) in read_rows(path, (3,), "image|question|answer")
    }
