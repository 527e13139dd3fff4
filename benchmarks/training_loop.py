"""How fast the training loops run, beside the first paper's, which runs ResNet-152 for every question.

    python -m benchmarks.training_loop SEGMENTATIONS [--device cuda] [--quick]

Nothing is downloaded: untrained weights take the same time as trained ones.
"""

import argparse
import math
import os
import tempfile
import time
import timeit
from pathlib import Path

import torch
import torchvision
from safetensors.torch import save

from benchmarks.paper import PaperPipeline
from locvqa_core.datasets.features import FeatureCache
from locvqa_core.datasets.formats import read_dataset
from locvqa_core.datasets.question_set_drawing import Drawing
from locvqa_core.datasets.question_set_writing import cached_question_set
from locvqa_core.datasets.tiles import RedrawnTiles
from locvqa_core.files import sha256_of, write_whole
from locvqa_core.models.device import choose_device, training_dtype
from locvqa_core.models.localized.card import HubWeights, ResNet
from locvqa_core.models.pretrained import FOLDER_VARIABLE, WEIGHTS
from locvqa_core.models.unet import UNet
from locvqa_core.training.budget import Budget
from locvqa_core.training.caching import fill_cache
from locvqa_core.training.config import Config
from locvqa_core.training.fit import fit
from locvqa_core.training.localized.config import LocalizedConfig
from locvqa_core.training.processes import Processes
from locvqa_core.training.run import train
from locvqa_core.training.workspace import Workspace
from locvqa_core.transforms.augmentation import Augmentation
from locvqa_core.transforms.preprocessing import Preprocessing

SHARD_TILES = 16


@torch.inference_mode()
def paper_seconds(device: str, batch_size: int) -> float:
    """For each question. Reading images and the trained part are left out, which favours the paper's loop."""
    backbone, images = PaperPipeline(device).backbone, torch.rand(batch_size, 3, 448, 448, device=device)
    return min(timeit.repeat(lambda: float(backbone(images).mean()), number=1, repeat=3)) / batch_size


def cached_seconds(data: Path, folder: Path, device: str, is_quick: bool) -> float:
    """For each question of an epoch of the paper's model, with its validation."""
    sizes = ResNet(name="resnet18", pixels=64) if is_quick else ResNet()
    path = folder / "untrained" / WEIGHTS
    write_whole(path, save(torchvision.models.get_model(sizes.name, zero_init_residual=True).state_dict()))
    os.environ[FOLDER_VARIABLE] = str(folder)
    weights = HubWeights(repository="local/untrained", revision="0", sha256=sha256_of(path))
    config = LocalizedConfig(backbone=sizes.model_copy(update={"weights": weights}), epochs=3)
    questions = cached_question_set(data, Drawing(most_questions=64 if is_quick else None), folder)
    facts = train(questions.folder, folder / "paper", config, Budget(), device=device, cache=folder).training
    return min(epoch["seconds"] for epoch in facts["curve"]) / facts["questions"]


def unet_seconds(data: Path, folder: Path, device: str, batch_size: int, steps: int) -> float:
    """For each tile, from the cache on disk. A fit's start-up is taken off, by timing a shorter one too."""
    dataset, chosen = read_dataset(data), choose_device(device)
    dtype, preprocessing = training_dtype(chosen), Preprocessing(context_mm=5)
    cache = FeatureCache(folder / "tiles", None, preprocessing, Augmentation(), SHARD_TILES, device, dtype)
    shards = list(fill_cache(cache, dataset.training, SHARD_TILES, math.inf))
    tiles, config = RedrawnTiles(shards, SHARD_TILES, has_context=True), Config(batch_size=batch_size)

    def seconds(steps: int) -> float:
        state, started = Path(tempfile.mkdtemp(dir=folder)), time.perf_counter()
        workspace = Workspace("", Budget(), chosen, dtype, folder, state, state, Processes(chosen.name))
        fit(UNet(len(dataset.concepts)), tiles, steps * batch_size, config, workspace, math.inf)
        return time.perf_counter() - started

    _, shorter, longer = (seconds(times * steps) for times in (1, 1, 4))  # the first chooses the kernels
    return (longer - shorter) / (3 * steps * batch_size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument(
        "--quick", action="store_true", help="only show that it runs; the figures mean nothing"
    )
    options = parser.parse_args()
    data, device, is_quick = options.data, options.device, options.quick
    with tempfile.TemporaryDirectory() as name:
        cached = cached_seconds(data, Path(name), device, is_quick)
        unet = {
            size: unet_seconds(data, Path(name), device, size, steps=1 if is_quick else 100)
            for size in ([2] if is_quick else [8, 64])
        }
    print(f"\nThe paper's model from cached features: {1 / cached:,.0f} questions a second")
    for size in (2, 1) if is_quick else (LocalizedConfig().batch_size, 1):
        print(f"  {paper_seconds(device, size) / cached:,.1f}x ResNet-152 in float32, in batches of {size}")
    for size, each in unet.items():
        print(f"The U-Net in batches of {size}: {1 / each:,.0f} tiles a second")


if __name__ == "__main__":
    main()
