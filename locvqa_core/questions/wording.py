"""A Query in standard words, which parse back to the same Query."""

import re

from locvqa_core.imaging.measurements import Quantity
from locvqa_core.questions.query import Intent, Query, Target
from locvqa_core.questions.vocabulary import side_of

_OF_VALUES = (Quantity.MEAN, Quantity.MINIMUM, Quantity.MAXIMUM)


def in_standard_words(query: Query) -> str:
    place = f"this {query.scope}"
    names = (" and " if query.needs_all or query.negated else " or ").join(map(_name, query.targets))
    match query.intent:
        case Intent.PRESENCE if query.negated:
            return f"Is {place} free of {names}?"
        case Intent.PRESENCE:
            plural = re.search("[^aius]s$", query.targets[0].name)
            return f"{'Are' if plural else 'Is'} there {names} in {place}?"
        case Intent.IDENTITY if query.negated:
            return f"Is most of {place} something other than {names}?"
        case Intent.IDENTITY:
            return f"Is most of {place} {names}?"
        case Intent.CONTENTS:
            return f"Which is {place}: {names}?" if names else f"What is in {place}?"
        case Intent.SHARE:
            return f"How much of {place} is {names}?"
        case Intent.SIDE:
            return f"Which {query.targets[0].name} is {place}?" if names else f"Which side is {place} on?"
        case Intent.MEASURE:
            quantity = f"{query.quantity} value" if query.quantity in _OF_VALUES else query.quantity
            return f"What is the {'size' if query.any_size else quantity} of {place}?"
        case Intent.LEARNED:
            return query.understood_as


def _name(target: Target) -> str:
    either = not side_of(target.name) and any(map(side_of, target.concepts))
    return f"{target.name} (either side)" if either else target.name
