import pytest
import sympy

from benchmarks import dynamics
from benchmarks.dynamics_problems import load


@pytest.mark.parametrize(
    "problem", [*load("own", None), load("third-order", None)[1]], ids=lambda p: p.name
)
def test_a_law_passes_and_fails_with_a_small_term_or_time(problem):
    law = problem.laws[-1]
    assert problem.judge(-1, law, 0) is None
    assert problem.judge(-1, law + 1e-30 * sympy.Symbol("x0") ** 7, 0) == "spare"
    assert problem.judge(-1, law + sympy.Symbol("t"), 0) == "form"


def test_lorenz_must_have_every_coefficient_within_two_percent():
    (problem,) = load("lorenz", None)
    assert problem.judge(1, sympy.sympify("28*x0 - x0*x2 - 1.01*x1"), 0.05) is None
    assert problem.judge(1, sympy.sympify("28*x0 - x0*x2 - 1.03*x1"), 0.05) == "constants"


def test_a_run_is_counted_and_kept(tmp_path, capsys):
    dynamics.main(["own", "--only", "enzyme", "--max-evals", "5000", "--results", str(tmp_path)])
    assert "1 of 1 systems" in capsys.readouterr().out
    assert len((tmp_path / "default.jsonl").read_text().splitlines()) == 1
