import sys

import pytest

from locvqa_core.cli.compare import compare
from locvqa_core.cli.train import train
from locvqa_core.errors import InputError


@pytest.mark.parametrize("command", [train, compare])
def test_a_missing_extra_is_named_before_any_data_is_read(command, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightning", None)
    with pytest.raises(InputError, match=r"needs lightning.*\[train\]"):
        command(tmp_path / "no data", tmp_path / "out")
