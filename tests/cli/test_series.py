import io
import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import balmer
from balmer.cli import main
from balmer.io.models import Model, write_model
from tests.outputs.samples import grouped_result, saved, system_of


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def command(line, status=0):
        assert main(shlex.split(line)) == status
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return command


def test_files_become_equations_that_simulate_them(run):
    days = np.arange(40.0)
    for name, size in ("a", 1), ("b", 3):
        dates = pd.date_range("2024-03-01", periods=40).strftime("%d.%m.%Y")
        table = pd.DataFrame({"Date": dates, "mass": size * np.exp(-days / 8)})
        table.to_csv(f"{name}.csv", sep=";", decimal=",", index=False)
    out, err = run("ode a.csv b.csv --max-evals 2000 --jobs 1 --json --save m.json --report r.html")
    assert "'mass' against 'Date' in days since 2024-03-01, on 80 rows of 2 trajectories" in err
    assert json.loads(out)["target"] == ["mass_t"]
    assert balmer.load("m.json").predict([8.0]) == pytest.approx([-1])
    assert "<pre>balmer ode a.csv b.csv --seed 0 --max-evals" in Path("r.html").read_text("utf-8")
    simulated = pd.read_csv(io.StringIO(run("predict m.json b.csv --simulate").out))
    assert simulated["simulated mass"].tolist() == pytest.approx(table.mass.tolist(), rel=1e-5)
    assert "def rhs(t, state):" in run("export m.json --to python").out


def test_the_command_that_a_map_suggests_repeats_it(run):
    x = [0.1, 0.3]
    while len(x) < 12:
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])
    pd.DataFrame({"n": range(12), "x": x}).to_csv("h.csv", index=False)
    out, err = run("map h.csv --lags 2 --jobs 1")
    assert run(err.splitlines()[-1].partition(": balmer ")[2] + " --jobs 1").out == out
    predicted = pd.read_csv(io.StringIO(run("predict h.json h.csv").out))["predicted x_next"]
    assert predicted.tolist()[:-1] == pytest.approx([np.nan, *x[2:]], nan_ok=True)
    assert "lags must be" in run("map h.csv --lags 0", status=2).err


def test_each_run_is_simulated_from_its_own_first_row(run):
    saved(system_of("map", ("x", "r"), "r*x"), "m.json")
    Path("s.csv").write_text("run,step,x,r\n=a,0,1,2\nb,0,5,-1\n=a,1,,2\nb,1,,-1\n=a,3,,2\n")
    expected = (
        "run,step,simulated x\n'=a,0.0,1.0\nb,0.0,5.0\n'=a,1.0,2.0\nb,1.0,-5.0\n'=a,3.0,8.0\n"
    )
    assert run("predict m.json s.csv --simulate").out == expected


def test_derivatives_may_depend_on_time(run):
    saved(system_of("ode", ("x", "y", "z"), "z*y", "1"), "m.json")
    Path("s.csv").write_text("Z,y\n3,2\n1,\n")
    assert run("predict m.json s.csv").out.splitlines()[:2] == [
        "Z,y,predicted x_t,predicted y_t",
        "3.0,2.0,6.0,1.0",
    ]


def test_predict_reads_the_groups_and_writes_every_target(run):
    results = grouped_result(), replace(grouped_result(slopes=(0.0, 5.0, 6.0)), target="z")
    write_model("m.json", Model(results, "SymbolicRegressor", {}))
    Path("s.csv").write_text("Batch,t\n2,1\n=cmd(),1\n,1\n")
    out, err = run("predict m.json s.csv")
    assert out == "t,batch,predicted y,predicted z\n1.0,2,4.5,6.5\n1.0,'=cmd(),1.5,0.5\n1.0,,,\n"
    assert "row 4: an input is missing" in err
    assert run("export m.json").out.count("&=") == 2
    Path("s.csv").write_text("batch,t\nnew,1\n")
    assert "no constants for the group 'new'" in run("predict m.json s.csv", status=2).err


def test_a_second_order_template_may_start_with_a_minus_and_asks_for_its_derivative(run):
    t = np.linspace(0, 10, 100)
    pd.DataFrame({"t": t, "x": np.cos(1.3 * t)}).to_csv("swing.csv", index=False)
    run("ode swing.csv --order 2 --template -k*x --loss huber --save swing.json")
    assert balmer.load("swing.json").constants_[0].value["k"] == pytest.approx(1.69)
    assert "add a column" in run("predict swing.json swing.csv --simulate", status=2).err


def test_a_cooling_curve_is_forecast_in_other_units_of_time(run):
    t = np.arange(30.0)
    pd.DataFrame({"t [h]": t, "T": 20 + 10 * np.exp(-t / 6)}).to_csv("cup.csv", index=False)
    run("ode cup.csv --save cup.json")
    Path("later.csv").write_text("t [min],T\n0,30\n360,\n")
    forecast = pd.read_csv(io.StringIO(run("predict cup.json later.csv --simulate").out))
    assert forecast.iloc[1, 1] == pytest.approx(20 + 10 / np.e)


def test_months_as_numbers_a_switch_and_dates_to_come(run):
    months = pd.date_range("2020-01-01", periods=30, freq="MS")
    days, on, x = (months - months[0]).days, np.arange(30) // 8 % 2, [5.0]
    for held, step in zip(on, np.diff(days), strict=False):
        x.append(held + (x[-1] - held) * np.exp(-step / 200))
    pd.DataFrame({"date": months.strftime("%Y%m"), "on": on, "T": x}).to_csv("a.csv", index=False)
    assert "for an input" in run("ode a.csv --template k*(on-T) --save a.json").err
    assert balmer.load("a.json").constants_[0].value["k"] == pytest.approx(1 / 200)
    Path("later.csv").write_text("date,on,T\n2024-01-01,0,1\n2024-01-11,,\n2024-07-19,,\n")
    forecast = pd.read_csv(io.StringIO(run("predict a.json later.csv --simulate").out))
    assert forecast.iloc[:, 1].tolist() == pytest.approx(np.exp([0, -0.05, -1]))
