"""From one reading of a question to its Query."""

from dataclasses import replace

from locvqa_core.errors import Declined
from locvqa_core.imaging.measurements import Quantity
from locvqa_core.questions.grammar import Reading
from locvqa_core.questions.lexicon import Lexicon
from locvqa_core.questions.query import Intent, Query, Scope, Target
from locvqa_core.questions.targets import Item, check_independent, items_of, targets_of
from locvqa_core.questions.vocabulary import side_of, without_side
from locvqa_core.questions.wording import in_standard_words

_NEGATIONS = ("not", "absent", "free")
_REFUSALS = {
    "why:negative_question": 'A "yes" to a question with "n\'t" can be read both ways.',
    "why:organ_measure": "Measurements are of the drawn region, not of an organ. Outline it and ask again.",
    "why:share_of_organ": "I can tell how much of the region is a structure, but not the reverse.",
    "why:whole_organ": "I can tell whether some of a structure is there, but not whether all of it is.",
    "why:direction": "The sizes given are the axial long and short axis and the 3D diameter. Name one.",
    "why:several": "Ask for one measurement at a time.",
    "why:suv": "SUV is not computed. Values are given in the scan's own unit.",
}


def query_of(reading: Reading, lexicon: Lexicon) -> Query:
    marks = [entry for entry in reading if isinstance(entry, str)]
    for mark in marks:
        if mark in _REFUSALS:
            raise Declined(_REFUSALS[mark])
    if {"command", "alone"} <= set(marks):  # "Check the liver" and "OK liver?" may ask whether it is healthy.
        raise Declined("I can tell where a structure is, but not assess it.")
    items = items_of(reading)
    check_independent(items, lexicon)
    targets = tuple(dict.fromkeys(target for item in items for target in targets_of(item)))
    if "identity" in marks and any("or" in item.mention.words for item in items):
        raise Declined(f'The model knows "{targets[0].name}" only as one structure.')
    negations = [mark for mark in marks if mark in _NEGATIONS]
    if len(negations) > 1:
        raise Declined("The question is negated twice.")
    if negations and "echo" in marks:  # "This is not liver, is it?"
        raise Declined('A "yes" to that can be read both ways. Ask it without the negation.')
    intent = next(Intent(mark) for mark in marks if mark in tuple(Intent))
    query = Query(intent, "", targets, negated=bool(negations), scope=_scope(marks), caveat=_caveat(items))
    query = _COMPLETIONS[intent](query, marks)
    of_region_only = {intent, query.intent} & {Intent.IDENTITY, Intent.SIDE, Intent.MEASURE}
    if query.scope is not Scope.REGION and of_region_only:
        raise Declined("That can be asked of a drawn region only.")
    names_side = query.intent is Intent.SIDE or any(side_of(target.name) for target in query.targets)
    return replace(query, names_side=names_side, understood_as=in_standard_words(query))


def _scope(marks: list[str]) -> Scope:
    scopes = [scope for scope in Scope if scope in marks]
    if len(scopes) > 1:
        raise Declined(f"It is not clear whether the {scopes[0]} or the {scopes[1]} is meant.")
    return scopes[0] if scopes else Scope.REGION


def _caveat(items: list[Item]) -> str | None:
    for name in (item.mention.name for item in items):
        if name.part:
            return (
                f'The model knows "{name.structure}" only as one structure, '
                f"so what it found may not be the {name.part}."
            )
    return None


def _presence(query: Query, marks: list[str]) -> Query:
    said = set(marks)
    offers_choice = ("or" in said and query.scope is Scope.REGION) or (
        {"left", "right"} <= said and "or" not in said
    )
    if "alone" in said and offers_choice and not said & {"and", "both", "some", "not"}:
        return _identity(
            replace(query, intent=Intent.IDENTITY), marks
        )  # "Liver or spleen?", "L or R kidney?"
    joined_by_and = "and" in marks or "both" in marks
    if joined_by_and and "or" in marks:
        raise Declined('The question mixes "and" with "or". Ask the parts one at a time.')
    if "comma" in marks and not ({"and", "or", "not", "free"} & set(marks)):
        raise Declined('It is not clear whether all of these or any are meant. Put in "and" or "or".')
    unclear_negation = ("not" in marks and joined_by_and) or (
        said & {"absent", "of_each"} and said & {"or", "some"}
    )
    if unclear_negation:
        raise Declined("It is not clear how much the negation covers.")
    return replace(query, needs_all=joined_by_and and not query.negated and len(query.targets) > 1)


def _identity(query: Query, marks: list[str]) -> Query:
    if "both" in marks:
        raise Declined("A region can be mostly one structure only.")
    concepts = tuple(dict.fromkeys(concept for target in query.targets for concept in target.concepts))
    asks_side = {"left", "right"} <= set(marks) and len(set(map(without_side, concepts))) == 1
    if not asks_side and len(query.targets) == 1:
        return query
    if query.negated:
        raise Declined("It is not clear how much the negation covers.")
    if asks_side:
        target = Target(without_side(concepts[0]), tuple(sorted(concepts)))
        return _side(replace(query, intent=Intent.SIDE, targets=(target,)), marks)
    return replace(query, intent=Intent.CONTENTS)


def _share(query: Query, marks: list[str]) -> Query:
    if len(query.targets) > 1:
        raise Declined("A share is given for one structure at a time.")
    return query


def _side(query: Query, marks: list[str]) -> Query:
    for target in query.targets:
        if {side_of(concept) for concept in target.concepts} != {"left", "right"}:
            raise Declined(f'The model does not know a left and a right "{target.name}" to choose between.')
    return query


def _measure(query: Query, marks: list[str]) -> Query:
    quantity = next((Quantity[mark] for mark in marks if mark.isupper()), None)
    return replace(query, quantity=quantity or Quantity.VOLUME, any_size=quantity is None)


_COMPLETIONS = {
    Intent.PRESENCE: _presence,
    Intent.IDENTITY: _identity,
    Intent.CONTENTS: lambda query, marks: query,
    Intent.SHARE: _share,
    Intent.SIDE: _side,
    Intent.MEASURE: _measure,
}
