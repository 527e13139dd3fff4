"""The paper's experiment: five methods on the same questions, beside the controls and the default model."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from matplotlib.figure import Figure

from locvqa_core.datasets.formats import read_dataset
from locvqa_core.datasets.question_set_drawing import Drawing
from locvqa_core.datasets.question_set_writing import source_content, write_question_set
from locvqa_core.datasets.question_sets import QuestionSet, is_question_set, read_question_set
from locvqa_core.errors import InputError
from locvqa_core.evaluation.localized import controls
from locvqa_core.evaluation.localized.default_model import default_model, scans_of
from locvqa_core.evaluation.localized.examples import resnet_features
from locvqa_core.evaluation.localized.plots import curves_figure, examples_figure
from locvqa_core.evaluation.localized.scoring import Predictor, held_out_split, model_predictor, score_split
from locvqa_core.evaluation.localized.tables import comparison_tables
from locvqa_core.evaluation.metrics import Figures
from locvqa_core.files import digest, replacing, sole_writer
from locvqa_core.models.card import Card
from locvqa_core.models.device import choose_device, training_dtype
from locvqa_core.models.folder import Model, open_model, read_card
from locvqa_core.models.localized.card import LocalizedCard, Method
from locvqa_core.models.localized.consent import require_consent
from locvqa_core.models.localized.network import attention_class
from locvqa_core.training.budget import Budget
from locvqa_core.training.config import Config
from locvqa_core.training.localized.config import LocalizedConfig
from locvqa_core.training.processes import require_alone
from locvqa_core.training.run import train

MARKER = "comparison.json"
QUESTION_ONLY, LOCATION_ONLY = "Question only", "Location only"
FROM_ANSWERS, FROM_MASKS = "Default model from answers", "Default model from segmentations"


@dataclass(frozen=True)
class Plan:
    """Attributes:

    costly_seeds: For crop and draw, whose every question is another image.
    own: The user's own methods by name, trained like the others.
    trained: Finished models by name, which are only scored.
    default_model: Takes the place of training the default model on the segmentations.
    """

    config: LocalizedConfig
    seeds: int = 5
    costly_seeds: int = 5
    drawing: Drawing = field(default_factory=Drawing)
    own: dict[str, LocalizedConfig] = field(default_factory=dict)
    trained: dict[str, Model] = field(default_factory=dict)
    default_model: Model | None = None
    default_minutes: float = math.inf


class Comparison:
    """Finished runs are kept in `out`, so the command can be run again to resume, or to add seeds."""

    def __init__(self, data: Path, out: Path, plan: Plan, device: str, cache: Path) -> None:
        require_alone("locvqa compare")
        self.data, self.out, self.plan, self.cache = data, out, plan, cache
        self.device, self._wanted_device = choose_device(device), device
        self.has_labels = not is_question_set(data)
        if not self.has_labels and plan.drawing != Drawing():
            raise InputError(f"{data} already holds questions. Leave out the options for drawing them.")
        for model in [*plan.trained.values(), *filter(None, [plan.default_model])]:
            _require_comparable(model)
        self.methods = _methods(plan)

    def run(self) -> str:
        """The tables, as Markdown."""
        self._claim_out()
        with sole_writer(self.out, self.out / ".lock"):
            questions = self._questions()
            split = held_out_split(questions)
            folders = {name: self._train(questions, name, config) for name, config in self.methods.items()}
            cards = {name: [read_card(folder) for folder in seeds] for name, seeds in folders.items()}
            curves = {name: [card.training["curve"] for card in seeds] for name, seeds in cards.items()}
            runs: dict[str, Sequence[Figures]] = {
                QUESTION_ONLY: [score_split(controls.question_only(questions), questions, split)],
                LOCATION_ONLY: [score_split(controls.location_only(questions), questions, split)],
                **{name: [card.figures for card in seeds] for name, seeds in cards.items()},
            }
            for name, model in self._others(questions).items():
                runs[name] = [score_split(self._predictor(model, questions), questions, split)]
            tables = comparison_tables(runs)
            self._write("tables.md", tables)
            self._write("results.json", json.dumps({"figures": runs, "curves": curves}, indent=1))
            self._write("curves.png", curves_figure(curves))
            self._write("examples.png", self._examples(questions, folders))
        return tables

    def _claim_out(self) -> None:
        source = source_content(self.data) if self.has_labels else read_question_set(self.data).content
        claim = json.dumps({"questions": digest(source, self.plan.drawing)})
        marker = self.out / MARKER
        if marker.is_file() and marker.read_bytes() == claim.encode():
            return
        # A kill may have left the marker half written, under a scratch name that ends in its own.
        if self.out.exists() and not all(
            path.name.endswith(f"-{MARKER}") and path.name[0] == "." for path in self.out.iterdir()
        ):
            raise InputError(
                f"{self.out} holds other files, or a comparison on other questions. Choose another --out."
            )
        self._write(MARKER, claim)

    def _questions(self) -> QuestionSet:
        folder = self.out / "questions" if self.has_labels else self.data
        if not folder.exists():
            write_question_set(self.data, folder, self.plan.drawing)
        return read_question_set(folder)

    def _train(self, questions: QuestionSet, name: str, config: LocalizedConfig) -> list[Path]:
        folders, is_costly = [], config.architecture.method.changes_image
        for number in range(self.plan.costly_seeds if is_costly else self.plan.seeds):
            seeded = config.model_copy(update={"seed": config.seed + number})
            folders.append(self._model(questions.folder, f"{name} seed {seeded.seed}", seeded, math.inf))
        return folders

    def _others(self, questions: QuestionSet) -> dict[str, Model]:
        plan, models = self.plan, {f"{name} (given)": model for name, model in self.plan.trained.items()}
        minutes = plan.default_minutes
        taught = {record.concept for record in questions.splits["train"] if record.concept}
        if any(record.concept in taught for record in questions.splits["val"]):
            models[FROM_ANSWERS] = open_model(self._model(questions.folder, FROM_ANSWERS, Config(), minutes))
        else:
            print(f'{FROM_ANSWERS} is left out: training and validation share no "Is there X?" question.')
        if plan.default_model:
            models[FROM_MASKS] = plan.default_model
        elif self.has_labels:
            models[FROM_MASKS] = open_model(self._model(self.data, FROM_MASKS, Config(), minutes))
        return models

    def _model(self, data: Path, name: str, config: Config | LocalizedConfig, minutes: float) -> Path:
        print(name, flush=True)
        folder = self.out / "models" / _folder_name(name)
        train(data, folder, config, Budget(60 * minutes), device=self._wanted_device, cache=self.cache)
        return folder

    def _predictor(self, model: Model, questions: QuestionSet) -> Predictor:
        if isinstance(model.card, LocalizedCard):
            return model_predictor(model, questions, self.device, self.cache)
        # A model that learned from scans gets the scans, with their own values and scale.
        source = read_dataset(self.data) if self.has_labels and not model.card.domain.is_pictures else None
        return default_model(model, scans_of(questions, source), self.device.name)

    def _examples(self, questions: QuestionSet, folders: dict[str, list[Path]]) -> Figure:
        """As in the paper, only the methods that see the region in the image."""
        shown = {}
        for name, seeds in folders.items():
            model = cast(Model[LocalizedCard], open_model(seeds[0]))
            if model.card.architecture.method not in (Method.NO_MASK, Method.REGION_IN_TEXT):
                dtype = training_dtype(self.device)
                shown[name] = model, resnet_features(self.cache, model.card.backbone, self.device.name, dtype)
        return examples_figure(questions, held_out_split(questions), shown)

    def _write(self, name: str, content: str | Figure) -> None:
        with replacing(self.out / name) as scratch:
            if isinstance(content, str):
                scratch.write_text(content, encoding="utf-8")
            else:
                content.savefig(scratch, dpi=110)


def _methods(plan: Plan) -> dict[str, LocalizedConfig]:
    """The paper's and the user's own, which are checked now rather than after hours of the others."""
    methods = {}
    for method in Method:
        architecture = plan.config.architecture.model_copy(update={"method": method, "attention": None})
        methods[method.replace("-", " ").capitalize()] = plan.config.model_copy(
            update={"architecture": architecture}
        )
    taken = set(map(_folder_name, [*methods, QUESTION_ONLY, LOCATION_ONLY, FROM_ANSWERS, FROM_MASKS]))
    for name, config in plan.own.items():
        if _folder_name(name) in taken:
            raise InputError(f"Another row is already called '{name}'. Rename that config file.")
        taken.add(_folder_name(name))
        attention_class(config.architecture.attention)
    return methods | plan.own


def _folder_name(name: str) -> str:
    return "-".join(name.lower().replace("_", " ").split())


def _require_comparable(model: Model) -> None:
    if isinstance(model.card, LocalizedCard):
        require_consent(model.card)
    elif not isinstance(model.card, Card):
        raise InputError(
            f"The model {model.card.name} does not answer yes/no questions about regions. Leave it out."
        )
