"""Learning from validation pictures what the model's scores are worth, and where it must stay unsure."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from locvqa_core.engine.open_questions.verdicts import CONFIDENT, OF_DISEASE, standing_doubt, topic_of
from locvqa_core.evaluation.open_questions.figures import Outcome
from locvqa_core.models.card import Sigmoid
from locvqa_core.models.open_questions.card import OpenCard, Reliability
from locvqa_core.training.calibrate import fit_sigmoid

USUAL_QUANTILE, DISTANCE_QUANTILE, DISTANCE_MARGIN = 0.95, 0.99, 1.05
FIT_QUANTILE = 0.1
USUAL_FIT = -0.1  # a question asked of every picture has a fit of about 0
LEAST_CONFIDENT = 30
RIGHT_WHEN_CONFIDENT = 0.93
SHRINKAGE = 2.0


def calibrated(card: OpenCard, outcomes: Sequence[Outcome]) -> OpenCard:
    outcomes = [outcome for outcome in outcomes if not outcome.is_control]
    distances = list({outcome.item.picture: outcome.distance for outcome in outcomes}.values())
    fits = [outcome.fit for outcome in outcomes if outcome.fit is not None]
    card = card.model_copy(
        update={
            "max_distance": round(
                DISTANCE_MARGIN * float(np.quantile(distances, DISTANCE_QUANTILE)) + 1e-3, 3
            ),
            "usual_distance": round(float(np.quantile(distances, USUAL_QUANTILE)) + 1e-3, 3),
            "least_fit": round(min(float(np.quantile(fits or [0], FIT_QUANTILE)), USUAL_FIT), 3),
            "calibration": _sigmoid(outcomes, Sigmoid()),
        }
    )
    topics = defaultdict(list)
    for outcome in outcomes:
        topics[topic_of(card, outcome.item.question, outcome.text)].append(outcome)
    records = {topic: _reliability(card, topic, topics[topic]) for topic in sorted(topics)}
    return card.model_copy(update={"topics": records})


def _reliability(card: OpenCard, topic: str, outcomes: Sequence[Outcome]) -> Reliability:
    calibration = _sigmoid(outcomes, card.calibration)
    confident = [
        each.is_right
        for each in outcomes
        if calibration(each.score) >= CONFIDENT
        and not standing_doubt(card, each.item.question, each.text, each.fit, each.distance)
    ]
    is_proven = len(confident) >= LEAST_CONFIDENT and sum(confident) >= RIGHT_WHEN_CONFIDENT * len(confident)
    return Reliability(
        questions=len(outcomes),
        right=sum(outcome.is_right for outcome in outcomes),
        confident=len(confident),
        confident_right=sum(confident),
        is_reliable=is_proven and topic not in OF_DISEASE,
        calibration=calibration,
    )


def _sigmoid(outcomes: Sequence[Outcome], prior: Sigmoid) -> Sigmoid:
    scores, truth = np.array([(each.score, each.is_right) for each in outcomes]).T
    return fit_sigmoid(scores, truth > 0, prior, SHRINKAGE)
