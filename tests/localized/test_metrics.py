import pytest

from locvqa_core.datasets.question_sets import read_question_set
from locvqa_core.evaluation.localized.controls import location_only, question_only
from locvqa_core.evaluation.localized.metrics import Prediction, over_seeds, score
from locvqa_core.evaluation.localized.scoring import score_split
from locvqa_core.evaluation.localized.tables import comparison_tables
from tests.localized.miniatures import RIS


def test_figures_match_a_hand_count(instruments):
    records = read_question_set(instruments).splits["test"][:4]  # yes and no for each object
    figures = score(records, [Prediction.of_yes(yes) for yes in (0.9, 0.6, 0.4, 0.7)])
    assert figures["accuracy"] == {"overall": 0.25, "region": 0.25}
    assert figures["auc"] == {"overall": 0.5, RIS[0]: 1.0, RIS[1]: 0.0}
    assert figures["ap"] == {"overall": 0.75, RIS[0]: 1.0, RIS[1]: 0.5}


def test_a_type_that_a_model_cannot_answer_has_no_figure_and_nor_has_the_whole(dme):
    records = read_question_set(dme).splits["test"]
    figures = score(
        records, [Prediction(r.answer, r.answer == "yes") if r.concept else None for r in records]
    )
    assert figures["accuracy"] == {
        "overall": None,
        "grade": None,
        "whole": 1.0,
        "macula": None,
        "region": 1.0,
    }


@pytest.mark.parametrize(
    ("largest_yes", "expected"), [(0.2, [0.0, 0.0]), (0.9, [1.0, 0.0]), (1.0, [1.0, 1.0])]
)
def test_agreement_counts_a_yes_that_a_larger_region_takes_back(instruments, largest_yes, expected):
    def predictor(split, records):
        return [Prediction.of_yes(float(record.mask().mean() <= largest_yes)) for record in records]

    assert (
        list(score_split(predictor, read_question_set(instruments), "test")["agreement"].values()) == expected
    )


def test_the_controls_see_only_the_question_or_only_the_place(instruments, dme):
    questions = read_question_set(instruments)
    assert score_split(question_only(questions), questions, "test")["auc"]["overall"] == 0.5
    questions = read_question_set(dme)
    yes, no = (questions.splits["train"][n] for n in (3, 4))
    questions.splits["train"] = (
        yes.model_copy(update={"answer": "yes"}),
        no.model_copy(update={"answer": "no"}),
    ) * 4
    assert [each.answer for each in location_only(questions)("test", [yes, no])] == ["yes", "no"]


def test_tables_give_mean_and_sample_deviation_and_keep_names_as_text():
    def run(value):
        groups = {group: {"overall": value} for group in ("accuracy", "auc", "ap")}
        return {"split": "test", "questions": {"overall": 4}, "agreement": {"concentric": None}, **groups}

    assert over_seeds([run(0.7), run(0.8), run(0.9)])["auc"]["overall"] == {"mean": 0.8, "deviation": 0.1}
    tables = comparison_tables({"a|<b>": [run(0.7), run(0.8), run(0.9)], "once": [run(0.5)]})
    assert (
        r"| a\|\<b\> | 3 | 0.800 ± 0.100 |" in tables
        and "| once | 1 | 0.500 | 0.500 | 0.500 | n/a |" in tables
    )
