"""`locvqa evaluate` for a model of open questions, and its answers for a challenge's run file."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from locvqa_core.datasets.open_questions.collection import by_picture, read_items
from locvqa_core.datasets.open_questions.items import Item, Split
from locvqa_core.datasets.question_set_pictures import read_picture_scan
from locvqa_core.engine.answer import Status
from locvqa_core.engine.engine import Engine
from locvqa_core.errors import InputError
from locvqa_core.evaluation.open_questions.figures import Outcome, outcomes_of, score
from locvqa_core.evaluation.open_questions.scores import accuracy
from locvqa_core.evaluation.open_questions.seeing import PictureCache
from locvqa_core.evaluation.tables import Table, percent
from locvqa_core.files import private_cache
from locvqa_core.imaging.region import Region
from locvqa_core.models.device import choose_device, training_dtype
from locvqa_core.models.folder import Model
from locvqa_core.models.open_questions.card import OpenCard
from locvqa_core.models.open_questions.network import OpenNetwork


def evaluate_open(
    model: Model[OpenCard], data: Path, *, on_validation: bool, device: str
) -> tuple[dict[str, Any], list[Table]]:
    """The official scores of its best answers, then how the engine marks the same questions."""
    split, everything = Split.VALIDATION if on_validation else Split.TEST, read_items(data)
    items = [item for item in everything if item.split is split and item.answers]
    if not items:
        raise InputError(
            f"{data} has no {split} questions with answers. Choose another --split, or add them."
        )
    figures = {
        "split": str(split),
        "sets": score(best_answers(model, items, device), everything),
        "statuses": _statuses(Engine([model], device), items),
    }
    return figures, list(_tables(model.card.name, figures))


def best_answers(model: Model[OpenCard], items: Sequence[Item], device: str) -> Iterator[Outcome]:
    """Grouped by picture. Features are shared with training, through its cache."""
    chosen = choose_device(device)
    dtype = training_dtype(chosen)
    cache = PictureCache(private_cache(), model.card.design, chosen.name, dtype)
    pictures = tqdm(by_picture(items).values(), desc="Scoring", unit="picture", mininterval=1)
    return outcomes_of(
        OpenNetwork.load(model.card, model.weights, chosen.name, dtype), map(cache.ensure, pictures)
    )


def _statuses(engine: Engine, items: Sequence[Item]) -> dict[str, dict[str, int]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for path, asked in tqdm(by_picture(items).items(), desc="Asking", unit="picture", mininterval=1):
        scan = read_picture_scan(path)
        for item in asked:
            region = Region.from_mask(scan, item.region.mask(scan.shape_zyx[1:])) if item.region else None
            answer = engine.ask(scan, region, item.question)
            counts[item.source][answer.status] += 1
            if answer.status is Status.ANSWERED:
                counts[item.source]["answered_right"] += int(accuracy(answer.text or "", item.answers))
        engine.forget()
    names = (*map(str, Status), "answered_right")
    return {source: {name: counts[source][name] for name in names} for source in sorted(counts)}


def _tables(name: str, figures: dict[str, Any]) -> Iterator[Table]:
    for source, rows in figures["sets"].items():
        yield Table(
            f"{name} on {source}, {figures['split']} split",
            ["Category", "Questions", "Accuracy", "BLEU"],
            [
                [key, f"{r['questions']:,}", percent(r["accuracy"]), f"{r['bleu']:.3f}"]
                for key, r in rows.items()
            ],
        )
    yield Table(
        "Status",
        ["Set", "Answered", "Right when answered", "Unsure", "Declined"],
        [_status_row(source, **counts) for source, counts in figures["statuses"].items()],
    )


def _status_row(source: str, answered: int, unsure: int, declined: int, answered_right: int) -> list[str]:
    right = f"{answered_right:,} ({percent(answered_right / answered)})" if answered else "-"
    return [source, f"{answered:,}", right, f"{unsure:,}", f"{declined:,}"]
