import numpy as np
import pytest

from locvqa_core.evaluation.controls import question_only
from locvqa_core.evaluation.metrics import summarise
from locvqa_core.evaluation.protocol import OUTCOME, Results


def test_figures_match_a_worked_example():
    outcomes = np.zeros(4, OUTCOME)
    outcomes["kind"] = "small"
    outcomes["truth"] = True, True, False, False
    outcomes["probability"] = 0.95, 0.5, 0.85, 0.05
    outcomes["answered"] = True, False, True, True
    outcomes["declined"] = False, True, False, False
    outcomes["location"] = 0, 0, 1, 1
    figures = summarise(Results(("liver",), outcomes, [True, False], []))
    small = figures["kinds"]["small"]
    assert (small["auc"], small["location_only_auc"], small["question_only_auc"]) == (0.75, 0, 0.5)
    assert (small["answered"], small["wrongly_answered"], small["declined"]) == (0.75, 0.25, 0.25)
    assert small["right_when_answered"] == pytest.approx(2 / 3, abs=1e-4)
    assert figures["boxes"]["calibration_error"] == pytest.approx((0.05 + 0.5 + 0.85 + 0.05) / 4)
    assert (figures["segments_named"], small["auc_interval"]) == (0.5, None)


def test_the_question_only_control_exploits_an_unbalanced_structure():
    assert question_only(np.array([4, 4, 7, 7]), np.array([True, True, True, False])).tolist() == [
        1,
        1,
        0.5,
        0.5,
    ]
