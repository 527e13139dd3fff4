import pytest

from locvqa_core.batch.question_list import read_questions
from locvqa_core.errors import InputError

A, B = "Is there liver, spleen or kidney here?", "What is the volume?"


def read(tmp_path, content):
    path = tmp_path / "questions.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_questions(path)


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}",
        f"\ufeff{A}\r\n\r\n  \r\n{B}\r\n",
        f"# Audit\n{A}\n{B}\n{A}\n",
        f'"{A}"\n{B}\n',
        f"{A};;\n;;\n{B};;\n",
        f"QUESTION\n{A}\n{B}\n",
        f"Liver audit\n\nQuestions:\n{A}\n{B}\n",
        f"Liver audit;;\nId; Question ;Note\n1;{A};x\n;;\n2;{B};\n",
        f'sep=,\nquestion,note\n"{A}",\n{B},"two\nlines"\n',
        f"id\tquestion\n1\t{A}\n2\t{B}\n",
    ],
)
def test_a_list_reads_the_same_however_it_is_saved(tmp_path, content):
    assert read(tmp_path, content) == (A, B)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no question"),
        ("question\n", "no question"),
        (f"Liver audit 2024\n{A}\n", "line 1: 'Liver audit 2024' looks like a title"),
        ('question\n"Is there liver\nor spleen?"\n', "line 2: a quote is not closed"),
        (A.encode("utf-16"), "UTF-8"),
        (f"id,question\n1,{A}\n", "line 2: there are more cells than columns"),
        (f"scan,question\nct.nii,{B}\n", "--manifest"),
        ("".join(f"Is there {n}?\n" for n in range(1001)), "limit"),
    ],
    ids=range(8),
)
def test_a_doubtful_list_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)
