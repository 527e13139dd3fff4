"""The questions of a batch: one a line, or a table with a `question` column."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from locvqa_core.errors import Declined, InputError
from locvqa_core.io.sheets import find_header, read_lines, records
from locvqa_core.questions.parser import Parser, words_of_question

MAX_QUESTIONS = 1000
QUESTION_NAMES = dict.fromkeys(["question", "questions", "questiontext"], "question")
_OPENER = re.compile(
    r"\W*(is|are|does|do|can|has|what|which|where|how|any|measure|give|tell)\b", re.IGNORECASE
)


def read_questions(path: Path) -> tuple[str, ...]:
    """Empty lines and lines that start with # are passed over."""
    lines = ["\n" if line.lstrip().startswith("#") else line for line in read_lines(path)]
    header = find_header(lines, {**QUESTION_NAMES, "scan": "scan"}, "question")
    if header is not None and "scan" in header.columns:
        raise InputError(f"{path} has a 'scan' column, so it is a manifest. Pass it with --manifest.")
    if header is not None and sum(map(bool, header.titles)) > 1:
        numbered = [(line, record["question"]) for line, record in records(path, lines, header)]
    else:
        start = header.line if header else 0
        numbered = [
            (at, text) for at, line in enumerate(lines[start:], start + 1) if (text := _lone_cell(line))
        ]
        if open_quote := next((at for at, _ in numbered if lines[at - 1].count('"') % 2), None):
            raise InputError(
                f"{path}, line {open_quote}: a quote is not closed. Keep each question on one line."
            )
        if header is None and numbered:
            _refuse_title(path, *numbered[0])
    if not numbered:
        raise InputError(f"{path} holds no question. Write one on each line.")
    try:
        return checked_questions(text for _, text in numbered)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def checked_questions(texts: Iterable[str]) -> tuple[str, ...]:
    """Each question once. One that is empty or too long stops the run before it starts."""
    questions = tuple(dict.fromkeys(" ".join(unicodedata.normalize("NFC", text).split()) for text in texts))
    if len(questions) > MAX_QUESTIONS:
        raise InputError(
            f"There are {len(questions):,} questions; the limit is {MAX_QUESTIONS:,}. Ask fewer."
        )
    for question in questions:
        with suppress(Declined):  # That is for its row to say.
            words_of_question(question)
    return questions


def _lone_cell(line: str) -> str:
    """Commas inside a line are the question's own; a spreadsheet adds quotes, and separators around it."""
    text = line.strip(",;\t \n\xa0")
    if len(text) > 1 and text[0] == text[-1] == '"':
        text = text[1:-1].replace('""', '"')
    return text.strip(',;\t "')


def _refuse_title(path: Path, line: int, text: str) -> None:
    if not ("?" in text or _OPENER.match(text) or _is_understood(text)):
        raise InputError(
            f"{path}, line {line}: '{text[:60]}' looks like a title, not a question. "
            "Start it with # to pass over it, or end it with a question mark to ask it."
        )


def _is_understood(text: str) -> bool:
    try:
        Parser(()).parse(text)
    except Declined:
        return False
    return True
