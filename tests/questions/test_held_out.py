from pathlib import Path

from locvqa_core.errors import Declined
from locvqa_core.models.folder import BUNDLED, read_card
from locvqa_core.questions.parser import Parser


def meaning(parser, text):
    try:
        query = parser.parse(text)
    except Declined:
        return None
    subject = {query.quantity} if query.quantity else {c for target in query.targets for c in target.concepts}
    flags = {"all": query.needs_all, "not": query.negated, "scan": query.scope == "scan"}
    return query.intent, subject, {flag for flag, is_set in flags.items() if is_set}


def test_new_phrasings_are_understood_and_none_is_misread():
    parser, understood = Parser(read_card(BUNDLED / "abdomen-ct").concepts), []
    for line in Path(__file__).with_name("held_out.tsv").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            text, intent, subject, flags, *_ = [*line.split("\t"), "", ""]
            found = meaning(parser, text)
            assert found in (None, (intent, set(filter(None, subject.split("|"))), set(flags.split()))), text
            if intent != "decline":
                understood.append(found is not None)
    assert len(understood) == 200 and sum(understood) >= 190
