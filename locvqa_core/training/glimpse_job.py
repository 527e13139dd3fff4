"""Training the default kind of model, on segmentations or on the first paper's questions and answers."""

from pathlib import Path

from locvqa_core.datasets.question_sets import is_question_set
from locvqa_core.models.folder import Model
from locvqa_core.training.answers_job import AnswersJob
from locvqa_core.training.config import Config
from locvqa_core.training.labels_job import LabelsJob
from locvqa_core.training.workspace import Workspace


class GlimpseJob:
    def __init__(self, data: Path, config: Config) -> None:
        self.job = AnswersJob(data, config) if is_question_set(data) else LabelsJob(data, config)
        # A setting that is stated is not chosen from the data, even where it equals the default.
        stated = sorted(config.preprocessing.model_fields_set), "tiles" in config.model_fields_set
        self.content = self.job.content, stated

    def train(self, workspace: Workspace) -> Model:
        return self.job.train(workspace)
