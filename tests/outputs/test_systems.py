"""Exports of systems, groups and custom operators. Each language runs its own code."""

import importlib.util
import math
import sys

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from balmer.formula.custom import define
from balmer.io.export import export, export_all, export_system
from balmer.report.notebook import as_html
from tests.outputs.samples import grouped_result, result_of, system_of
from tests.outputs.test_export import run, tool

# Names that the generated function needs for itself, or that no language allows.
NAMES = ("t", "state", "t_t", "state_t", "a b", "time")
ODE = system_of("ode", NAMES, "2.5*'a b'*t - state_t/time + 1/2", "3", order=2)
MAP = system_of("map", ("out", "out_lag1", "r"), "r*out - out_lag1**2", order=2)
EXPECTED = [3, 4, 2.5 * 5 * 1 - 4 / 8 + 0.5, 3, 5 * 2 - 9, 2]

CALLS = {
    "python": "print(*rhs(8, [1, 2, 3, 4], [5]), *next_state([2, 3], [5]))",
    "jax": "print(*rhs(8, [1, 2, 3, 4], [5]), *next_state([2, 3], [5]))",
    "torch": "v = lambda *a: torch.tensor(a, dtype=float)\n"
    "print(*rhs(8, v(1, 2, 3, 4), [5]).tolist(), *next_state(v(2, 3), [5]).tolist())",
    "javascript": "console.log(...rhs(8, [1, 2, 3, 4], [5]), ...next_state([2, 3], [5]));",
    "julia": "foreach(println, [rhs([1, 2, 3, 4], [5], 8); next_state([2, 3], [5])])",
    "r": "cat(rhs(8, 1:4, 5)[[1]], next_state(2:3, 5)[[1]])",
    "matlab": "printf('%g ', [rhs(8, 1:4, 5); next_state(2:3, 5)]);",
}
INTERPRETERS = {"javascript": "node", "julia": "julia", "r": "Rscript", "matlab": "octave-cli"}


@pytest.mark.parametrize("language", CALLS)
def test_a_script_gives_the_rates_and_the_next_state(language, tmp_path):
    if language in ("jax", "torch") and not importlib.util.find_spec(language):
        pytest.skip(f"{language} is not installed")
    interpreter = tool(INTERPRETERS[language]) if language in INTERPRETERS else sys.executable
    parts = ["x=1;", export_system(ODE, language), export_system(MAP, language), CALLS[language]]
    (tmp_path / "script").write_text("\n".join([*parts, ""]))
    assert list(map(float, run(tmp_path, interpreter, "script").split())) == EXPECTED


def test_c_gives_the_rates_and_the_next_state(tmp_path):
    main = """int main(void) { double x[] = {1, 2, 3, 4}, u = 5, y[6];
        rhs(8, x, y, &u); next_state(x + 1, y + 4, &u);
        for (int i = 0; i < 6; i++) printf("%g ", y[i]); }"""
    parts = ["#include <stdio.h>", export_system(ODE, "c"), export_system(MAP, "c"), main]
    (tmp_path / "f.c").write_text("\n".join(parts))
    run(tmp_path, tool("gcc"), "-std=c99", "-Wall", "-Werror", "f.c", "-lm", "-o", "f")
    assert list(map(float, run(tmp_path, tmp_path / "f").split())) == EXPECTED


def test_scipy_takes_the_function_as_it_is():
    scope = {}
    exec(export_system(system_of("ode", ("x", "x_t", "t"), "-x", order=2), "python"), scope)
    end = solve_ivp(scope["rhs"], (0, 1), [0, 1], rtol=1e-8).y[:, -1]
    assert end == pytest.approx([math.sin(1), math.cos(1)], rel=1e-5)


def test_latex_aligns_the_equations_and_compiles(tmp_path):
    assert export_system(MAP, "latex").splitlines()[1] == (
        r"\text{out}[n+1] &= r \, \text{out}[n] - \text{out}[n-1]^{2}"
    )
    squared = system_of("ode", ("x0", "x0_t", "t"), "x0_t**2", order=2)
    assert r"x_{0}'' &= x_{0}'^{2}" in export_system(squared, "latex")
    body = "".join(
        f"\\[{export_system(system, 'latex')}\\]{export_system(system, 'latex-table')}"
        for system in (ODE, MAP, squared)
    )
    body += f"${export(grouped_result(), 'latex')}$"
    text = r"\documentclass{article}\usepackage{amsmath}\begin{document}" + body + r"\end{document}"
    (tmp_path / "f.tex").write_text(text)
    run(tmp_path, tool("pdflatex"), "-interaction=batchmode", "-draftmode", "f.tex")


def test_several_targets_get_distinct_functions():
    picks = [(result_of(text, target=name), None) for text, name in (("a", "y 1"), ("2*b", "y-1"))]
    scope = {}
    exec(export_all(picks, "python"), scope)
    assert (scope["formula_y_1"](3), scope["formula_y_1_"](3)) == (3, 6)


def test_code_lists_each_groups_constants():
    code, scope = export(grouped_result(), "python"), {}
    exec(code, scope)
    assert scope["formula"](t=3, k=4.0) == 12.5
    assert "# Where 'batch' is '2', pass k = 4.0" in code
    assert "</script" not in code
    assert export(grouped_result(), "excel").startswith("=B2*A2 + 0.5 + N(")


def test_an_operator_is_written_out_or_refused_but_always_shown():
    def bump(u):
        return math.exp(-u * u)

    scope, written = {}, result_of("bump(a)", operators=[define("bump(u) = exp(-u**2)")])
    exec(export(written, "python"), scope)
    assert scope["formula"](2) == pytest.approx(np.exp(-4))
    opaque = result_of("bump(a + b)", operators=[define(bump)])
    assert export(opaque, "latex") == r"\operatorname{bump}{\left(a + b \right)}"
    assert "<mi>bump</mi>" in as_html(opaque)
    for language in "c", "excel":
        with pytest.raises(ValueError, match="'bump' is a Python function"):
            export(opaque, language)
