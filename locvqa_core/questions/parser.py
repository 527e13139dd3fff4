"""Turning a question's text into a Query, or declining it."""

from collections.abc import Sequence
from itertools import chain, islice, product

from locvqa_core.errors import Declined, InputError
from locvqa_core.files import digest
from locvqa_core.questions.advice import as_typed, example_questions, nearest_questions, quoted
from locvqa_core.questions.grammar import Search, fillers, grammar_words
from locvqa_core.questions.lexicon import Lexicon
from locvqa_core.questions.meaning import query_of
from locvqa_core.questions.query import Query
from locvqa_core.questions.slips import Slips
from locvqa_core.questions.synonyms import Synonym, read_synonyms
from locvqa_core.questions.targets import NoSuchSide
from locvqa_core.questions.vocabulary import SIDES
from locvqa_core.questions.words import Words, joined, split_words, without_fillers

MAX_CHARACTERS = 500
_MAX_CORRECTED_FORMS = 24
_RESERVED = {*SIDES, "no", "not", "and", "or", "the", "a", "any", "is", "in", "this", "here", "region"}


class Parser:
    """Reads questions about one model's concepts, with the user's synonyms as they are now.

    Attributes:
        fingerprint: A digest that changes when the synonyms do.

    Example:
        >>> Parser(["left kidney", "right kidney"]).parse("R kidney in ROI?").understood_as
        'Is there right kidney in this region?'
    """

    def __init__(self, concepts: Sequence[str]) -> None:
        synonyms = read_synonyms()
        _check_not_grammar(synonyms)
        self._concepts = tuple(concepts)
        self._lexicon = Lexicon(concepts, synonyms)
        self._known = grammar_words() | self._lexicon.words
        self._slips = Slips(self._known)
        self._fillers = fillers() - self._lexicon.words
        entries = sorted({(synonym.words, synonym.concept) for synonym in synonyms})
        self.fingerprint = digest(entries)

    def suggestions(self) -> list[str]:
        return example_questions(self._concepts)

    def parse(self, text: str) -> Query:
        """Raises Declined unless every word is understood and the question has exactly one meaning."""
        words = words_of_question(text)
        try:
            return self._only_meaning(self._corrected_forms(words))
        except Declined as declined:
            offers = quoted(nearest_questions(words, self._lexicon), " or ")
            raise Declined(f"{as_typed(str(declined), text)} You can ask {offers}") from None

    def _corrected_forms(self, words: Words) -> list[Words]:
        options = [
            [(word,)]
            if word in self._known
            else self._slips.corrections(word) or self._slips.within_name(before, word, after)
            for before, word, after in zip(("", *words[:-1]), words, (*words[1:], ""), strict=True)
        ]
        forms = [tuple(chain(*parts)) for parts in islice(product(*options), _MAX_CORRECTED_FORMS + 1)]
        if not 0 < len(forms) <= _MAX_CORRECTED_FORMS:
            unknown = [word for word, option in zip(words, options, strict=True) if not option]
            unknown = unknown or [word for word in words if word not in self._known]
            lacking = [
                " ".join(m.words) for m in self._lexicon.mentions_in(words).values() if not m.name.concepts
            ]
            raise Declined(f"I did not understand {quoted(dict.fromkeys(unknown + lacking))}.")
        return list(dict.fromkeys(bare for form in forms for bare in without_fillers(form, self._fillers)))

    def _only_meaning(self, forms: list[Words]) -> Query:
        searches = [Search(words, self._lexicon.mentions_in(words)) for words in forms]
        queries: set[Query] = set()
        objections: list[Declined] = []
        for reading in chain.from_iterable(search.readings() for search in searches):
            try:
                queries.add(query_of(reading, self._lexicon))
            except Declined as declined:
                objections.append(declined)
        if queries:
            objections = [objection for objection in objections if not isinstance(objection, NoSuchSide)]
        if objections:
            raise min(objections, key=str)
        if not queries:
            raise Declined(_where_stuck(max(searches, key=lambda search: search.furthest)))
        if len(queries) > 1:
            meanings = quoted(sorted({query.understood_as for query in queries}), " or ")
            raise Declined(f"The question could mean {meanings}")
        return queries.pop()


def words_of_question(text: str) -> Words:
    """Raises InputError for text that is too long or empty, whatever the model."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The question has over {MAX_CHARACTERS} characters. Ask one short thing at a time.")
    words = split_words(text)
    if not words:
        raise InputError('The question is empty. Type one, such as "What is in this region?"')
    return words


def _where_stuck(search: Search) -> str:
    if lacking := [" ".join(m.words) for m in search.mentions.values() if not m.name.concepts]:
        return f"The model does not know {quoted(dict.fromkeys(lacking))}."
    cut = search.furthest
    if search.words[cut : cut + 1] in (("n't",), ("'s",)):
        cut = max(cut - 1, 0)
    read, rest = joined(search.words[:cut]), joined(search.words[cut:])
    if not rest:
        return f"The question seems unfinished after {quoted([read])}." if read else "No question was asked."
    return f"I did not understand {quoted(filter(None, (rest, read)), ' after ')}."


def _check_not_grammar(synonyms: Sequence[Synonym]) -> None:
    for synonym in synonyms:
        if len(synonym.words) == 1 and synonym.words[0] in _RESERVED:
            raise InputError(f'{synonym.origin}: "{synonym.words[0]}" has a meaning in questions. Remove it.')
