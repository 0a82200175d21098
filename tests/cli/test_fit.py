import io
import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import sympy

from balmer.cli import main
from tests.fits import noise, uniform


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = uniform(["E", "wind speed"], rows=40)
    law = X.E * X["wind speed"]
    X.assign(y=law).to_csv("clean.csv", index=False)
    X.assign(error=0.01, y=law + 0.1 * noise(40)).to_csv("noisy.csv", index=False)


def run(capsys, line):
    try:
        status = main(shlex.split(line))
    except SystemExit as stop:
        status = stop.code
    return status, *capsys.readouterr()


def test_json_is_alone_on_standard_output_and_sympy_reads_it(capsys):
    status, out, _ = run(capsys, "fit clean.csv --json --jobs 1 --target E")
    summary = json.loads(out)
    assert (status, summary["target"], summary["verdict"]) == (0, "E", "exact")
    assert sympy.sympify(summary["formula"]) == sympy.Symbol("y") / sympy.Symbol("wind speed")
    assert summary["equations"][summary["chosen"]]["equation"] == summary["formula"]


def test_the_suggested_command_repeats_the_run(capsys):
    _, out, err = run(capsys, "fit noisy.csv --time-limit 0.2 --seed 3 --operators=-,*,exp")
    assert run(capsys, err.splitlines()[-1].partition(": balmer ")[2])[:2] == (0, out)
    assert Path("noisy.json").exists()


def test_the_sigma_column_is_no_input(capsys):
    _, out, err = run(capsys, "fit noisy.csv --sigma error --max-evals 3000 --jobs 1")
    assert "from 'E', 'wind speed' on" in err
    assert "times the given sigma" in out


def test_a_second_process_compiles_nothing(capsys):
    _, out, _ = run(capsys, "fit clean.csv --jobs 1")
    command = [sys.executable, "-m", "balmer", "fit", "clean.csv"]
    second = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "y = E*'wind speed'" in second.stdout == out
    assert "Compiling" not in second.stderr


def test_help_imports_no_large_library():
    command = [sys.executable, "-X", "importtime", "-m", "balmer", "fit", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in process.stderr.splitlines()}
    assert imported & {"argparse", "numpy", "rich", "sympy"} == {"argparse"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "FILE"),
        ("absent.csv", "absent.csv"),
        ("clean.csv --target wind", "wind speed"),
        ("clean.csv --inputs E,z", "'z'"),
        ("clean.csv --sigma z", "'z'"),
        ("clean.csv --operators +,expo", "Did you mean 'exp'"),
        ("clean.csv --time-limit 0", "positive number of seconds"),
        ("clean.csv --max-evals many", "--max-evals"),
        ("clean.csv --max-size 0", "from 1 to"),
        ("clean.csv --save clean.csv", "clean.csv"),
    ],
)
def test_a_bad_option_gets_one_line(capsys, arguments, message):
    status, out, err = run(capsys, f"fit {arguments}")
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("x,y\n", "no rows"),
        ("y\n1\n2\n3\n", "input"),
        ("x,y\n1,2\n2,inf\n3,4\n", "'y'"),
        ("x,y\n1,2\n2,big\n3,4\n", "'big'"),
        ("x,y\n1,2e200\n2,3\n3,4\n", "rescale"),
    ],
)
def test_a_bad_table_gets_one_line(capsys, text, message):
    Path("bad.csv").write_text(text)
    status, out, err = run(capsys, "fit bad.csv")
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err


def test_a_bad_sigma_is_placed_by_the_files_own_row(capsys):
    Path("bad.csv").write_text("x,error,y\n1,0.1,2\n2,0,4\n3,0.1,7\n")
    status, _, err = run(capsys, "fit bad.csv --sigma error")
    assert (status, len(err.splitlines())) == (2, 1)
    assert "'error' holds 0 in row 3" in err


def test_any_name_gets_through_a_pipe_and_dates_are_no_target(tmp_path, monkeypatch):
    rows = "".join(f"{k},{2 * k * k},2024-03-{k + 10}\n" for k in range(1, 9))
    (tmp_path / "runs.csv").write_text("Δt,温度,day\n" + rows, encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    assert main(["fit", str(tmp_path / "runs.csv")]) == 0
    assert "温度 = 2*Δt**2" in sys.stdout.buffer.getvalue().decode()
