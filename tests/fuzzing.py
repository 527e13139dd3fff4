"""Seeded damage to bytes and to JSON."""

import copy
import random

ODD_VALUES = [
    *(None, True, 0, -1, 3, 2**31, 10**30, 10**400, 1e-300, 1e308, float("nan"), float("inf")),
    *("", " ", "x" * 300, "../..", "/", "\0", "\ud800", "é肝", "os:getcwd"),
    *([], [[]], [None], [0, 0, 0], [1e300] * 3, ["a"] * 3, {}, {"": None}),
]


def truncations(content, count, seed=0):
    """Headers and ends, where the structure is, get as many cuts as all the rest."""
    chance, size = random.Random(seed), len(content)
    spans = [(0, size), (0, min(size, 1500)), (max(0, size - 300), size)]
    return [content[: chance.randrange(*spans[number % 3])] for number in range(count)]


def misprints(content, count, seed=0, alphabet=range(256), start=0):
    """Copies with one byte changed."""
    chance = random.Random(seed)
    for _ in range(count):
        at = chance.randrange(start, len(content))
        yield content[:at] + bytes([chance.choice(alphabet)]) + content[at + 1 :]


def mutations(document, count, seed=0):
    """Copies with one value dropped or replaced, at any depth."""
    chance = random.Random(seed)
    for _ in range(count):
        holder = mutated = copy.deepcopy(document)
        key = _any_key(holder, chance)
        while isinstance(holder[key], dict | list) and holder[key] and chance.random() < 0.8:
            holder = holder[key]
            key = _any_key(holder, chance)
        if chance.random() < 0.15:
            del holder[key]
        else:
            holder[key] = chance.choice(ODD_VALUES)
        yield mutated


def _any_key(holder, chance):
    return chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
