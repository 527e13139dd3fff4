"""An output folder of format 1 is taken up by a later release, which loses none of it."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest

from locvqa_core.batch.journal import Journal
from tests.batch.studies import batch, table


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("batch-1.zip"), tmp_path)
    # Format 1 names its input folder by this digest, and the folder has moved.
    owner = hashlib.sha256(repr(((tmp_path / "studies").resolve(),)).encode()).hexdigest()[:24]
    (tmp_path / "results/.locvqa-batch/owner").write_text(owner)
    return tmp_path


def test_its_record_of_finished_work_opens(stored):
    path = stored / "results/.locvqa-batch/journal.sqlite"
    with closing(sqlite3.connect(path)) as database:
        slots = [slot for (slot,) in database.execute("SELECT slot FROM jobs ORDER BY rowid")]
    with closing(Journal(path)) as journal:
        rows = [asdict(row) for slot in slots for row in journal.rows(slot)]
        names = [name for slot in slots for name, _ in journal.files(slot)]
    lines = [json.loads(line) for line in (stored / "results/answers.jsonl").read_bytes().splitlines()]
    assert [{key: row[key] for key in lines[0]} for row in rows] == lines
    assert names == ["1.1/seg.dcm", "1.1/sr.dcm"]


def test_a_new_run_has_its_columns_and_values_and_keeps_its_files(stored):
    out = stored / "results"
    then, files = table(out), {path.read_bytes() for path in out.glob("[!.]*/*/*.dcm")}
    files |= {path.read_bytes() for path in out.iterdir() if path.is_file()}
    questions = dict.fromkeys(row["question"] for row in then if row["question"])
    assert batch(stored / "studies", out, "-q", *questions).status == 0
    now = table(out)
    assert list(now[0])[: len(then[0])] == list(then[0])
    for column in then[0].keys() - {"reason", "detail", "notes"}:  # wording may improve
        assert [row[column] for row in now] == [row[column] for row in then]
    assert len(files) == 6 and files <= {path.read_bytes() for path in out.rglob("*") if path.is_file()}
