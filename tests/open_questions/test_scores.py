import pytest
from hypothesis import given
from hypothesis import strategies as st

from locvqa_core.datasets.open_questions.vqa_med import accepted_answers
from locvqa_core.errors import InputError
from locvqa_core.evaluation.open_questions.runs import run_line, score_run
from locvqa_core.evaluation.open_questions.scores import accuracy, bleu


@pytest.mark.parametrize(
    ("prediction", "reference", "right", "overlap"),
    [
        ("Pulmonary Embolism.", "pulmonary embolism", 1, 1),
        ("no", "no", 1, 1),
        ("yes", "no", 0, 0),
        ("the two kidneys", "2 kidneys", 1, 0.8409),
        ("pulmonary emboli", "pulmonary embolism", 0, 0.8409),
        ("fractures of femur", "femur fracture", 0, 1),
        ("embolism", "pulmonary embolism", 0, 0.3679),
        ("non hodgkin lymphoma", "non-hodgkin lymphoma", 1, 0.7598),
        ("neoplasm", "anaplastic oligodendroglioma#multi-cystic complex mass#neoplasm", 1, 1),
        ("acute left middle cerebral artery infarct", "left middle cerebral artery infarction", 0, 0.7598),
    ],
)
def test_the_official_scores(prediction, reference, right, overlap):
    assert accuracy(prediction, accepted_answers(reference, "")) == right
    assert bleu(prediction, accepted_answers(reference, "")) == pytest.approx(overlap, abs=5e-5)


@given(st.text(max_size=40), st.text(max_size=40))
def test_any_answer_matches_itself_and_scores_stay_in_range(one, other):
    assert accuracy(one, [other, one]) == bleu(one, [other, one]) == 1
    assert 0 <= bleu(one, [other]) <= 1


def test_a_decimal_point_is_not_punctuation():
    assert not accuracy("2.5 cm", ["25 cm"])


@pytest.mark.parametrize("middle", ["", "what?|", "organ|what?|"])
def test_a_run_is_scored_against_each_layout_of_references(tmp_path, middle):
    (tmp_path / "run").write_text(run_line("a", "x|y") + run_line("b", "embolism"))
    (tmp_path / "reference").write_text(f"a|{middle}z#X Y\nb|{middle}pulmonary embolism")
    scores = score_run(tmp_path / "run", tmp_path / "reference")
    assert scores == {"questions": 2, "accuracy": 0.5, "bleu": pytest.approx((1 + 0.3679) / 2, abs=1e-4)}


@pytest.mark.parametrize(
    ("run", "reference", "message"),
    [
        ("b|no\na|no", "a|no\nb|no", "line 1 is about 'b', not 'a'"),
        ("a|no", "a|no\nb|no", "1 answers for 2"),
        ("a|no\nb|", "a|no\nb|no", "line 2 is not"),
        ("a|no", "a|what is it?", "holds questions"),
    ],
)
def test_a_run_that_does_not_fit_its_reference_is_refused(tmp_path, run, reference, message):
    (tmp_path / "run").write_text(run)
    (tmp_path / "reference").write_text(reference)
    with pytest.raises(InputError, match=message):
        score_run(tmp_path / "run", tmp_path / "reference")
