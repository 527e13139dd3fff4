import pytest

from locvqa_core.questions.parser import Parser
from locvqa_core.questions.synonyms import PATH_VARIABLE
from tests.questions.examples import ABDOMEN


@pytest.fixture(scope="module", autouse=True)
def no_synonyms_of_the_developer(tmp_path_factory):
    empty = tmp_path_factory.mktemp("config") / "synonyms.txt"
    empty.touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(PATH_VARIABLE, str(empty))
        yield


@pytest.fixture(scope="module")
def parser(no_synonyms_of_the_developer):
    return Parser(ABDOMEN)
