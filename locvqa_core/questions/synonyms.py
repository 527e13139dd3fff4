"""The user's own names for structures."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_config_path

from locvqa_core.errors import InputError
from locvqa_core.questions.vocabulary import concept_name
from locvqa_core.questions.words import Words, split_words

PATH_VARIABLE = "LOCVQA_SYNONYMS"
MAX_CHARACTERS = 200_000
MAX_WORDS = 12


@dataclass(frozen=True)
class Synonym:
    """`origin` is the file and line, for messages."""

    words: Words
    concept: str
    origin: str


def read_synonyms() -> list[Synonym]:
    """Lines such as "liver = leber, foie", from the file that the environment or the config folder has."""
    chosen = os.environ.get(PATH_VARIABLE)
    path = Path(chosen).expanduser() if chosen else user_config_path("locvqa", False) / "synonyms.txt"
    if not chosen and not path.exists():
        return []
    return [
        synonym
        for number, line in enumerate(_read_text(path).splitlines(), 1)
        for synonym in _read_line(line.partition("#")[0].strip(), f"{path}, line {number}")
    ]


def _read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError as error:
        raise InputError(f"The synonyms file {path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise InputError(
            f"The synonyms file {path} cannot be read ({error.strerror}). Check it, and {PATH_VARIABLE}."
        ) from error
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The synonyms file {path} has over {MAX_CHARACTERS:,} characters. Shorten it.")
    return text


def _read_line(line: str, origin: str) -> list[Synonym]:
    if not line:
        return []
    label, *sides = re.split("[=:]", line)
    names = [words for side in sides for name in re.split("[,;\t]", side) if (words := split_words(name))]
    concept = concept_name(label.strip().strip("\"'"))
    if len(sides) != 1 or not names or not split_words(concept):
        raise InputError(f'{origin}: write a structure, "=" and its synonyms, as in "liver = leber, foie".')
    if any(len(words) > MAX_WORDS for words in names):
        raise InputError(f"{origin}: a synonym has over {MAX_WORDS} words. Put commas between synonyms.")
    return [Synonym(words, concept, origin) for words in names]
