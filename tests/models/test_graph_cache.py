import errno
import os
from pathlib import Path

import pytest

from locvqa_core.models import graph_cache
from locvqa_core.models.graph_cache import cached_graph


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / name)
    return tmp_path / "locvqa" / graph_cache.FOLDER


def test_a_recipe_is_exported_once_for_these_libraries(monkeypatch):
    assert cached_graph("a", lambda: b"first") == cached_graph("a", lambda: b"second") == b"first"
    assert cached_graph("b", lambda: b"other") == b"other"
    monkeypatch.setattr(graph_cache, "_makers", graph_cache._makers.__wrapped__)
    monkeypatch.setattr(graph_cache, "version", lambda name: "99")
    assert cached_graph("a", lambda: b"upgraded") == b"upgraded"


@pytest.mark.parametrize(
    "damage", [lambda c: b"", lambda c: c[:-1], lambda c: c[:-1] + b"X", lambda c: c * 2]
)
def test_a_damaged_file_is_made_again(folder, damage):
    cached_graph("a", lambda: b"first")
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert cached_graph("a", lambda: b"second") == cached_graph("a", lambda: b"third") == b"second"


def test_another_models_file_is_not_taken_under_this_ones_name(folder):
    cached_graph("a", lambda: b"mine")
    (mine,) = folder.iterdir()
    cached_graph("b", lambda: b"theirs")
    next(path for path in folder.iterdir() if path != mine).replace(mine)
    assert cached_graph("a", lambda: b"mine") == b"mine"


@pytest.mark.parametrize(("call", "code"), [("mkdir", errno.EROFS), ("write_bytes", errno.ENOSPC)])
def test_a_read_only_or_full_cache_only_costs_time(folder, monkeypatch, call, code):
    def fail(*args, **kwargs):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(Path, call, fail)
    assert [cached_graph("a", lambda: b"first"), cached_graph("a", lambda: b"again")] == [b"first", b"again"]
    assert not list(folder.glob("*"))


def test_another_process_may_finish_the_same_export_first(folder):
    assert cached_graph("a", lambda: cached_graph("a", lambda: b"graph")) == b"graph"
    assert cached_graph("a", lambda: b"unused") == b"graph" and len(list(folder.iterdir())) == 1


def test_the_least_recently_used_go_past_the_limit(folder, monkeypatch):
    monkeypatch.setattr(graph_cache, "MOST_BYTES", 2_500)
    for name in "ab":
        cached_graph(name, lambda: bytes(1_000))
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    for name in "ac":
        cached_graph(name, lambda: bytes(1_000))
    assert [len(cached_graph(name, lambda: b"new")) for name in "acb"] == [1_000, 1_000, 3]
