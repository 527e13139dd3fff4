"""locvqa compare"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from locvqa_core.cli.extras import training_extra
from locvqa_core.cli.make_questions import MostQuestions, Regions
from locvqa_core.cli.options import DeviceOption
from locvqa_core.errors import InputError
from locvqa_core.files import private_cache

if TYPE_CHECKING:
    from locvqa_core.training.localized.config import LocalizedConfig


def compare(
    data: Annotated[Path, typer.Argument(help="A question set, or a segmentation set to draw one from.")],
    out: Annotated[Path, typer.Option(help="For the models, tables and figures.")],
    config: Annotated[Path | None, typer.Option(help="The recipe, as YAML. Default: the paper's.")] = None,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Runs of each method.")] = 5,
    costly_seeds: Annotated[int | None, typer.Option(min=1, max=100, help="Runs of crop and draw.")] = None,
    regions: Regions = 4,
    most_questions: MostQuestions = None,
    also: Annotated[
        list[Path] | None, typer.Option(help="A config of your own to train, or a model folder to score.")
    ] = None,
    default_model: Annotated[
        str | None, typer.Option(help="A default model that was trained without the test patients.")
    ] = None,
    default_minutes: Annotated[
        float | None, typer.Option(min=0.1, help="For training each default model.")
    ] = None,
    device: DeviceOption = "auto",
    cache: Annotated[Path | None, typer.Option(help="Where features and checkpoints go.")] = None,
) -> None:
    """Train localized attention, its baselines and the default model alike. Run it again to resume."""
    from locvqa_core.datasets.question_set_drawing import Drawing
    from locvqa_core.models.folder import open_model

    with training_extra():
        from locvqa_core.training.localized.comparison import Comparison, Plan
        from locvqa_core.training.localized.config import LocalizedConfig

    also = also or []
    configs = {path.stem: path for path in also if not path.is_dir()}
    folders = {path.resolve().name: path for path in also if path.is_dir()}
    if len(configs) + len(folders) < len(also):
        raise InputError("Two --also paths have the same name, which is their row's. Rename one.")
    plan = Plan(
        _recipe(config) if config else LocalizedConfig(),
        seeds,
        costly_seeds or seeds,
        Drawing(regions=regions, most_questions=most_questions),
        own={name: _recipe(path) for name, path in configs.items()},
        trained={name: open_model(path) for name, path in folders.items()},
        default_model=open_model(default_model) if default_model else None,
        default_minutes=default_minutes or math.inf,
    )
    print(Comparison(data, out, plan, device, private_cache(cache)).run())
    print(f"The tables and figures are in {out}")


def _recipe(path: Path) -> "LocalizedConfig":
    from locvqa_core.training.kinds import read_config
    from locvqa_core.training.localized.config import LocalizedConfig

    config = read_config(path)
    if not isinstance(config, LocalizedConfig):
        raise InputError(f"{path} is for another kind of model. Add the line 'kind: localized-attention'.")
    return config
