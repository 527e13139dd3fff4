"""The entry point."""

import io
import sys
from collections.abc import Callable
from typing import Any

import typer

from locvqa_core.cli.ask import ask
from locvqa_core.cli.batch import batch
from locvqa_core.cli.compare import compare
from locvqa_core.cli.demo import demo
from locvqa_core.cli.evaluate import evaluate
from locvqa_core.cli.inspect import inspect
from locvqa_core.cli.make_questions import make_questions
from locvqa_core.cli.models import models
from locvqa_core.cli.options import QuestionsCommand
from locvqa_core.cli.train import train
from locvqa_core.cli.vqa_med import vqa_med_run, vqa_med_score
from locvqa_core.cli.weights import weights
from locvqa_core.errors import InputError


def main() -> None:
    app = _app(help="Ask about a region of a medical image. Research use only.", no_args_is_help=True)
    app.command()(demo)
    app.command(cls=QuestionsCommand)(ask)
    app.command(cls=QuestionsCommand)(batch)
    app.command()(inspect)
    app.command()(models)
    app.command()(weights)
    app.command()(train)
    app.command()(evaluate)
    app.command()(make_questions)
    app.command()(compare)
    app.command()(vqa_med_run)
    app.command()(vqa_med_score)
    _run(app)


def run_alone(command: Callable[..., None]) -> None:
    """Run one command as a script of its own."""
    app = _app()
    app.command()(command)
    _run(app)


def _app(**settings: Any) -> typer.Typer:
    # Typer's own tracebacks can print local variables, which may hold patient data.
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, **settings)


def _run(app: typer.Typer) -> None:
    """Bad input ends in one line and exit status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # redirected output on Windows is not UTF-8
    try:
        app()
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
