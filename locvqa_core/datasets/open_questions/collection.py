"""All the sets that a folder holds."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from locvqa_core.datasets.open_questions.items import Item
from locvqa_core.datasets.open_questions.slake import read_slake
from locvqa_core.datasets.open_questions.vqa_med import read_vqa_med
from locvqa_core.datasets.open_questions.vqa_rad import read_vqa_rad
from locvqa_core.errors import InputError

DEPTH = 4  # of a set's question files below the folder


def read_items(folder: Path) -> list[Item]:
    """From one set's folder, or from a folder of sets."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the folder of VQA-Med, VQA-RAD or SLAKE.")
    files = _question_files(folder, DEPTH)
    items = [item for read in (read_slake, read_vqa_med, read_vqa_rad) for item in read(files)]
    if not items:
        holds = (
            "segmentations, not questions" if (folder / "dataset.json").is_file() else "no set of questions"
        )
        raise InputError(
            f"{folder} holds {holds}. A model of open questions needs VQA-Med 2019 or 2020, VQA-RAD or SLAKE "
            "as published, or a folder of these. See docs/open-questions.md."
        )
    return items


def by_picture(items: Iterable[Item]) -> dict[Path, list[Item]]:
    grouped = defaultdict(list)
    for item in items:
        grouped[item.picture].append(item)
    return dict(grouped)


def _question_files(folder: Path, depth: int) -> list[Path]:
    files = []
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in (".txt", ".json"):
            files.append(path)
        elif (
            depth > 1 and not path.name.lower().endswith(("imgs", "images", "image folder")) and path.is_dir()
        ):
            files += _question_files(path, depth - 1)
    return files
