import io
import sys

from locvqa_core.cli.main import main, run_alone


def exit_code(monkeypatch, program, *arguments):
    monkeypatch.setattr(sys, "argv", ["locvqa", *arguments])
    try:
        program()
    except SystemExit as stop:
        return stop.code


def test_models_lists_structures_limits_and_credit(monkeypatch, capsys):
    assert exit_code(monkeypatch, main, "models") == 0
    listing = capsys.readouterr().out
    assert all(
        words in listing for words in ("abdomen-ct", "left kidney", "Limit:", "Vanderbilt", "CC BY 4.0")
    )


def test_bad_input_is_one_line_on_stderr(monkeypatch, capsys, tmp_path):
    assert exit_code(monkeypatch, main, "evaluate", "abdomen-ct", str(tmp_path)) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "dataset.json" in line


def test_text_that_the_console_cannot_show_is_escaped(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", console)
    assert exit_code(monkeypatch, lambda: run_alone(lambda: print("肝"))) == 0
    assert console.buffer.getvalue().strip() == rb"\u809d"
