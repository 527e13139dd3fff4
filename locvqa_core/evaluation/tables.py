"""The figures as tables of text, for the terminal and the HTML report alike."""

from dataclasses import dataclass
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

SEGMENT_FIGURES = {
    "own_structure_answered_yes": 'Segments whose own structure gets an answered "yes"',
    "segments_named": 'Segments named first by "What is in this region?"',
    "own_name_confirmed": '"Is this X?" with the right name: answered "yes"',
    "own_name_denied": '"Is this X?" with the right name: answered "no"',
    "other_name_denied": '"Is this X?" with a wrong name: answered "no"',
    "other_name_confirmed": '"Is this X?" with a wrong name: answered "yes"',
}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]


def tables(figures: dict[str, Any]) -> list[Table]:
    if "boxes" not in figures:
        return [_answers(figures)]
    boxes = figures["boxes"]
    every = [
        Table(
            f"AUC on {figures['patients']} {figures['split']} patients",
            ["Regions", "Questions", "Model", "95% interval", "Location only", "Question only"],
            [
                [
                    kind,
                    str(each["questions"]),
                    _number(each["auc"]),
                    "-".join(map(_number, each["auc_interval"] or [None])),
                    _number(each["location_only_auc"]),
                    _number(each["question_only_auc"]),
                ]
                for kind, each in figures["kinds"].items()
                if each["auc"] is not None
            ],
        ),
        _statuses("Status", "Regions", {"all boxes": boxes, **figures["kinds"]}),
        Table(
            "Other figures",
            ["Figure", "Value"],
            [
                ["Expected calibration error on boxes", _number(boxes["calibration_error"])],
                *([label, percent(figures[key])] for key, label in SEGMENT_FIGURES.items()),
            ],
        ),
        Table(
            "By structure",
            ["Structure", "AUC, large", "AUC, small", "Organ-shaped, wrong", "Absent, wrong"],
            [
                [
                    name,
                    *(_number(each[kind]["auc"]) for kind in ("large", "small")),
                    *(percent(each[kind]["wrongly_answered"]) for kind in ("organ-shaped", "absent")),
                ]
                for name, each in figures["structures"].items()
            ],
        ),
        _statuses("By size of box", "Side", figures["box_sizes"]),
    ]
    return [table for table in every if table.rows]


def print_tables(every: list[Table]) -> None:
    for table in every:
        shown = RichTable(*table.header, title=Text(table.title), title_justify="left", box=box.SIMPLE_HEAD)
        shown.min_width = len(table.title)
        for row in table.rows:
            shown.add_row(*map(Text, row))
        Console().print(shown)


def _answers(figures: dict[str, Any]) -> Table:
    groups = [("all", figures), *figures["concepts"].items()]
    return Table(
        f"Yes/no questions of the {figures['split']} split",
        ["Concept", "Questions", "AUC", "Accuracy"],
        [[name, str(e["questions"]), _number(e["auc"]), _number(e["accuracy"])] for name, e in groups],
    )


def _statuses(title: str, first: str, groups: dict[str, Any]) -> Table:
    keys = ("answered", "right_when_answered", "wrongly_answered", "declined")
    return Table(
        title,
        [first, "Questions", "Answered", "Right when answered", "Wrongly answered", "Declined"],
        [
            [name, str(each["questions"]), *(percent(each[key]) for key in keys)]
            for name, each in groups.items()
            if each["questions"]
        ],
    )


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"
