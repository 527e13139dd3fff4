"""A question set's figures as tables: one model's, and a comparison's in Markdown."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from locvqa_core.evaluation.localized.metrics import OVERALL, over_seeds
from locvqa_core.evaluation.metrics import Figures
from locvqa_core.evaluation.tables import Table

TITLES = {"accuracy": "Accuracy", "auc": "AUC", "ap": "AP", "agreement": "Agreement"}


def figure_table(figures: Figures) -> Table:
    """One model's."""
    return Table(
        f"{figures['questions'][OVERALL]:,} {figures['split']} questions, none declined",
        ["Figure", "Value"],
        [
            [f"{title}, {name}", f"{value:.3f}"]
            for group, title in TITLES.items()
            for name, value in figures[group].items()
            if value is not None
        ],
    )


def comparison_tables(runs: Mapping[str, Sequence[Figures]]) -> str:
    """`runs` holds each row's figures, one for each seed."""
    rows = {name: over_seeds(seeds) for name, seeds in runs.items()}
    first = next(iter(runs.values()))[0]
    types, objects = (
        [name for name in sorted(first[group]) if name != OVERALL] for group in ("accuracy", "auc")
    )
    columns = {"AUC": ("auc", OVERALL), "AP": ("ap", OVERALL), "Accuracy": ("accuracy", OVERALL)}
    columns |= {f"Accuracy, {name}": ("accuracy", name) for name in types if len(types) > 1}
    columns |= {f"Agreement, {name}": ("agreement", name) for name in first["agreement"]}
    overall = [
        [name, str(len(runs[name])), *(_cell(row[group][key]) for group, key in columns.values())]
        for name, row in rows.items()
    ]
    counts = ", ".join(f"{first['questions'][name]} {_plain(name)}" for name in types)
    parts = [
        f"Questions ({first['split']}): {counts}. Mean and deviation over seeds. "
        "AUC and AP are of region questions.",
        _table(["Method", "Seeds", *columns], overall),
    ]
    for group in ("auc", "ap"):
        by_object = [[name, *(_cell(row[group][name]) for row in rows.values())] for name in objects]
        parts.append(_table([f"{TITLES[group]} by object", *rows], by_object))
    return "\n\n".join(parts) + "\n"


def _cell(spread: Mapping[str, Any]) -> str:
    if spread["mean"] is None:
        return "n/a"
    return f"{spread['mean']:.3f}" + ("" if spread["deviation"] is None else f" ± {spread['deviation']:.3f}")


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [list(map(_plain, heads)), ["---"] * len(heads), *([_plain(row[0]), *row[1:]] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _plain(text: str) -> str:
    """Names come from users' files, and must not be read as markup."""
    return re.sub(r"([\\`*_\[\]<>|&!])", r"\\\1", " ".join(text.split()))
