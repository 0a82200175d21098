import json
import shlex

import numpy as np
import pandas as pd
import pytest
import sympy

from balmer.cli import main
from tests.fits import uniform


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = uniform(["t [s]", "P"], rows=60).assign(batch=["A", "B", "C"] * 20)
    scale = table.batch.map({"A": 1.5, "B": 2.5, "C": 4.25})
    table["v [km/h]"] = 3 * table.P
    table["x [m]"] = scale * np.exp(-((table["t [s]"] / 2.6) ** 2))
    table.to_csv("runs.csv", index=False)
    return table


def run(capsys, line):
    status = main(shlex.split(line))
    return status, *capsys.readouterr()


def test_all_that_is_known_can_be_said_saved_and_repeated(runs, capsys):
    status, out, err = run(
        capsys,
        "fit runs.csv --groups Batch --inputs 't [s]' --template 'a[batch]*f(t); a > 0' --jobs 1 "
        "--operators '+,*,gauss(u) = exp(-u**2)' --guess 'gauss(0.5*t)' --loss huber "
        "--decreasing t --costs gauss=2 --nesting 1 --json",
    )
    summary = json.loads(out)
    assert (status, summary["verdict"]) == (0, "exact")
    assert summary["constants"]["a[C]"]["value"] == pytest.approx(4.25)
    assert summary["constants"]["a[C]"]["unit"] == "m"
    assert sympy.sympify(summary["formula"]).has(sympy.exp)
    suggested = err.splitlines()[-1].partition(": balmer ")[2]
    assert json.loads(run(capsys, suggested + " --json")[1]) == summary
    assert run(capsys, "predict runs.json runs.csv --out new.csv")[0] == 0
    np.testing.assert_allclose(pd.read_csv("new.csv").iloc[:, -1], runs["x [m]"])


def test_labels_stay_as_they_were_typed(runs, capsys):
    runs.assign(batch=runs.batch.map({"A": "007", "B": "7", "C": "1.10"})).to_csv("a.csv")
    line = "fit a.csv --groups batch --inputs t --target x --template 'k*a[group]*t' --json"
    text = run(capsys, line)[1]
    constants = json.loads(text, parse_constant=pytest.fail)["constants"]
    assert list(constants) == ["k", "a[007]", "a[7]", "a[1.10]"]


def test_several_targets_with_units_given_apart(runs, capsys):
    line = "fit runs.csv --target 'v [km/h]' --target 't [s]' --inputs P --units P=m/s --json"
    summary = json.loads(run(capsys, line + " --max-evals 2000 --jobs 1")[1])
    assert summary["formula"][0] == "3*P"
    assert summary["verdicts"] == ["exact", "nothing found"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--template 'a*(P'", "at character 3"),
        ("--units P", "as in speed=m/s"),
        ("--units P=florps", "'florps' of 'P'"),
        ("--costs sin", "as in sin=3"),
        ("--loss hubr", "Did you mean 'huber'"),
        ("--groups bacth", "did you mean 'batch'"),
        ("--required Q", "not an input"),
    ],
)
def test_a_mistake_gets_one_line(runs, capsys, options, message):
    status, out, err = run(capsys, f"fit runs.csv {options}")
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
