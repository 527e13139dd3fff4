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
        print(f"  Structures: {', '.join(card.concepts)}")
        for kind, figures in card.figures.get("kinds", {}).items():
            if kind in ("large", "small") and figures["auc"] is not None:
                patients = f"{card.figures['patients']} {card.figures['split']} patients"
                print(f"  AUC on {kind} boxes: {figures['auc']:.3f} ({patients})")
        for limit in card.limits:
            print(f"  Limit: {limit}")
        print(f"  Training data: {card.data.credit}")
        print(f"  Its licence: {card.data.licence}")
