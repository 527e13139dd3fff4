import pytest

from locvqa_core.errors import InputError
from locvqa_core.questions import synonyms
from locvqa_core.questions.parser import Parser
from tests.questions.examples import ABDOMEN, reason

CLEAN = "liver = leber, foie\nkidney = niere\nkidney_left = Nier links\ncolon = dickdarm\n"


@pytest.fixture
def parser_with(tmp_path, monkeypatch):
    def make(content):
        path = tmp_path / "synonyms.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        monkeypatch.setenv(synonyms.PATH_VARIABLE, str(path))
        return Parser(ABDOMEN)

    return make


@pytest.mark.parametrize(
    ("text", "standard"),
    [
        ("Is this Leber?", "Is this liver?"),
        ("R niere in ROI?", "Is there right kidney?"),
        ("Is this Nier_links?", "Is this left kidney?"),
    ],
)
def test_synonym_works_wherever_the_name_does(parser, parser_with, text, standard):
    assert parser_with(CLEAN).parse(text) == parser.parse(standard)


def test_synonym_for_a_structure_that_the_model_lacks_is_declined(parser_with):
    assert 'does not know "dickdarm"' in reason(parser_with(CLEAN), "dickdarm?")


def test_fingerprint_follows_the_meaning_of_the_file(parser, parser_with):
    untidy = "\ufeff# mine\r\n\r\nColon: Dickdarm\r\nLIVER=foie; leber,\r\n"
    untidy += "kidney = niere\r\nleft kidney = nier links"
    assert parser_with(untidy).fingerprint == parser_with(CLEAN).fingerprint != parser.fingerprint
    assert parser_with(CLEAN + "spleen = milz").fingerprint != parser_with(CLEAN).fingerprint


def test_file_in_the_config_folder_is_used(tmp_path, monkeypatch):
    monkeypatch.delenv(synonyms.PATH_VARIABLE)
    monkeypatch.setattr(synonyms, "user_config_path", lambda *_: tmp_path)
    assert "leber" in reason(Parser(ABDOMEN), "leber?")
    (tmp_path / "synonyms.txt").write_text(CLEAN)
    assert Parser(ABDOMEN).parse("leber?").targets[0].name == "liver"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("liver leber", "line 1: write a structure"),
        ("\nliver =", "line 2: write a structure"),
        ("liver = hepatic vein", 'already means "hepatic vein"'),
        ("liver = organ x\nspleen = organ x", 'line 2: "organ x" already means "liver"'),
        ("liver = not", "has a meaning in questions"),
        ("leber = liver", 'already means "liver"'),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        pytest.param("#" * (synonyms.MAX_CHARACTERS + 1), "Shorten it", id="huge"),
    ],
)
def test_bad_file_is_refused_with_its_cause(parser_with, content, message):
    with pytest.raises(InputError, match=message):
        parser_with(content)


def test_missing_file_that_was_asked_for_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv(synonyms.PATH_VARIABLE, str(tmp_path / "gone.txt"))
    with pytest.raises(InputError, match="cannot be read"):
        Parser(ABDOMEN)
