"""Evaluating a finished model on a data set's held-out patients."""

from tqdm import tqdm

from locvqa_core.datasets.cases import Dataset
from locvqa_core.engine.engine import Engine
from locvqa_core.errors import InputError
from locvqa_core.evaluation.controls import LocationAtlas
from locvqa_core.evaluation.phases import in_phase
from locvqa_core.evaluation.protocol import Results, run_protocol
from locvqa_core.models.folder import Model

PICTURES = 9


def evaluate_model(
    model: Model, dataset: Dataset, *, on_validation: bool, phase: str | None, seed: int, device: str
) -> Results:
    """The validation patients are those that the model's own training settings would hold out."""
    asked = [concept for concept in dataset.concepts if concept in model.card.concepts]
    if not asked:
        raise InputError(
            f"The model {model.card.name} knows none of these labels ({', '.join(dataset.concepts)}). "
            "Choose another model, or rename the labels in dataset.json."
        )
    if on_validation:
        dataset = dataset.split(model.card.training["validation_share"], model.card.training["seed"])
    cases = dataset.validation if on_validation else dataset.test
    if not cases:
        raise InputError("No test scan has labels in labelsTs. Add some, or use --split validation.")
    engine = Engine([model], device)
    atlas = LocationAtlas((case.read().labels for case in dataset.training), len(dataset.concepts))
    scans = (
        (case.patient, in_phase(case.read(), dataset.concepts, phase) if phase else case.read())
        for case in tqdm(cases, desc="Evaluating", unit="scan")
    )
    return run_protocol(engine, scans, dataset.concepts, asked, atlas, seed=seed, pictures=PICTURES)
