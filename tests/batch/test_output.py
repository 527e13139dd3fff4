import errno
import os
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import SimpleITK

import locvqa_core.batch.run
from locvqa_core.batch.journal import Journal
from locvqa_core.batch.output import open_output
from locvqa_core.engine.engine import Engine
from tests.batch.studies import MEAN, VOLUME, batch, columns, write_contours, write_series, write_study


@pytest.fixture
def pacs(tmp_path):
    write_study(tmp_path / "pacs" / "a", "1.1")
    write_study(tmp_path / "pacs" / "b", "1.2")
    return tmp_path / "pacs"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def asked(monkeypatch):
    names, run_job = [], locvqa_core.batch.run.run_job

    def spy(settings, job):
        names.append(job.scan.name)
        return run_job(settings, job)

    monkeypatch.setattr(locvqa_core.batch.run, "run_job", spy)
    return names


def test_an_unchanged_run_asks_nothing_again(pacs, out, asked):
    batch(pacs, out, "-q", MEAN, "--sr")
    first = (out / "answers.csv").read_bytes()
    batch(pacs, out, "-q", MEAN, "--sr")
    assert asked == ["1.1", "1.2"]
    assert (out / "answers.csv").read_bytes() == first and not (out / "earlier").exists()


def test_changed_pixels_are_asked_about_again_even_with_the_old_modification_time(pacs, out, asked):
    batch(pacs, out, "-q", MEAN)
    times = {path: path.stat().st_mtime_ns for path in (pacs / "b" / "ct").iterdir()}
    write_series(pacs / "b" / "ct", "1.2", hu=100)
    if os.name != "nt":  # Windows keeps no time of change
        for path, time_ns in times.items():
            os.utime(path, ns=(time_ns, time_ns))
    batch(pacs, out, "-q", MEAN)
    assert asked[2:] == ["1.2"] and columns(out, "value") == [("41.5",), ("101.5",)]


def test_changed_contours_are_asked_about_again(pacs, out, asked):
    batch(pacs, out, "-q", MEAN)
    write_contours(pacs / "a" / "rt.dcm", "1.1.999", "1.1", [("spleen", 1, 3)])
    batch(pacs, out, "-q", MEAN)
    assert asked[2:] == ["1.1"] and columns(out, "region") == [("spleen",), ("liver",)]


@pytest.mark.parametrize("ending", [".mhd", ".nhdr"])
def test_changed_voxels_behind_a_detached_header_are_asked_about_again(tmp_path, out, ending):
    header = tmp_path / "volumes" / f"ct{ending}"
    header.parent.mkdir()
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(np.full((2, 3, 4), -5, np.int16)), header)
    batch(header.parent, out, "-q", MEAN)
    np.full((2, 3, 4), -7, np.int16).tofile(header.with_suffix(".raw"))
    batch(header.parent, out, "-q", MEAN)
    assert columns(out, "value") == [("-7.0",)]


def test_a_changed_model_is_asked_again(pacs, out, asked, monkeypatch):
    batch(pacs, out, "-q", MEAN)
    monkeypatch.setattr(Engine, "fingerprint", "retrained")
    batch(pacs, out, "-q", MEAN)
    assert asked[2:] == ["1.1", "1.2"]


def test_an_error_is_tried_again(pacs, out, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Engine, "ask", lambda *args: (_ for _ in ()).throw(OSError(str(pacs))))
        assert batch(pacs, out, "-q", MEAN).status == 1
    assert str(pacs) not in (out / "answers.csv").read_text()
    assert batch(pacs, out, "-q", MEAN).status == 0


def test_other_questions_replace_the_results_and_the_earlier_ones_are_kept(pacs, out):
    batch(pacs, out, "-q", MEAN, "--html")
    batch(pacs, out, "-q", VOLUME)
    assert columns(out, "question") == [(VOLUME,)] * 2
    assert columns(out / "earlier" / "1", "question") == [(MEAN,)] * 2
    assert (out / "earlier" / "1" / "report.html").exists() and not (out / "report.html").exists()


def test_a_removed_series_leaves_the_table(pacs, out):
    batch(pacs, out, "-q", MEAN)
    (pacs / "a").rename(pacs.parent / "moved")
    batch(pacs, out, "-q", MEAN, "--overwrite")
    assert columns(out, "series") == [("1.2",)] and not (out / "earlier").exists()


def test_another_folders_results_are_replaced_only_on_request(pacs, out):
    batch(pacs / "a", out, "-q", MEAN)
    refused = batch(pacs / "b", out, "-q", MEAN)
    assert refused.status == 1 and "--overwrite" in refused.err and columns(out, "series") == [("1.1",)]
    assert batch(pacs / "b", out, "-q", MEAN, "--overwrite").status == 0
    assert columns(out, "series") == [("1.2",)]


def test_an_input_is_never_overwritten(pacs, out):
    out.mkdir()
    (out / "key.csv").write_text(MEAN)
    assert batch(pacs, out, "--questions", out / "key.csv", "--overwrite").status == 1
    assert (out / "key.csv").read_text() == MEAN


def test_two_runs_cannot_share_an_output_folder(pacs, out):
    with open_output(out, pacs.resolve(), overwrite=False):
        assert "Another run" in batch(pacs, out, "-q", MEAN).err


def test_a_damaged_journal_is_named(pacs, out):
    batch(pacs, out, "-q", MEAN)
    (out / ".locvqa-batch" / "journal.sqlite").write_bytes(b"not a database" * 100)
    outcome = batch(pacs, out, "-q", MEAN)
    assert outcome.status == 1 and "journal.sqlite" in outcome.err


def test_a_disk_that_fills_while_the_tables_are_written_leaves_the_old_ones(pacs, out, asked, monkeypatch):
    batch(pacs, out, "-q", MEAN)
    before = {path: path.read_bytes() for path in out.iterdir() if path.is_file()}
    with monkeypatch.context() as patch:
        patch.setattr(
            locvqa_core.batch.run, "write_answers_csv", Mock(side_effect=OSError(errno.ENOSPC, "full"))
        )
        outcome = batch(pacs, out, "-q", VOLUME, "--overwrite")
    assert outcome.status == 1 and "no room" in outcome.err and "finished scans are kept" in outcome.err
    assert {path: path.read_bytes() for path in out.iterdir() if path.is_file()} == before
    assert batch(pacs, out, "-q", VOLUME).status == 0 and len(asked) == 4


def test_a_disk_that_fills_while_work_is_recorded_keeps_what_was_finished(pacs, out, asked, monkeypatch):
    record = Journal.record

    def record_then_fill(journal, slot, fingerprint, result):
        record(
            journal, slot, fingerprint, replace(result, files={"big": bytes(9999)}) if asked[1:] else result
        )
        journal._database.execute("PRAGMA max_page_count = 1")  # no page more than it has

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "record", record_then_fill)
        outcome = batch(pacs, out, "-q", MEAN)
    assert outcome.status == 1 and "disk is full" in outcome.err and "Delete" not in outcome.err
    assert batch(pacs, out, "-q", MEAN).status == 0 and asked == ["1.1", "1.2", "1.2"]


def test_a_table_that_a_spreadsheet_holds_open_is_named_and_nothing_moves(pacs, out, monkeypatch):
    batch(pacs, out, "-q", MEAN)
    before, rename = (out / "answers.jsonl").read_bytes(), Path.rename

    def as_on_windows(path, target):
        if path.name == "answers.csv":
            raise PermissionError(errno.EACCES, "in use", str(path))
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", as_on_windows)
    outcome = batch(pacs, out, "-q", VOLUME)
    assert outcome.status == 1 and "answers.csv cannot be written. Close" in outcome.err
    assert (out / "answers.jsonl").read_bytes() == before


def test_what_a_killed_run_staged_is_never_published(pacs, out):
    batch(pacs, out, "-q", MEAN)
    (out / ".locvqa-batch" / "staged").mkdir()
    (out / ".locvqa-batch" / "staged" / "report.html").write_text("half")
    batch(pacs, out, "-q", MEAN)
    assert list(out.rglob("report.html")) == []


def test_paths_may_have_spaces_accents_and_the_signs_of_patterns_and_addresses(tmp_path):
    pacs, out = tmp_path / "mes données [é] 肝", tmp_path / "Ergebnisse [ä] 100% #1"
    write_study(pacs / "été 1", "1.1")
    for question in (MEAN, VOLUME):
        assert batch(pacs, out, "-q", question).status == 0
    assert columns(out / "earlier" / "1", "value") == [("41.5",)]
    assert str(pacs / "été 1") in (out / "key.csv").read_text("utf-8")
