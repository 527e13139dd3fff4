"""locvqa evaluate"""

import json
import sys
from enum import StrEnum
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any

import typer

from locvqa_core.cli.options import DATA_HELP, DeviceOption
from locvqa_core.errors import InputError
from locvqa_core.files import digest, write_whole

if TYPE_CHECKING:
    from locvqa_core.evaluation.tables import Table
    from locvqa_core.models.folder import Model

# For data that comes with its questions. Each gives figures, and tables to print.
EVALUATORS = {
    "glimpse": "locvqa_core.evaluation.answers:evaluate_answers",
    "localized-attention": "locvqa_core.evaluation.localized.command:evaluate_localized",
    "open-questions": "locvqa_core.evaluation.open_questions.command:evaluate_open",
}


class Split(StrEnum):
    TEST = "test"
    VALIDATION = "validation"


class Phase(StrEnum):
    UNENHANCED = "unenhanced"
    ARTERIAL = "arterial"


def evaluate(
    model: Annotated[str, typer.Argument(help="A bundled model's name, or a model folder.")],
    data: Annotated[Path, typer.Argument(help=DATA_HELP)],
    split: Annotated[Split, typer.Option(help="The patients to ask about.")] = Split.TEST,
    simulate: Annotated[Phase | None, typer.Option(help="Turn portal-venous scans into this phase.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="For drawing the regions.")] = 0,
    out: Annotated[Path | None, typer.Option(help="The HTML report; by default named after the run.")] = None,
    overwrite: Annotated[bool, typer.Option(help="Replace an existing report.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    device: DeviceOption = "auto",
) -> None:
    """Measure a model on held-out data. On segmentations, also two controls, and write an HTML report."""
    from locvqa_core.datasets.question_sets import is_question_set
    from locvqa_core.models.folder import open_model

    opened = open_model(model)
    if opened.card.kind == "glimpse" and not is_question_set(data):
        if out:
            _check_report_path(out, overwrite)
        _on_segmentations(opened, data, split, simulate, seed, out, as_json, device)
        return
    if simulate or out or seed:
        raise InputError(
            "--simulate, --seed and --out are for the default kind of model on segmentations. Leave them out."
        )
    evaluator = resolve_name(EVALUATORS[opened.card.kind])
    figures, tables = evaluator(opened, data, on_validation=split is Split.VALIDATION, device=device)
    _print(figures, tables, as_json)


def _check_report_path(out: Path, overwrite: bool) -> None:
    if out.is_dir() or (out.exists() and not overwrite):
        raise InputError(f"{out} exists. Choose another --out, or add --overwrite to replace a file.")
    if _outermost_model(out.resolve()):
        raise InputError(
            "The report shows patients, and a model folder is for sharing. Choose another --out."
        )


def _outermost_model(path: Path) -> Path | None:
    """The model folder that `path` lies in, at whatever depth."""
    from locvqa_core.models.folder import CARD, WEIGHTS

    models = [each for each in path.parents if (each / CARD).is_file() and (each / WEIGHTS).is_file()]
    return models[-1] if models else None


def _print(figures: dict[str, Any], tables: list["Table"], as_json: bool) -> None:
    from locvqa_core.evaluation.tables import print_tables

    if as_json:
        print(json.dumps(figures, indent=1))
    else:
        print_tables(tables)


def _on_segmentations(
    model: "Model",
    data: Path,
    split: Split,
    phase: Phase | None,
    seed: int,
    out: Path | None,
    as_json: bool,
    device: str,
) -> None:
    from locvqa_core.datasets.formats import read_dataset
    from locvqa_core.evaluation.evaluate import evaluate_model
    from locvqa_core.evaluation.html import evaluation_page
    from locvqa_core.evaluation.metrics import summarise
    from locvqa_core.evaluation.tables import tables

    dataset = read_dataset(data)
    results = evaluate_model(
        model, dataset, on_validation=split is Split.VALIDATION, phase=phase, seed=seed, device=device
    )
    figures = {"split": str(split), "simulated": phase, **summarise(results)}
    title = f"{model.card.name} on {dataset.name}" + (f", simulated {phase} phase" if phase else "")
    if not as_json:
        print(title)
    _print(figures, tables(figures), as_json)  # first, so that a report that cannot be written loses nothing
    if not out:
        out = Path(f"evaluation-{digest(title, figures)[:8]}.html")
        if folder := _outermost_model(out.resolve()):
            out = folder.parent / out
    write_whole(out, evaluation_page(title, results, figures).encode())
    print(f"The report is in {out}", file=sys.stderr)
