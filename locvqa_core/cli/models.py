"""locvqa models"""

from typing import Annotated

import typer


def models(
    model: Annotated[str | None, typer.Argument(help="A model folder to describe instead.")] = None,
) -> None:
    """Describe the bundled models: what they can be asked, of which images, and how well they did."""
    from locvqa_core.models.folder import bundled_names, open_model

    for name in [model] if model else bundled_names():
        card = open_model(name).card
        print(f"{card.name}: {card.description}")
        for line in card.summary():
            print(f"  {line}")
        for limit in card.limits:
            print(f"  Limit: {limit}")
        print(f"  Training data: {card.data.credit}")
        print(f"  Its licence: {card.data.licence}")
