import json

import numpy as np
import pytest

from balmer.papers import EXPERIMENTS, reproduce, runner
from balmer.papers.experiment import Result, compare, experiment


@experiment("X1", "Reads a table", needs=("table.csv",))
def reads_a_table(figure, path):
    yield compare("sum", np.loadtxt(path).sum(), 3)
    yield Result("spread", np.array([1.0, np.nan]))


@experiment("X2", "Disagrees")
def disagrees(figure):
    yield compare("value", 1.0, 2.0, paper="about 2", atol=0.5)


@pytest.fixture
def stand_ins(monkeypatch):
    monkeypatch.setattr(runner, "EXPERIMENTS", {"X1": reads_a_table, "X2": disagrees})


def test_writes_a_figure_and_rows(tmp_path):
    out = tmp_path / "new" / "folder"
    started = []
    rows = reproduce(["e1", "E1"], out, progress=started.append)
    assert started == [EXPERIMENTS["E1"]]
    assert json.loads((out / "results.json").read_text()) == rows
    assert list(rows[0]) == ["id", "quantity", "paper", "reference", "ours", "agrees"]
    assert (out / "E1.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("has_folder", [False, True])
def test_missing_data_skips_with_the_reason(stand_ins, tmp_path, has_folder):
    skipped, ran = reproduce([], tmp_path, tmp_path if has_folder else None)
    assert skipped["quantity"].startswith("skipped: needs table.csv")
    assert skipped["agrees"] is None
    assert ran["agrees"] is False
    assert [path.name for path in tmp_path.glob("*.png")] == ["X2.png"]


def test_data_reach_the_experiment(stand_ins, tmp_path):
    (tmp_path / "table.csv").write_text("1\n2\n")
    total, spread = reproduce("X1", tmp_path, tmp_path)
    assert total["agrees"] is True
    assert (spread["ours"], spread["agrees"]) == ([1.0, None], None)


def test_neither_nan_nor_another_length_agrees():
    assert not compare("q", np.nan, 1, atol=10).agrees
    assert not compare("q", [], [1]).agrees


def test_bad_input_fails_before_anything_runs(tmp_path):
    with pytest.raises(ValueError, match="unknown experiment 'E99'; choose from E1, E2"):
        reproduce(["E1", "E99"], tmp_path / "out")
    with pytest.raises(ValueError, match="data folder"):
        reproduce(["E1"], tmp_path / "out", tmp_path / "absent")
    assert not (tmp_path / "out").exists()
    (tmp_path / "out").touch()
    with pytest.raises(ValueError, match="cannot make the output folder"):
        reproduce(["E1"], tmp_path / "out")
