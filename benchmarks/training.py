"""How much faster the first paper's model trains from the cache, and how soon the default model passes it.

python -m benchmarks.training SEGMENTATIONS [--paper-model DIR] [--device cuda]

Both start from an empty cache, with the same training and validation patients.
"""

import argparse
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import torch

from benchmarks.paper import PaperPipeline
from locvqa_core.datasets.formats import read_dataset
from locvqa_core.datasets.question_set_drawing import Drawing
from locvqa_core.datasets.question_set_writing import cached_question_set
from locvqa_core.evaluation.localized.default_model import default_model, scans_of
from locvqa_core.evaluation.localized.scoring import score_split
from locvqa_core.models.device import choose_device, training_dtype
from locvqa_core.models.folder import open_model, read_card
from locvqa_core.models.localized.card import ResNet
from locvqa_core.models.localized.resnet import ResNetEncoder
from locvqa_core.training.budget import Budget
from locvqa_core.training.config import Config
from locvqa_core.training.kinds import read_config
from locvqa_core.training.localized.config import LocalizedConfig
from locvqa_core.training.run import train

RECIPE = Path(__file__).parents[1] / "training" / "configs" / "localized_attention_resnet50.yaml"


def backbone_seconds(backbone: ResNet, device: str) -> dict[str, float]:
    """For one question, without the rest of the network or any gradient, which favours the paper's loop."""
    picture, paper = np.zeros((448, 448, 3), np.uint8), PaperPipeline(device)
    runs = {"ResNet-152, float32": lambda: paper.answer(picture[..., 0])}
    for dtype in dict.fromkeys([torch.float32, training_dtype(choose_device(device))]):
        encoder = ResNetEncoder(backbone, device, dtype)
        name = f"{backbone.name}, {str(dtype).removeprefix('torch.')}"
        runs[name] = lambda encoder=encoder: float(encoder(picture).mean())  # type: ignore[misc]
    return {name: min(timeit.repeat(run, number=1, repeat=5)) for name, run in runs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--paper-model", type=Path, help="trained on this data; its epochs are timed anew")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    data, device, config = options.data, options.device, read_config(RECIPE)
    assert isinstance(config, LocalizedConfig)
    with tempfile.TemporaryDirectory() as scratch:
        folder, cache = Path(scratch), Path(scratch, "cache")
        questions = cached_question_set(data, Drawing(), cache)
        timed_config = config.model_copy(update={"epochs": 1}) if options.paper_model else config
        timed = train(
            questions.folder, folder / "paper", timed_config, Budget(), device=device, cache=cache
        ).training
        paper = read_card(options.paper_model).training if options.paper_model else timed
        aucs = [epoch["validation_auc"] for epoch in paper["curve"]]
        epoch_seconds = min(epoch["seconds"] for epoch in timed["curve"])
        best_epoch = 1 + int(np.argmax(aucs))
        to_best, to_end = (timed["caching_seconds"] + n * epoch_seconds for n in (best_epoch, len(aucs)))
        per_question = backbone_seconds(config.backbone, device)
        started = time.monotonic()
        train(data, folder / "default", Config(), Budget(to_end / 10), device=device, cache=cache)
        seconds = time.monotonic() - started
        predictor = default_model(
            open_model(folder / "default"), scans_of(questions, read_dataset(data)), device
        )
        auc = score_split(predictor, questions, "val")["auc"]["overall"]
    print(f"\nAn epoch of {timed['questions']} cached questions, with validation: {epoch_seconds:.1f} s")
    for name, each in per_question.items():
        print(
            f"  {timed['questions'] * each / epoch_seconds:,.0f}x faster than {name}, run for each question"
        )
    print(f"The paper's model: validation AUC {max(aucs):.3f} after {to_best:.0f} s; stops at {to_end:.0f} s")
    print(
        f"The default model: validation AUC {auc:.3f} after {seconds:.0f} s, calibration and report included"
    )
    print(f"  {to_end / seconds:.1f}x sooner than it stops, {to_best / seconds:.1f}x sooner than its best")


if __name__ == "__main__":
    main()
