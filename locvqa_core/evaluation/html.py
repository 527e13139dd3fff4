"""The evaluation report: one self-contained page."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from locvqa_core.datasets.region_questions import BOXES
from locvqa_core.evaluation.metrics import Figures, is_right, reliability
from locvqa_core.evaluation.protocol import Results
from locvqa_core.evaluation.tables import tables
from locvqa_core.reports.html import report_template

COLOURS = ("#0072b2", "#d55e00")


def evaluation_page(title: str, results: Results, figures: Figures) -> str:
    template = report_template("locvqa_core.evaluation")
    return template.render(
        title=title, tables=tables(figures), plots=_plots(results), mistakes=results.mistakes
    )


def _plots(results: Results) -> bytes:
    figure = Figure(figsize=(13, 4.2), layout="constrained")
    roc, calibration, coverage = figure.subplots(1, 3)
    for kind, colour in zip(BOXES, COLOURS, strict=True):
        outcomes = results.outcomes[results.outcomes["kind"] == kind]
        if len(outcomes):
            for column, style, name in [("probability", "-", "model"), ("location", ":", "location only")]:
                curve = roc_curve(outcomes["truth"], outcomes[column])[:2]
                roc.plot(*curve, style, color=colour, label=f"{kind} boxes, {name}")
            calibration.plot(*reliability(outcomes)[:2], "o-", color=colour, label=f"{kind} boxes")
            _plot_coverage(coverage, outcomes, colour, f"{kind} boxes")
    calibration.plot([0, 1], [0, 1], "--", color="grey", label="perfect")
    roc.set(title="ROC", xlabel="False positive rate", ylabel="True positive rate")
    calibration.set(title="Reliability", xlabel='Probability of "yes"', ylabel='Share truly "yes"')
    coverage.set(title="Accuracy against share answered", xlabel="Share answered", ylabel="Accuracy")
    for axes in figure.axes:
        axes.grid(alpha=0.3)
        axes.legend()
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100)
    return png.getvalue()


def _plot_coverage(axes: Axes, outcomes: np.ndarray, colour: str, name: str) -> None:
    """The line answers the most confident questions first; the dot is what the engine answers."""
    right = is_right(outcomes)[np.argsort(-np.abs(outcomes["probability"] - 0.5))]
    counts = np.arange(1, len(right) + 1)
    axes.plot(counts / len(right), np.cumsum(right) / counts, color=colour, label=name)
    if (answered := outcomes["answered"]).any():
        axes.plot(
            answered.mean(), is_right(outcomes)[answered].mean(), "o", color=colour, label="status answered"
        )
