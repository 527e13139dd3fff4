"""locvqa weights"""

from pathlib import Path
from typing import Annotated

import typer

from locvqa_core.cli.extras import training_extra
from locvqa_core.errors import InputError


def weights(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to fill.")],
    also: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[MODEL_OR_CONFIG]...", help="Model folders and training configs to serve too."
        ),
    ] = None,
) -> None:
    """Gather the pretrained weights that LocVQA would download, for a computer with no network."""
    from locvqa_core.models.card import Backbone
    from locvqa_core.models.folder import BUNDLED, bundled_names
    from locvqa_core.models.needed_weights import needed_weights
    from locvqa_core.models.pretrained import FOLDER_VARIABLE

    if out.is_file():
        raise InputError(f"{out} is a file. Give --out a folder.")
    sections: list[object] = [Backbone()]  # what training starts from without a config
    for path in (*(BUNDLED / name for name in bundled_names()), *(also or ())):
        sections += _sections(path)
    for each in dict.fromkeys(needed for section in sections for needed in needed_weights(section)):
        path = each.copy_into(out)
        print(f"{path} ({path.stat().st_size / 1e6:.0f} MB)")
    print(f"Copy {out} to the other computer, and set {FOLDER_VARIABLE} to it there.")


def _sections(path: Path) -> list[object]:
    from locvqa_core.models.folder import read_card

    if path.is_dir():
        return [read_card(path)]
    if not path.is_file():
        raise InputError(
            f"{path} is not there. Name a model folder or a config; bundled models need no naming."
        )
    with training_extra():
        from locvqa_core.training.config import Config
        from locvqa_core.training.kinds import read_config

        config = read_config(path)
    if isinstance(config, Config) and config.backbone is None:
        from locvqa_core.models.unet import IMAGENET

        return [IMAGENET]
    return [config]
