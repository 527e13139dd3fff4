"""locvqa make-questions"""

from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from locvqa_core.errors import InputError

if TYPE_CHECKING:
    from locvqa_core.models.localized.card import Shape


class RegionShape(StrEnum):
    RECTANGLE = "rectangle"
    CIRCLE = "circle"


Regions = Annotated[int, typer.Option(min=2, max=100, help="For each object on each image; even.")]
MostQuestions = Annotated[
    int | None,
    typer.Option(min=8, help="At most this many training questions; a quarter as many validate, half test."),
]


def make_questions(
    data: Annotated[Path, typer.Argument(help="A segmentation set, in any layout that training reads.")],
    out: Annotated[Path, typer.Option(help="A new folder for the images and questions.")],
    shape: Annotated[
        RegionShape | None, typer.Option(help="By default rectangles; for IDRiD, circles.")
    ] = None,
    regions: Regions = 4,
    most_questions: MostQuestions = None,
    window: Annotated[tuple[float, float] | None, typer.Option(help="LOW HIGH; for CT -125 275.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="For the split and the regions.")] = 0,
) -> None:
    """Write balanced yes/no questions about regions, in the layout of the localized-attention paper."""
    from locvqa_core.datasets.question_set_drawing import Drawing
    from locvqa_core.datasets.question_set_writing import write_question_set
    from locvqa_core.datasets.question_sets import read_question_set

    if window and not -1e30 < window[0] < window[1] < 1e30:
        raise InputError("--window needs two numbers, the lower first.")
    shapes: dict[RegionShape | None, Shape] = {
        RegionShape.RECTANGLE: "rectangle",
        RegionShape.CIRCLE: "ellipse",
    }
    write_question_set(
        data, out, Drawing(shapes.get(shape), regions, most_questions, window=window, seed=seed)
    )
    for split, records in read_question_set(out).splits.items():
        types = ", ".join(f"{n} {kind}" for kind, n in Counter(r.question_type for r in records).items())
        images, patients = len({r.image_name for r in records}), len({r.patient for r in records})
        print(f"{split}: {types or 'no'} questions about {images} images of {patients} patients")
    print(f"The questions are in {out}")
