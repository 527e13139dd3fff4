import csv
import io
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from locvqa_core.batch.manifest import Entry, read_manifest
from locvqa_core.errors import InputError

QUESTION = "Is there liver, or spleen; here?"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans").resolve()
    (folder / "Zoë").mkdir()
    (folder / "Zoë" / "ct.nii").touch()
    (folder / "Zoë" / "mask.nii").touch()
    return folder


def read(folder, text, questions=()):
    (folder / "manifest.csv").write_bytes(text.encode())
    return read_manifest(folder / "manifest.csv", folder, questions)


@given(
    separator=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    mark=st.sampled_from(["", "\ufeff"]),
    title=st.sampled_from([[], [["Scan list"], []], [["Scans", "", ""]]]),
    spell=st.sampled_from([str, str.upper, " {} ".format, lambda text: text.replace("/", "\\")]),
    order=st.permutations(range(4)),
)
def test_a_manifest_reads_the_same_however_it_is_saved(
    folder, separator, ending, quoting, mark, title, spell, order
):
    header = [*map(spell, ["scan", "region", "question", "comment"])]
    rows = [header, [""] * 4, [spell("Zoë/ct.nii"), spell("Zoë/mask.nii"), QUESTION, "x"]]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows(title + [[row[at] for at in order] for row in rows] + [[]])
    (entry,) = read(folder, mark + text.getvalue())
    expected = Entry(0, folder / "Zoë" / "ct.nii", None, folder / "Zoë" / "mask.nii", None, (QUESTION,))
    assert replace(entry, line=0) == expected


def test_questions_from_the_command_line_go_to_every_row(folder):
    entries = read(folder, "scan,question\na.nii,Own?\nb.nii,\n", ("All?",))
    assert [entry.questions for entry in entries] == [("Own?", "All?"), ("All?",)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.nii,b.nii,What is this?\n", "no 'scan' column"),
        ("scan,contours,question\na.nii,b.nii,What is this?\n", "no 'region' column, but has 'contours'"),
        ("scan,region,mask\na,b,c\n", "two columns give the region"),
        ("scan,region,question\n", "no rows"),
        ("scan,region,question\n,b.nii,What is this?\n", "line 2: The scan is missing"),
        ("scan,region\na.nii,b.nii\n", "line 2: There is no question"),
        ("scan,region,question\na,b,Liver, or spleen?\n", "line 2: there are more cells"),
        ('scan,region,question\na,b,"What is this?\nc,d,What is this?\n', "quotes"),
    ],
)
def test_a_doubtful_manifest_is_refused_with_its_cause(folder, text, cause):
    with pytest.raises(InputError, match=cause):
        read(folder, text)
