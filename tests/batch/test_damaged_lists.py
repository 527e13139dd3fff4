"""A mistyped or cut manifest or question list is planned or refused, and nothing else."""

import pytest

from locvqa_core import InputError
from locvqa_core.batch.manifest import read_manifest
from locvqa_core.batch.question_list import read_questions
from tests.batch.studies import MEAN, batch, columns, write_nifti_pair
from tests.fuzzing import misprints, truncations

MANIFEST = (
    'Pairs\nscan,region,segment,question\n"a, é/ct.nii",~/m.nii,liver,Is this {region}?\n..\\b,,,mean\n'
)
QUESTIONS = '# mine\nid;question\n1;"Is there liver; or not?"\n2;volume\n'


@pytest.mark.parametrize(
    ("text", "read"),
    [(MANIFEST, lambda path: read_manifest(path, path.parent, ())), (QUESTIONS, read_questions)],
    ids=["manifest", "questions"],
)
def test_a_damaged_list_gives_rows_or_names_its_file(tmp_path, text, read):
    path, content = tmp_path / "list.csv", text.encode()
    for odd in [*truncations(content, 20), *misprints(content, 200, alphabet=b'",;\t|\r\n\0\xff#~/\\ ')]:
        path.write_bytes(odd)
        try:
            assert read(path)
        except InputError as error:
            assert str(path) in str(error)


@pytest.mark.parametrize("name", ["x" * 300, "x/" * 3000], ids=["long", "deep"])
def test_a_path_that_is_too_long_costs_only_its_row(tmp_path, name):
    write_nifti_pair(tmp_path / "ct.nii", tmp_path / "mask.nii")
    (tmp_path / "list.csv").write_text(f"scan,region\nct.nii,mask.nii\nct.nii,{name}\n{name},\n")
    batch(tmp_path, tmp_path / "out", "--manifest", tmp_path / "list.csv", "-q", MEAN)
    assert columns(tmp_path / "out", "status") == [("answered",), ("error",), ("error",)]
