"""locvqa evaluate"""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from locvqa_core.errors import InputError
from locvqa_core.files import digest, replacing


class Split(StrEnum):
    TEST = "test"
    VALIDATION = "validation"


class Phase(StrEnum):
    UNENHANCED = "unenhanced"
    ARTERIAL = "arterial"


def evaluate(
    model: Annotated[str, typer.Argument(help="A bundled model's name, or a model folder.")],
    data: Annotated[Path, typer.Argument(help="A folder in the Decathlon layout.")],
    split: Annotated[Split, typer.Option(help="The patients to ask about.")] = Split.TEST,
    simulate: Annotated[Phase | None, typer.Option(help="Turn portal-venous scans into this phase.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="For drawing the regions.")] = 0,
    out: Annotated[Path | None, typer.Option(help="The HTML report; by default named after the run.")] = None,
    overwrite: Annotated[bool, typer.Option(help="Replace an existing report.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
) -> None:
    """Measure a model on labelled scans, beside two controls, and write an HTML report."""
    from locvqa_core.datasets.formats import read_dataset
    from locvqa_core.evaluation.evaluate import evaluate_model
    from locvqa_core.evaluation.html import evaluation_page
    from locvqa_core.evaluation.metrics import summarise
    from locvqa_core.evaluation.tables import print_figures
    from locvqa_core.models.folder import open_model

    if out and out.exists() and not overwrite:
        raise InputError(f"{out} exists. Choose another --out, or add --overwrite.")
    opened, dataset = open_model(model), read_dataset(data)
    results = evaluate_model(
        opened, dataset, on_validation=split is Split.VALIDATION, phase=simulate, seed=seed, device=device
    )
    figures = {"split": str(split), "simulated": simulate, **summarise(results)}
    title = f"{opened.card.name} on {dataset.name}" + (f", simulated {simulate} phase" if simulate else "")
    out = out or Path(f"evaluation-{digest(title, figures)[:8]}.html")
    with replacing(out) as scratch:
        scratch.write_text(evaluation_page(title, results, figures), encoding="utf-8")
    if as_json:
        print(json.dumps(figures, indent=1))
    else:
        print(title)
        print_figures(figures)
    print(f"The report is in {out}", file=sys.stderr)
