"""Evaluating a finished model on a data set's held-out patients."""

import sys
from collections.abc import Iterator, Sequence

from tqdm import tqdm

from locvqa_core.datasets.cases import Case, Dataset
from locvqa_core.datasets.labelled import LabelledScan
from locvqa_core.engine.engine import Engine
from locvqa_core.errors import InputError
from locvqa_core.evaluation.controls import LocationAtlas
from locvqa_core.evaluation.phases import in_phase
from locvqa_core.evaluation.protocol import Results, run_protocol
from locvqa_core.io.failures import FileError
from locvqa_core.models.card import Card
from locvqa_core.models.folder import Model

PICTURES = 9


def evaluate_model(
    model: Model[Card], dataset: Dataset, *, on_validation: bool, phase: str | None, seed: int, device: str
) -> Results:
    """The validation patients are those that the model's own training settings would hold out."""
    card = model.card
    asked = [concept for concept in dataset.concepts if concept in card.concepts]
    if not asked:
        raise InputError(
            f"The model {card.name} knows none of these labels ({', '.join(dataset.concepts)}). "
            "Choose another model, or rename the labels with `labels` in locvqa.json."
        )
    if phase and not card.preprocessing.window_hu:
        raise InputError(f"Contrast phases are simulated on CT, which {card.name} does not know.")
    if on_validation:
        dataset = dataset.split(card.training.get("validation_share", 0.2), card.training.get("seed", 0))
    cases = dataset.validation if on_validation else dataset.test
    if not cases:
        raise InputError("The data set has no test scan with labels. Add some, or use --split validation.")
    located = (labelled for _, labelled in _readable(dataset.training, card, "Location control"))
    atlas = LocationAtlas(located, len(dataset.concepts))
    scans = (
        (patient, in_phase(labelled, dataset.concepts, phase) if phase else labelled)
        for patient, labelled in _readable(cases, card, "Evaluating")
    )
    engine = Engine([model], device)
    return run_protocol(engine, scans, dataset.concepts, asked, atlas, seed=seed, pictures=PICTURES)


def _readable(cases: Sequence[Case], card: Card, activity: str) -> Iterator[tuple[str, LabelledScan]]:
    """Training leaves out the others too, and lists them."""
    for number, case in enumerate(tqdm(cases, desc=activity, unit="scan", mininterval=1), 1):
        try:
            yield case.patient, case.read(card.preprocessing.planes)
        except FileError as error:
            tqdm.write(f"{activity}: scan {number} is left out. {error.cause}", sys.stderr)
