"""The experiments that run a search, cut down to a few seeds."""

import json
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure

from balmer.cli import main
from balmer.evolution.plan import CAO_ONLINE
from balmer.formula.text import parse
from balmer.papers import EXPERIMENTS, chaotic_laws, convergence, yacht
from balmer.papers.terms import coefficient_errors


def test_gongs_widths_from_the_right_class_meet_their_references():
    for options, (low, high) in zip(
        convergence.STRATEGIES.values(), convergence.REFERENCES, strict=True
    ):
        assert low <= np.median(convergence._errors(options, right_class=True)[:, -1]) <= high


@pytest.mark.parametrize("name", ["E12", "E13"])
def test_the_chaotic_laws_are_recovered(name, monkeypatch):
    monkeypatch.setattr(chaotic_laws, "SEEDS", range(1))
    results = list(EXPERIMENTS[name].run(Figure()))
    assert results[0].ours == 1 and results[0].agrees
    for result in results:
        if "Lyapunov" in result.quantity:
            assert result.ours[1] == pytest.approx(result.reference[1], abs=0.05)


def test_terms_are_recognised_in_any_spelling_and_spare_ones_are_not():
    def errors(text):
        return coefficient_errors(parse(text, "xr"), chaotic_laws.MAP_LAW, "xr")

    assert errors("(0.99 - x)*x/(1/r)") == pytest.approx([0.01, 0])
    assert np.isinf(errors("r*x*(1 - x) + 1e-5")).all()
    assert np.isinf(errors("sqrt(1 - x)")).all()


def test_the_experiments_on_a_table_run_from_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(yacht, "RUNS", 3)
    X = np.random.default_rng(0).uniform(1, 2, (16, 2))
    rows = np.column_stack([X, np.exp(X[:, 0] / X[:, 1])])
    np.savetxt(tmp_path / "yacht.csv", rows, delimiter=",", header="a,b,y", comments="")
    names = ["E16", "E17", "E18", "Q4", "Q5"]
    assert main(["reproduce", *names, "--out", str(tmp_path), "--data", str(tmp_path)]) == 0
    results = json.loads((tmp_path / "results.json").read_text())
    assert [row["agrees"] for row in results if "candidates" in row["quantity"]] == [True, True]
    assert sorted(path.stem for path in tmp_path.glob("*.png")) == names
    assert "differs: median R² of GP, A, B" in capsys.readouterr().out


def test_online_learning_beats_plain_gp_on_yacht(data_dir):
    table = yacht.open_table(data_dir / "yacht.csv")
    plain, online = table.arm({}), table.arm(CAO_ONLINE)
    assert online.median > plain.median > 0.8


def test_the_command_skips_and_refuses_with_a_reason(tmp_path, capsys):
    assert main(["reproduce", "E1", "e16", "--out", str(tmp_path)]) == 0
    assert "E1  3 of 3 agree\nE16 skipped: needs yacht.csv" in capsys.readouterr().out
    assert main(["reproduce", "E19", "--out", str(tmp_path)]) == 2
    assert "unknown experiment 'E19'" in capsys.readouterr().err


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "balmer", "reproduce", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--data DIR" in done.stdout and "numpy" not in done.stderr
