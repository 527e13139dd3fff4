"""All the sets that a folder holds."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

from locvqa_core.datasets.open_questions.items import Item
from locvqa_core.datasets.open_questions.slake import read_slake
from locvqa_core.datasets.open_questions.vqa_med import read_vqa_med
from locvqa_core.datasets.open_questions.vqa_rad import read_vqa_rad
from locvqa_core.errors import InputError

DEPTH = 4  # of a set's question files below the folder
MAX_ENTRIES = 200_000
_PICTURES = ("imgs", "images", "image folder")


def read_items(folder: Path) -> list[Item]:
    """From one set's folder, or from a folder of sets."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the folder of VQA-Med, VQA-RAD or SLAKE.")
    files = list({path.resolve(): path for path in _question_files(folder)}.values())  # once, despite links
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


def _question_files(folder: Path) -> list[Path]:
    files, folders, entries = [], [folder], 0
    for _ in range(DEPTH):
        paths = list(islice(chain.from_iterable(map(Path.iterdir, folders)), MAX_ENTRIES + 1 - entries))
        if (entries := entries + len(paths)) > MAX_ENTRIES:
            raise InputError(
                f"{folder} holds over {MAX_ENTRIES:,} files beside its images. Name the sets' own folder."
            )
        files += [path for path in paths if path.suffix.lower() in (".txt", ".json") and path.is_file()]
        folders = [path for path in paths if not path.name.lower().endswith(_PICTURES) and path.is_dir()]
    return sorted(files)
