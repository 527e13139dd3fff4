"""What a model can read and say, from its training questions."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from locvqa_core.datasets.open_questions.items import Item
from locvqa_core.evaluation.open_questions.scores import normalised
from locvqa_core.models.card import Source
from locvqa_core.models.open_questions.card import Faithful, OpenCard
from locvqa_core.models.open_questions.wording import (
    CONTENTS,
    NOTHING,
    answer_words,
    key_words,
    names_disease,
    names_side,
    question_key,
)
from locvqa_core.training.open_questions.config import OpenConfig

LEAST_PICTURES = 8  # a question asked of fewer is unfamiliar: its answer may only be remembered
EXAMPLES = 8


def spellings(items: Sequence[Item]) -> dict[str, str]:
    """For each answer, the commonest spelling of those that score alike."""
    counts = Counter(item.answers[0] for item in items)
    commonest = {normalised(answer): answer for answer, _ in reversed(counts.most_common())}
    return {answer: commonest[normalised(answer)] for answer in counts}


def untrained_card(items: Sequence[Item], config: OpenConfig) -> OpenCard:
    answers = set(spellings(items).values())
    if isinstance(config.design, Faithful):
        answers = {word for answer in answers for word in answer_words(answer)}
    keys = {question: question_key(question) for question in {item.question for item in items}}
    asked = defaultdict(list)
    for item in items:
        asked[keys[item.question]].append(item)
    often = {
        key: each for key, each in asked.items() if len({item.picture for item in each}) >= LEAST_PICTURES
    }
    sources = sorted({item.source for item in items})
    return OpenCard(
        name=config.name or config.design.name,
        description=config.description
        or f"Open questions on single images like those of {', '.join(sources)}",
        limits=config.limits,
        data=config.data or Source(credit=", ".join(sources)),
        design=config.design,
        words=tuple(sorted({word for question in keys for word in key_words(question)})),
        pictures=len({item.picture for item in items}),
        answers=tuple(sorted(answers)),
        structures=tuple(
            sorted(
                {item.answers[0] for item in items if item.region and item.question == CONTENTS} - {NOTHING}
            )
        ),
        examples=_examples(list(often.values())),
        familiar={key: _topic(often[key]) for key in sorted(often)},
    )


def _topic(items: Sequence[Item]) -> str:
    category = Counter(item.category for item in items).most_common(1)[0][0]
    return "contents of a region" if category.startswith("contents") else category


def _examples(questions: list[list[Item]]) -> tuple[str, ...]:
    """The commonest question of each topic, where it is one that can get a sure answer."""
    examples: dict[str, str] = {}
    for items in sorted(questions, key=len, reverse=True):
        text = items[0].question
        if not (names_disease(text) or names_side(text)):
            examples.setdefault(_topic(items), text[0].upper() + text[1:])
    return tuple(examples.values())[:EXAMPLES]
