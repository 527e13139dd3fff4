"""locvqa vqa-med-run and locvqa vqa-med-score"""

import json
from pathlib import Path
from typing import Annotated

import typer

from locvqa_core.cli.options import DeviceOption
from locvqa_core.errors import InputError
from locvqa_core.files import write_whole


def vqa_med_run(
    model: Annotated[str, typer.Argument(help="open-questions, or the folder of such a model.")],
    data: Annotated[Path, typer.Argument(help="The folder of VQA-Med 2019 or 2020.")],
    out: Annotated[Path, typer.Option(help="The run file to write.")],
    overwrite: Annotated[bool, typer.Option(help="Replace an existing file.")] = False,
    device: DeviceOption = "auto",
) -> None:
    """Write the VQA-Med challenge's run file: the best guess for every test question, however unsure."""
    from locvqa_core.datasets.open_questions.collection import read_items
    from locvqa_core.datasets.open_questions.items import Split
    from locvqa_core.evaluation.open_questions.command import best_answers
    from locvqa_core.evaluation.open_questions.runs import run_line
    from locvqa_core.models.folder import open_model

    if out.is_dir() or (out.exists() and not overwrite):
        raise InputError(f"{out} exists. Choose another --out, or add --overwrite to replace a file.")
    opened = open_model(model)
    if opened.card.kind != "open-questions":
        raise InputError(f"The model {opened.card.name} does not take open questions. Name 'open-questions'.")
    items = [
        item for item in read_items(data) if item.split is Split.TEST and item.source.startswith("VQA-Med")
    ]
    if len({item.source for item in items}) != 1:
        raise InputError(
            f"{data} must hold the test questions of one year of VQA-Med. Name that year's folder."
        )
    answers = {outcome.item: outcome.text for outcome in best_answers(opened, items, device)}
    write_whole(out, "".join(run_line(item.picture.stem, answers[item]) for item in items).encode())
    print(f"{len(items):,} answers are in {out}")


def vqa_med_score(
    run: Annotated[Path, typer.Argument(help="Lines of image|answer.")],
    reference: Annotated[Path, typer.Argument(help="VQA-Med's file of reference answers.")],
) -> None:
    """Print a run file's accuracy and BLEU as JSON, by the rules of VQA-Med 2020."""
    from locvqa_core.evaluation.open_questions.runs import score_run

    print(json.dumps(score_run(run, reference)))
