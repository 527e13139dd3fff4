"""What `locvqa evaluate` does with a localized-attention model."""

from pathlib import Path

from locvqa_core.datasets.question_set_drawing import Drawing
from locvqa_core.datasets.question_set_writing import cached_question_set
from locvqa_core.datasets.question_sets import is_question_set, read_question_set
from locvqa_core.errors import InputError
from locvqa_core.evaluation.localized.scoring import model_predictor, score_split
from locvqa_core.evaluation.localized.tables import figure_table
from locvqa_core.evaluation.metrics import Figures
from locvqa_core.evaluation.tables import Table
from locvqa_core.files import private_cache
from locvqa_core.models.device import choose_device
from locvqa_core.models.folder import Model
from locvqa_core.models.localized.card import LocalizedCard


def evaluate_localized(
    model: Model[LocalizedCard], data: Path, *, on_validation: bool, device: str
) -> tuple[Figures, list[Table]]:
    """`data` is a question set, or a segmentation set from which one is drawn as in training."""
    cache = private_cache()
    questions = (
        read_question_set(data) if is_question_set(data) else cached_question_set(data, Drawing(), cache)
    )
    if not on_validation and not questions.splits["test"]:
        raise InputError(f"{data} has no test questions. Add some, or use --split validation.")
    predictor = model_predictor(model, questions, choose_device(device), cache)
    figures = score_split(predictor, questions, "val" if on_validation else "test")
    return figures, [figure_table(figures)]
