"""Whether the fast path answers as plain torch in float32 does, on a model's validation patients.

python -m benchmarks.parity DATA [--model NAME] [--device cuda]

It fails if the AUC changes by more than 0.001, or if an `answered` reply becomes its opposite.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import locvqa_core as lv
from benchmarks.timing import heading, row
from locvqa_core.datasets.formats import read_dataset
from locvqa_core.datasets.region_questions import Kind, RegionQuestion, draw_questions
from locvqa_core.engine.glimpse_answerer import GlimpseAnswerer
from locvqa_core.errors import Declined
from locvqa_core.evaluation.metrics import auc
from locvqa_core.models.backends import accelerated_network, open_network, torch_network
from locvqa_core.models.card import Card
from locvqa_core.models.folder import Model, open_model
from locvqa_core.models.looking import Network

MOST_AUC_CHANGE = 0.001
REPLY = np.dtype([("probability", float), ("status", "U8"), ("is_yes", bool)])


def questions_of(data: Path, card: Card, scans: int | None) -> Iterator[tuple[RegionQuestion, str]]:
    dataset = read_dataset(data).split(
        card.training.get("validation_share", 0.2), card.training.get("seed", 0)
    )
    for seed, case in enumerate(dataset.validation[:scans]):
        for question in draw_questions(case.read(card.preprocessing.planes), seed):
            if (name := dataset.concepts[question.concept]) in card.concepts:
                yield question, f"Is there {name} in this region?"


def answerer_on(network: Network, model: Model[Card]) -> GlimpseAnswerer:
    answerer = GlimpseAnswerer(model, lambda: "cpu")
    answerer.network = network
    return answerer


def reply(answerer: GlimpseAnswerer, region: lv.Region, text: str) -> tuple[Any, ...]:
    try:
        answer = answerer.answer(region, text, answerer.understand(text), None)
    except Declined:
        return 0.5, "declined", False
    return answer.probability, answer.status.value, answer.text == "yes"


def report(name: str, truth: np.ndarray, plain: np.ndarray, fast: np.ndarray) -> bool:
    """Prints a row, and tells whether it passes."""
    areas = [auc(truth, each["probability"]) for each in (plain, fast)]
    change = (areas[1] or 0) - (areas[0] or 0)
    were_answered = plain["status"] == "answered"
    flipped = np.count_nonzero(
        were_answered & (fast["status"] != "declined") & (plain["is_yes"] != fast["is_yes"])
    )
    row(
        *(name, f"{len(truth):,}", "" if areas[0] is None else f"{areas[0]:.4f}", f"{change:+.6f}"),
        f"{np.abs(plain['probability'] - fast['probability']).max():.1e}",
        *(str(np.count_nonzero(plain["status"] != fast["status"])), str(flipped)),
    )
    return abs(change) <= MOST_AUC_CHANGE and not flipped


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="abdomen-ct")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--half", action="store_true", help="the GPU's code and precision, even on the CPU")
    parser.add_argument("--scans", type=int, help="only the first few")
    options = parser.parse_args()
    model = open_model(options.model)
    if options.half:
        network = accelerated_network(model, options.device)
        network.is_half = True
    fast_network = network if options.half else open_network(model, options.device)
    answerers = answerer_on(torch_network(model), model), answerer_on(fast_network, model)
    rows = [
        (question.kind, question.truth, *(reply(each, question.region, text) for each in answerers))
        for question, text in questions_of(options.data, model.card, options.scans)
    ]
    table = np.array(rows, [("kind", "U12"), ("truth", bool), ("plain", REPLY), ("fast", REPLY)])
    heading("Regions", "Questions", "AUC", "Its change", "Largest change of probability", "Status", "Flipped")
    groups = {"all": table} | {kind.value: table[table["kind"] == kind] for kind in Kind}
    passed = [report(name, g["truth"], g["plain"], g["fast"]) for name, g in groups.items() if len(g)]
    sys.exit(0 if all(passed) else "The fast path differs from plain torch.")


if __name__ == "__main__":
    main()
