"""`locvqa inspect`: what a file or folder holds."""

from pathlib import Path
from typing import Annotated

import typer


def inspect(path: Annotated[Path, typer.Argument(help="An image, a region file, or a folder.")]) -> None:
    """List series and stacks with their value for --series, and region files with their segments."""
    from locvqa_core.io.inventory import describe

    for line in describe(path):
        # Names come from files, and must not reach the terminal as control codes.
        typer.echo("".join(letter if letter.isprintable() else "?" for letter in line))
