import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from balmer.cli import main
from balmer.io.models import Model, write_model
from tests.outputs.samples import result_of


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).with_name("model-v1.json"), "m.json")
    Path("new.csv").write_text("LAMBDA;note;wind speed\n1;a;0,5\n-1;b;2\n;c;2\n")
    Path("my runs.csv").write_text("a,y\n" + "".join(f"{a},{3 * a}\n" for a in range(1, 21)))


def test_predict_keeps_every_row_and_explains_the_gaps(capsys):
    assert main(["predict", "m.json", "new.csv"]) == 0
    out, err = capsys.readouterr()
    assert out == "wind speed,lambda,predicted y\n0.5,1.0,0.625\n2.0,-1.0,\n2.0,,\n"
    assert "row 3: the formula is undefined" in err
    assert "row 4: an input is missing" in err


def test_a_constant_formula_needs_no_column(capsys):
    assert main(["predict", "m.json", "my runs.csv", "--index", "0"]) == 0
    assert capsys.readouterr().out == "predicted y\n" + "20.0\n" * 20


def test_a_name_cannot_become_a_spreadsheet_formula():
    result = result_of("2.0*'=cmd()'", names=["=cmd()"])
    write_model("m.json", Model((result,), "SymbolicRegressor", {}))
    Path("new.csv").write_text("=cmd()\n0\n")
    assert main(["predict", "m.json", "new.csv", "--std", "--out", "out.csv"]) == 0
    assert Path("out.csv").read_text() == "'=cmd(),predicted y,std\n0.0,0.0,0.1\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit new.csv --save ./new.csv", "it is an input"),
        ("fit new.csv --report link", "it is an input"),
        ("fit new.csv --save out --report ./out", "two outputs"),
        ("fit new.csv --save nowhere/m.json", "folder does not exist"),
        ("fit new.csv --report .", "ordinary file"),
        ("predict m.json new.csv --out m.json", "it is an input"),
        ("predict m.json 'my runs.csv'", "no column is named 'wind speed'"),
        ("predict new.csv m.json", "not a model file"),
        ("export m.json --index 2", "choose from 0 to 1"),
    ],
)
def test_a_mistake_gives_one_line_before_any_work(command, message, capsys):
    Path("link").symlink_to("new.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(shlex.split(command)) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), message in err) == ("", 1, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_each_suggested_command_works(capsys):
    def follow(arguments):
        assert main(arguments) == 0
        out, err = capsys.readouterr()
        return out, shlex.split(err.splitlines()[-1].partition(": balmer ")[2])

    Path("my runs.json").write_text("someone's work")
    first, keep = follow(["fit", "my runs.csv", "--max-evals", "300", "--jobs", "1"])
    second, predict = follow([*keep, "--jobs", "1"])
    assert first == second
    assert Path("my runs.json").read_text() == "someone's work"
    assert "Verdict: exact" in Path("my runs-new.html").read_text(encoding="utf-8")
    Path("NEW.csv").write_text("a\n100\n")
    assert main(predict) == 0
    assert capsys.readouterr().out == "a,predicted y\n100.0,300.0\n"


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", {"numpy", "rich"}),
        ("predict m.json new.csv", {"numba", "sklearn", "sympy"}),
        ("export m.json --to c", {"numba", "sklearn", "pandas"}),
        ("fit 'my runs.csv' --max-evals 9 --jobs 1 --save m --report r", {"sklearn", "matplotlib"}),
    ],
)
def test_a_command_imports_only_what_it_needs(command, unwanted):
    arguments = [sys.executable, "-X", "importtime", "-m", "balmer", *shlex.split(command)]
    timings = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert imported & {"balmer", *unwanted} == {"balmer"}


def test_a_reader_that_stops_early_is_no_error(monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        assert main(["export", "m.json"]) == 0
