"""Training the default kind of model on segmentations: inspect, plan, learn, calibrate, report."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from locvqa_core.datasets.cases import Dataset
from locvqa_core.datasets.formats import read_dataset
from locvqa_core.datasets.region_questions import pairs_for
from locvqa_core.datasets.survey import ScanFacts
from locvqa_core.datasets.tiles import LabelledTiles, RedrawnTiles
from locvqa_core.engine.engine import Engine
from locvqa_core.evaluation.controls import LocationAtlas
from locvqa_core.evaluation.evaluate import PICTURES
from locvqa_core.evaluation.html import evaluation_page
from locvqa_core.evaluation.metrics import Figures, summarise
from locvqa_core.evaluation.protocol import run_protocol
from locvqa_core.models.backends import open_network
from locvqa_core.models.card import Card, Source
from locvqa_core.models.folder import Model
from locvqa_core.training.budget import INSPECTING_SHARE, read_within
from locvqa_core.training.calibrate import calibrate
from locvqa_core.training.config import Config
from locvqa_core.training.continuing import check_same_kind, open_base, with_earlier_heads
from locvqa_core.training.inspection import Inspection, inspect
from locvqa_core.training.learning import Learner, check_names, kept_plan
from locvqa_core.training.planning import make_plan
from locvqa_core.training.private_report import PAGE, report_folder, write_page
from locvqa_core.training.teachers import check_teacher, open_teacher
from locvqa_core.training.workspace import Workspace

OVERLAP_SHARE = 0.1  # of a scan's smallest structure; less is taken for untidy borders


class LabelsJob:
    def __init__(self, data: Path, config: Config) -> None:
        self.base, self.config = open_base(config)
        self.teachers = [open_teacher(each) for each in config.teachers]
        self.dataset = dataset = read_dataset(data)
        inherited = self.base.card.concepts if self.base else ()
        check_names(tuple(dict.fromkeys(inherited + dataset.concepts)))
        cases = [[(case.content, case.patient) for case in each] for each in (dataset.training, dataset.test)]
        about = dataset.name, dataset.description, dataset.modality, dataset.credit, dataset.licence
        taught = (each.card.weights_sha256 for each in self.teachers)
        self.content = cases, about, self.base and self.base.card.weights_sha256, *taught

    def train(self, workspace: Workspace) -> Model:
        config, budget = self.config, workspace.budget
        places = workspace.cache / "surveys", report_folder(workspace.out)
        found = inspect(
            self.dataset, config.validation_share, config.seed, *places, budget.after(INSPECTING_SHARE)
        )
        dataset = found.dataset
        plan = make_plan(found.facts_of(dataset.training), dataset.concepts, dataset.modality, config)
        if self.base:
            check_same_kind(self.base.card, plan, found.facts_of(dataset.training))
        plan = kept_plan(plan, workspace)
        for teacher in self.teachers:
            check_teacher(teacher.card, dataset.concepts, plan.preprocessing, _split_facts(dataset, config))
        learner = Learner(dataset.concepts, plan, config, workspace, self.base, self.teachers)
        checked = found.facts_of(dataset.validation + (dataset.test or dataset.validation))
        slice_seconds = learner.slice_seconds(_questions_per_slice(checked))
        weights, facts = learner.learn(
            dataset.training,
            lambda shards: _tiles(list(shards), learner),
            slice_seconds * sum(scan.shape[0] for scan in checked),
        )
        card = _card(learner, found, facts)
        planes = card.preprocessing.planes
        scans = read_within(dataset.validation, planes, budget.after(0.5), slice_seconds, "Calibrating")
        network = open_network(Model(card, weights), workspace.device.name)
        card = calibrate(card, network, (labelled for _, labelled in scans))
        model = Model(_trusting_whole_scans(card) if config.normal_anatomy else card, weights)
        model = with_earlier_heads(model, self.base) if self.base else model
        figures = _report(model, dataset, workspace, slice_seconds)
        return Model(model.card.model_copy(update={"figures": figures}), model.weights)


def _tiles(shards: list[Path], learner: Learner) -> LabelledTiles:
    plan = learner.plan
    if learner.config.backbone:
        return LabelledTiles(shards, plan.shard_tiles, plan.preprocessing.detail)
    return RedrawnTiles(shards, plan.shard_tiles, has_context=plan.preprocessing.context_mm > 0)


def _questions_per_slice(scans: Sequence[ScanFacts]) -> float:
    questions = sum(5 * pairs_for(scan.shape[0]) * label.slices for scan in scans for label in scan.labels)
    return questions / sum(scan.shape[0] for scan in scans)


def _split_facts(dataset: Dataset, config: Config) -> dict[str, object]:
    return {
        "seed": config.seed,
        "patients": len({case.patient for case in dataset.training}),
        "validation_patients": len({case.patient for case in dataset.validation}),
        "validation_share": config.validation_share,
    }


def _card(learner: Learner, found: Inspection, facts: dict[str, object]) -> Card:
    dataset, config = found.dataset, learner.config
    training = found.facts_of(dataset.training)
    card = learner.card(
        dataset.name,
        dataset.description,
        Source(credit=dataset.credit or "not stated", licence=dataset.licence or "not stated"),
        facts | _split_facts(dataset, config),
    )
    seen = training + found.facts_of(dataset.validation)
    never_absent = [name for at, name in enumerate(dataset.concepts) if not any(s.lacks(at) for s in seen)]
    return card.model_copy(
        update={
            "always_present": tuple(never_absent),
            "overlapping": bool(np.mean([scan.overlap_share > OVERLAP_SHARE for scan in training]) > 0.1),
        }
    )


def _trusting_whole_scans(card: Card) -> Card:
    """Nearly everyone has a liver, so for normal anatomy the slices without it must do as negatives."""
    calibration = card.calibration.model_copy(update={"whole_scan_limits": {}})
    return card.model_copy(update={"always_present": (), "calibration": calibration})


def _report(model: Model[Card], dataset: Dataset, workspace: Workspace, slice_seconds: float) -> Figures:
    """On the test patients. Without any, on those that calibration saw, which flatters the model."""
    budget, planes, concepts = workspace.budget, model.card.preprocessing.planes, dataset.concepts
    known = dataset.training + (dataset.validation if dataset.test else ())
    located = read_within(known, planes, budget.after(0.15), 1e-9, "Location control")
    atlas = LocationAtlas((labelled for _, labelled in located), len(concepts))
    scans = read_within(
        dataset.test or dataset.validation, planes, budget.after(0.8), slice_seconds, "Evaluating"
    )
    results = run_protocol(
        Engine([model], workspace.device.name), scans, concepts, concepts, atlas, pictures=PICTURES
    )
    figures = {"split": "test" if dataset.test else "validation", **summarise(results)}
    folder = report_folder(workspace.out)
    write_page(folder, evaluation_page(model.card.name, results, figures))
    print(f"The report shows patients, so it is outside the model: {folder / PAGE}", flush=True)
    return figures
