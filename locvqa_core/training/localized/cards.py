"""What a model's card learns from the training questions, and from the validation answers."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from locvqa_core.datasets.question_sets import QuestionSet, Record
from locvqa_core.errors import InputError
from locvqa_core.models.localized.card import KnownQuestion, LocalizedCard, Method, Wording
from locvqa_core.models.localized.inputs import split_words, words_for
from locvqa_core.training.calibrate import LEAST_DECISIVE, decisive_threshold
from locvqa_core.training.localized.config import LocalizedConfig

LEAST_TOKENS = 12  # the paper's; a longer question is kept whole, so that no two are cut to the same words
MOST_QUESTIONS = 2000
Family = tuple[tuple[str, ...], bool | str]


def untrained_card(
    questions: QuestionSet, records: Sequence[Record], config: LocalizedConfig
) -> LocalizedCard:
    """`records` are the training questions that the run will see."""
    answers = tuple(sorted({record.answer for record in records}))
    known = _known_questions(records)
    if not 2 <= len(answers) <= MOST_QUESTIONS or len(known) > MOST_QUESTIONS:
        raise InputError(
            f"The training questions have {len(known)} wordings and {len(answers)} different answers. "
            f"This model needs at least two answers, and at most {MOST_QUESTIONS} of either."
        )
    about, picture = questions.about, questions.picture("train", records[0])
    return LocalizedCard(
        name=config.name or f"{about.name}-{config.architecture.method}",
        description=config.description or f"images like those of the data set '{about.name}'",
        limits=config.limits,
        data=config.data or about.data,
        backbone=config.backbone,
        architecture=config.architecture,
        wording=_wording(records, config),
        answers=answers,
        questions=known,
        pictures=about.pictures,
        is_colour=bool(np.ptp(picture, axis=2).any()),
    )


def calibrated(card: LocalizedCard, records: Sequence[Record], logits: np.ndarray) -> LocalizedCard:
    """Questions with the same answers and scope share their figures, as one alone has too few."""
    known = {tuple(split_words(question.text)): question for question in card.questions}
    families: dict[Family, list[int]] = {}
    for row, record in enumerate(records):
        question = known.get(tuple(split_words(record.question)))
        # A question with one answer in training was never tested against another.
        if question and record.answer in question.answers and len(question.answers) > 1:
            families.setdefault(_family(question), []).append(row)
    fitted = {
        (answers, scope): _temperature_and_threshold(
            logits[np.ix_(rows, [card.answers.index(answer) for answer in answers])],
            np.array([answers.index(records[row].answer) for row in rows]),
        )
        for (answers, scope), rows in families.items()
    }
    questions = tuple(each.model_copy(update=fitted.get(_family(each))) for each in card.questions)
    return card.model_copy(update={"questions": questions})


def _family(question: KnownQuestion) -> Family:
    return question.answers, question.is_about_region or question.text


def _temperature_and_threshold(logits: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    def misfit(temperature: float) -> float:
        return -float(special.log_softmax(logits / temperature, axis=1)[np.arange(len(truth)), truth].sum())

    temperature = round(float(optimize.minimize_scalar(misfit, bounds=(0.5, 20)).x), 3)
    confidence = special.softmax(logits / temperature, axis=1).max(axis=1)
    threshold = decisive_threshold(confidence, logits.argmax(axis=1) == truth, LEAST_DECISIVE)
    return {"temperature": temperature, "decisive": threshold}


def _known_questions(records: Sequence[Record]) -> tuple[KnownQuestion, ...]:
    alike: dict[tuple[str, ...], list[Record]] = {}
    for record in records:
        alike.setdefault(tuple(split_words(record.question)), []).append(record)
    return tuple(_known(alike[words]) for words in sorted(alike))


def _known(records: Sequence[Record]) -> KnownQuestion:
    first = records[0]
    areas = [float(record.mask().mean()) for record in records]
    return KnownQuestion(
        text=first.question.strip(),
        concept=first.concept,
        is_about_region=first.is_about_region,
        shape=first.mask_shape or "rectangle",
        answers=tuple(sorted({record.answer for record in records})),
        areas=(min(areas), max(areas)),
    )


def _wording(records: Sequence[Record], config: LocalizedConfig) -> Wording:
    regions = [record for record in records if record.is_about_region] or records
    frame, shape = Counter((r.mask_size, r.mask_shape or "rectangle") for r in regions).most_common(1)[0][0]
    method = config.architecture.method
    steps = (1, -1) if flips(records, config) else (1,)
    if method is not Method.REGION_IN_TEXT:  # the words are then the same for every region
        records = list({record.question: record for record in records}.values())
    texts = [
        words_for(method, r.question, r.mask()[:, ::step], frame, shape) for r in records for step in steps
    ]
    return Wording(
        words=tuple(sorted({word for text in texts for word in text})),
        tokens=max(LEAST_TOKENS, *map(len, texts)),
        frame=frame,
        region_shape=shape,
    )


def flips(records: Sequence[Record], config: LocalizedConfig) -> bool:
    if config.flips is not None:
        return config.flips
    return not any({"left", "right"} & set(split_words(text)) for text in {r.question for r in records})
