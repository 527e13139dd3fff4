"""The comparison's pictures: learning curves, and examples in the manner of the paper's Figure 5."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from locvqa_core.datasets.image_features import ImageFeatures, read_features
from locvqa_core.datasets.question_sets import QuestionSet, Record, Split
from locvqa_core.evaluation.localized.examples import Example, examples_of
from locvqa_core.models.folder import Model
from locvqa_core.models.localized.card import LocalizedCard, Method
from locvqa_core.models.localized.inputs import picture_for
from locvqa_core.models.localized.network import LocalizedNetwork
from locvqa_core.models.localized.stored import restore

EXAMPLES = 6
CURVES = {
    "training_loss": "Training loss",
    "validation_loss": "Validation loss",
    "validation_auc": "Validation AUC",
}
OUTLINE, WRONG = "#00e5ff", "#d00000"


def curves_figure(curves: Mapping[str, Sequence[Sequence[Mapping[str, Any]]]]) -> Figure:
    """`curves` holds, for each method, each seed's epochs."""
    figure = Figure((13, 4.5), layout="constrained")
    for axes, (key, title) in zip(figure.subplots(1, len(CURVES)), CURVES.items(), strict=True):
        for number, seeds in enumerate(curves.values()):
            for epochs in seeds:
                values = np.array([epoch[key] for epoch in epochs], float)
                axes.plot(
                    np.arange(1, len(epochs) + 1), values, f"C{number}", linewidth=1, marker=".", markersize=2
                )
        axes.set(title=title, xlabel="Epoch")
        axes.locator_params("x", integer=True)
        axes.grid(alpha=0.3)
    lines = [Line2D([], [], color=f"C{number}") for number in range(len(curves))]
    legend = figure.legend(
        lines, list(curves), loc="outside lower center", ncols=min(len(curves), 5), frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def examples_figure(
    questions: QuestionSet,
    split: Split,
    models: Mapping[str, tuple[Model[LocalizedCard], ImageFeatures]],
) -> Figure:
    """The first row is the question and its true answer; each other is a method's attention and answer."""
    records = _examples(questions.splits[split])
    figure = Figure((2.3 * len(records) + 0.4, 2.5 * (1 + len(models)) + 0.5), layout="constrained")
    top, *rows = figure.subplots(1 + len(models), len(records), squeeze=False)
    for axes, record in zip(top, records, strict=True):
        _show(
            axes,
            questions.picture(split, record),
            f"{textwrap.fill(record.question, 28)}\ntruth: {record.answer}",
        )
        _outline(axes, record)
    for row, (name, (model, features)) in zip(rows, models.items(), strict=True):
        card, (network, _) = model.card, restore(model, "cpu")
        row[0].set_ylabel(name, parse_math=False)
        for axes, record, example in zip(
            row, records, examples_of(questions, split, records, card, features), strict=True
        ):
            answer, attention = _look(network, card, example)
            seen = picture_for(
                card.architecture.method,
                questions.picture(split, record),
                record.mask(),
                card.backbone.pixels,
            )
            _show(axes, seen, answer, "black" if answer == record.answer else WRONG)
            axes.imshow(
                attention, "inferno", vmin=0, alpha=0.5, interpolation="bilinear", extent=(0, 1, 1, 0)
            )
            if card.architecture.method is not Method.DRAW_REGION:  # it would hide the drawn one
                _outline(axes, record)
    return figure


@torch.no_grad()
def _look(network: LocalizedNetwork, card: LocalizedCard, example: Example) -> tuple[str, np.ndarray]:
    """The answer, and the glimpses' mean within the region."""
    question, mask = network.read(torch.from_numpy(example.tokens)[None])[0], torch.from_numpy(example.mask)
    logits, glimpses = network.look(read_features(example.features).float(), question, mask)
    return card.answers[int(logits.argmax())], (glimpses.mean(dim=0) * mask).view(
        card.backbone.cells, -1
    ).numpy()


def _examples(records: Sequence[Record]) -> list[Record]:
    """Evenly spaced, "yes" and "no" in turn. They are not chosen by any method's answer."""
    regions = [record for record in records if record.is_about_region] or list(records)
    by_answer = [
        [record for record in regions if record.answer == answer] or regions for answer in ("yes", "no")
    ]
    return [by_answer[n % 2][len(by_answer[n % 2]) * n // EXAMPLES] for n in range(EXAMPLES)]


def _show(axes: Axes, picture: np.ndarray, title: str, colour: str = "black") -> None:
    axes.imshow(picture, extent=(0, 1, 1, 0))
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, color=colour, fontsize=10, parse_math=False)


def _outline(axes: Axes, record: Record) -> None:
    if not (mask := record.mask()).all():
        axes.contour(mask, [0.5], colors=OUTLINE, linewidths=1.2, origin="lower", extent=(0, 1, 0, 1))
