"""A network's best answer to every question of a split, and its scores by category."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from locvqa_core.datasets.image_features import read_features
from locvqa_core.datasets.open_questions import vqa_rad
from locvqa_core.datasets.open_questions.items import Item, Split
from locvqa_core.evaluation.open_questions.scores import accuracy, bleu
from locvqa_core.evaluation.open_questions.seeing import Cached
from locvqa_core.models.open_questions.batch import Asked
from locvqa_core.models.open_questions.network import OpenNetwork
from locvqa_core.models.open_questions.wording import question_key

BATCH_QUESTIONS = 96
CONTROLLED = "contents of a mask"
Scores = dict[str, dict[str, dict[str, Any]]]  # by set, then category


@dataclass(frozen=True)
class Outcome:
    """`is_control` marks a question about a region that was asked with the region withheld."""

    item: Item
    text: str
    score: float
    distance: float
    fit: float | None
    is_control: bool

    @property
    def is_right(self) -> bool:
        return bool(accuracy(self.text, self.item.answers))


def outcomes_of(network: OpenNetwork, pictures: Iterable[Cached]) -> Iterator[Outcome]:
    """Nothing is declined here: the published figures are over all questions."""
    waiting: list[tuple[Item, Asked, float, float | None]] = []

    def predicted() -> Iterator[Outcome]:
        predictions = network.predict([asked for _, asked, _, _ in waiting]) if waiting else []
        for (item, asked, distance, fit), said in zip(waiting, predictions, strict=True):
            yield Outcome(item, said.text, said.score, distance, fit, bool(item.region and not asked.focus))
        waiting.clear()

    for picture in pictures:
        look = network.look(read_features(picture.features))
        for item, focus in picture.questions():
            fit = look.fits.get(question_key(item.question))
            for each in [focus, None] if item.category == CONTROLLED else [focus]:
                waiting.append((item, Asked(look.sight, item.question, each), look.distance, fit))
        if len(waiting) >= BATCH_QUESTIONS:
            yield from predicted()
    yield from predicted()


def score(outcomes: Iterable[Outcome], items: Sequence[Item]) -> Scores:
    """`items` are of every split, and tell which of VQA-RAD's test pictures training had."""
    trained: set[Path] = {item.picture for item in items if item.split is Split.TRAINING}
    groups: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
    for outcome in outcomes:
        item = outcome.item
        rows = [f"{item.category}, mask withheld"] if outcome.is_control else ["all", item.category]
        if item.source == vqa_rad.NAME and item.split is Split.TEST and item.picture not in trained:
            rows.append("all, of unseen pictures")
        for row in rows:
            groups[item.source][row].append(outcome)
    return {
        source: {
            row: _scores(rows[row]) for row in sorted(rows, key=lambda row: (not row.startswith("all"), row))
        }
        for source, rows in sorted(groups.items())
    }


def _scores(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    return {
        "questions": len(outcomes),
        "accuracy": round(fmean(outcome.is_right for outcome in outcomes), 4),
        "bleu": round(fmean(bleu(outcome.text, outcome.item.answers) for outcome in outcomes), 4),
    }
