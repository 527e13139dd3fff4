"""Printing answers and saving their overlay, for `ask` and `demo`."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image
from rich.console import Console
from rich.table import Table
from rich.text import Text

from locvqa_core.engine.answer import Answer, Status
from locvqa_core.errors import InputError
from locvqa_core.files import replacing
from locvqa_core.imaging.region import Region
from locvqa_core.imaging.scan import Scan
from locvqa_core.reports.wording import answer_text

_RUN_CHUNK = "LocVQA run"
_STATUS_STYLES = {Status.ANSWERED: "green", Status.UNSURE: "yellow", Status.DECLINED: "red"}


def print_answer(console: Console, region: Region | None, answer: Answer) -> None:
    facts = {
        "region": "whole scan" if region is None else region.name,
        "status": answer.status.value,
        "answer": answer_text(answer),
        "understood as": answer.understood_as,
        "reason": answer.reason,
        "detail": answer.detail,
    }
    styles = {"status": _STATUS_STYLES[answer.status], "answer": "bold"}
    console.print(Text(answer.question, "bold"), soft_wrap=True)
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for label, text in facts.items():
        if text and console.is_terminal:
            table.add_row(f"  {label}", Text(text, styles.get(label, "")))
        elif text:  # one line a fact, for grep
            console.print(Text(f"  {label:13}  {text}"), soft_wrap=True)
    if table.rows:
        console.print(table)
    console.print()


def check_overlay_path(path: Path, run: str, overwrite: bool) -> None:
    """Refuse to replace any file but this same run's earlier overlay."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a PNG file for the overlay.")
    if path.exists() and not overwrite and _run_that_wrote(path) != run:
        raise InputError(f"{path} exists and is not from this run. Choose another place, or add --overwrite.")


def save_overlay(path: Path, scan: Scan, panels: Sequence[tuple[Region | None, Answer]], run: str) -> None:
    from locvqa_core.reports.overlay import panels_png

    with replacing(path) as scratch:
        scratch.write_bytes(panels_png(scan, panels, {_RUN_CHUNK: run}))


def _run_that_wrote(path: Path) -> str | None:
    try:
        with Image.open(path) as picture:
            return picture.info.get(_RUN_CHUNK)
    except OSError:
        return None
