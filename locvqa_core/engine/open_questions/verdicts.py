"""How far a predicted answer can be believed."""

from dataclasses import dataclass

from locvqa_core.models.open_questions.card import (
    ABOUT_DISEASE,
    DIAGNOSIS,
    DISEASE_YES_NO,
    UNFAMILIAR,
    OpenCard,
    Reliability,
)
from locvqa_core.models.open_questions.wording import (
    NOTHING,
    YES_NO,
    names_disease,
    names_side,
    question_key,
)

CONFIDENT = 0.9
OF_DISEASE = (DIAGNOSIS, DISEASE_YES_NO, ABOUT_DISEASE)


@dataclass(frozen=True)
class Verdict:
    """`confidence` is the calibrated probability that the answer is right; `doubt` is None if it is sure."""

    topic: str
    confidence: float
    doubt: str | None


def judge(
    card: OpenCard, question: str, text: str, score: float, fit: float | None, distance: float
) -> Verdict:
    """`fit` is that of the question to the picture, for a familiar question; `distance` is the picture's."""
    topic = topic_of(card, question, text)
    record = card.topics.get(topic)
    confidence = (record or card).calibration(score)
    if text in YES_NO:
        confidence = max(confidence, 0.5)
    doubt = (
        _disease_doubt(topic, record)
        if topic in OF_DISEASE
        else standing_doubt(card, question, text, fit, distance)
    )
    if not doubt and not (record and record.is_reliable):
        doubt = f"The model is not reliable on this topic ({topic}): {_record(record)}."
    if not doubt and confidence < CONFIDENT:
        doubt = "On validation images, answers with this little support were too often wrong."
    return Verdict(topic, confidence, doubt)


def topic_of(card: OpenCard, question: str, text: str) -> str:
    topic = card.familiar.get(question_key(question), UNFAMILIAR)
    if topic != "abnormality" and not names_disease(question) and not names_disease(text):
        return topic
    if text in YES_NO:
        return DISEASE_YES_NO
    return DIAGNOSIS if topic in ("abnormality", UNFAMILIAR) else ABOUT_DISEASE


def standing_doubt(
    card: OpenCard, question: str, text: str, fit: float | None, distance: float
) -> str | None:
    """What no confidence can outweigh."""
    if fit is None:
        return (
            "The model was rarely or never asked this in training, so it may be answering a question that "
            "only looks alike."
        )
    if distance > card.usual_distance:
        return "Few of the training images were like this one."
    if fit < card.least_fit:
        return "In training this was seldom asked of images like this one, so it may not apply here."
    if names_side(question) or names_side(text):
        return "The training answers mix the patient's left and right with the picture's. Check the side."
    if text == NOTHING:
        return "The model can name only some structures, and they were not labelled in every training image."
    return None


def _disease_doubt(topic: str, record: Reliability | None) -> str:
    if topic == DIAGNOSIS:
        return f"Do not rely on this model for a diagnosis: {_record(record)}."
    return f"The model cannot be relied on to judge disease: {_record(record)}."


def _record(record: Reliability | None) -> str:
    if not record or not record.questions:
        return "validation had no such question"
    share = record.right / record.questions
    return f"on validation images it was right in {share:.0%} of {record.questions:,} such questions"
