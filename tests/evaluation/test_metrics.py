import numpy as np
import pytest

from locvqa_core.datasets.labelled import LabelledScan
from locvqa_core.evaluation.controls import LocationAtlas, question_only
from locvqa_core.evaluation.metrics import summarise
from locvqa_core.evaluation.protocol import OUTCOME, Results
from locvqa_core.imaging.scan import Scan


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
    rates = question_only(np.array([4, 4, 7, 7]), np.array([True, True, True, False]))
    assert rates.tolist() == [1, 1, 0.5, 0.5]


def test_the_location_control_peaks_where_each_structure_lay_on_any_slice():
    labels = np.zeros((40, 128, 64), np.uint8)
    labels[0, 20, 50], labels[39, 100, 10] = 1, 2
    atlas = LocationAtlas([LabelledScan.complete(Scan.from_array(labels), labels, 2)], 2)
    assert np.argwhere(atlas.maps == 1).tolist() == [[0, 10, 50], [1, 50, 10]]
