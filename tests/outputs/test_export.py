"""Exported code is run by its own language, on every operator, and compared with `evaluate`."""

import importlib.util
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest

from balmer.finish.result import Equation
from balmer.formula.arrays import evaluate
from balmer.formula.operators import OPERATORS
from balmer.formula.text import parse
from balmer.formula.tree import PI, Call, Constant, Variable, call, columns, integer, walk
from balmer.formula.typeset import to_mathml
from balmer.io.export import export
from tests.outputs.samples import AWKWARD, awkward_result, result_of

X = np.random.default_rng(0).uniform(0.1, 0.45, (3, len(AWKWARD)))


def formulas():
    """Each operator above and below each kind of operation, where brackets can go wrong."""
    a, b = Variable(3), Variable(4)
    inner = [Constant(-0.25), *(call(name, a, b) for name in "+-*/^"), call("neg", a)]
    for operator in OPERATORS:
        cases = [Call(operator, (Constant(0.5), integer(2))[: operator.arity])]
        for operand in inner:
            cases += [
                Call(operator, pair[: operator.arity]) for pair in ((operand, b), (b, operand))
            ]
        plain = Call(operator, (a, b)[: operator.arity])
        cases += [call("/", PI, plain), call("-", b, plain), call("neg", plain)]
        cases += [call("square", plain)]
        total = integer(0)
        for i, case in enumerate(dict.fromkeys(cases)):
            if np.isfinite(evaluate(case, X)).all():
                total = call("+", total, call("*", Constant(1 + i / 7), case))
        yield total
    for text in "exp(a*1000.0 - 800.0)*exp(700.0)", "1/2*a + 2**-1", "6.6261234567890123e-34*a":
        yield parse(text, "a")
    yield parse("fmod0(a, a - a) + a", "a")
    yield awkward_result().formula()


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def cases_for(language):
    base = awkward_result()
    for formula in formulas():
        names = {node.operator.name for node in walk(formula) if isinstance(node, Call)}
        # JavaScript has no erf, and Julia's is in a package.
        if "erf" not in names or language not in ("javascript", "julia"):
            result = replace(base, equations=(Equation(formula, 0, 0),), chosen=0)
            yield export(result, language), X[:, columns(formula)], evaluate(formula, X)


def program(cases, show):
    functions = [re.sub(r"\bformula\b", f"f{i}", code) for i, (code, _, _) in enumerate(cases)]
    return functions, [show(f"f{i}", rows.tolist()) for i, (_, rows, _) in enumerate(cases)]


def by_row(statement):
    return lambda name, rows: "\n".join(statement % f"{name}({str(r)[1:-1]})" for r in rows)


def by_column(statement, vector):
    def show(name, rows):
        vectors = [vector % str(list(column))[1:-1] for column in zip(*rows, strict=True)]
        return statement % f"{name}({', '.join(vectors)})"

    return show


PRINT = "print(*%s.tolist())"
SCRIPTS = {
    "python": ("numpy", by_column(PRINT, "numpy.array([%s])")),
    "jax": ("jax", by_column(PRINT, "jnp.array([%s])")),
    "torch": ("torch", by_column(PRINT, "torch.tensor([%s], dtype=float)")),
    "javascript": ("node", by_row("console.log(%s);")),
    "julia": ("julia", by_row("println(%s)")),
    "r": ("Rscript", by_column("cat(sprintf('%%.17g', %s), '')", "c(%s)")),
    "matlab": ("octave-cli", by_column("printf('%%.17g ', %s);", "[%s]")),
}


def check(output, cases):
    values = np.array(output.split(), dtype=float).reshape(len(cases), len(X))
    for row, (code, _, expected) in zip(values, cases, strict=True):
        np.testing.assert_allclose(row, expected, rtol=1e-11, err_msg=code)


@pytest.mark.parametrize("language", SCRIPTS)
def test_a_script_gives_the_predictions(language, tmp_path, monkeypatch):
    name, show = SCRIPTS[language]
    in_python = language in ("python", "jax", "torch")
    if in_python and not importlib.util.find_spec(name):
        pytest.skip(f"{name} is not installed")
    interpreter = sys.executable if in_python else tool(name)
    monkeypatch.setenv("JAX_ENABLE_X64", "1")
    cases = list(cases_for(language))
    functions, calls = program(cases, show)
    # Octave takes a file that starts with a function for that function alone.
    (tmp_path / "script").write_text("\n".join(["x=1;", *functions, *calls, ""]), encoding="utf-8")
    check(run(tmp_path, interpreter, "script"), cases)


def test_c_gives_the_predictions(tmp_path):
    cases = list(cases_for("c"))
    functions, calls = program(cases, by_row('printf("%%.17g ", %s);'))
    lines = ["#include <stdio.h>", *functions, "int main(void) {", *calls, "}"]
    (tmp_path / "f.c").write_text("\n".join(lines), encoding="utf-8")
    run(tmp_path, tool("gcc"), "-std=c99", "-Wall", "-Werror", "f.c", "-lm", "-o", "f")
    check(run(tmp_path, tmp_path / "f"), cases)


def test_a_spreadsheet_gives_the_predictions(tmp_path):
    cases, book = list(cases_for("excel")), openpyxl.Workbook()
    book.active.append([code for code, _, _ in cases])
    book.active.append(X[0].tolist())
    book.save(tmp_path / "book.xlsx")
    run(tmp_path, tool("ssconvert"), "--recalc", "book.xlsx", "values.csv")
    values = np.loadtxt(tmp_path / "values.csv", delimiter=",", max_rows=1)
    np.testing.assert_allclose(values, [expected[0] for _, _, expected in cases], rtol=1e-11)


def test_latex_compiles(tmp_path):
    body = "\n".join(f"\\[{code}\\]" for code, _, _ in cases_for("latex"))
    body += export(awkward_result(), "latex-table")
    text = r"\documentclass{article}\usepackage{amsmath}\begin{document}" + body + r"\end{document}"
    # Chinese needs a font that the document chooses.
    (tmp_path / "f.tex").write_text(text.replace("温度", "T"), encoding="utf-8")
    run(tmp_path, tool("pdflatex"), "-interaction=batchmode", "-draftmode", "f.tex")


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("91.2/(1/a**2 - 1/x0**2)", r"\frac{91.2}{\frac{1}{a^{2}} - \frac{1}{x_{0}^{2}}}"),
        ("6.626e-34*'lambda'", r"6.626 \times 10^{-34} \, \lambda"),
        ("a*2.0**x0 - (a - x0)", r"a \cdot 2^{x_{0}} - \left(a - x_{0}\right)"),
        ("2*(a/x0)*-3", r"2 \cdot \frac{a}{x_{0}} \, \left(-3\right)"),
        ("(a/x0)**1.5", r"\left(\frac{a}{x_{0}}\right)^{1.5}"),
        ("'a_b%'*'pi'*pi", r"\text{a\_b\%} \, \text{pi} \, \pi"),
    ],
)
def test_latex_keeps_the_formula_as_it_was_printed(text, latex):
    assert export(result_of(text, names=("a", "x0", "lambda", "a_b%", "pi")), "LaTeX") == latex


def test_mathml_keeps_names_as_text():
    result = awkward_result()
    root = ElementTree.fromstring(to_mathml(result.formula(), result.names, result.target))
    assert {*AWKWARD, result.target} - {node.text for node in root.iter()} == {"lambda"}
    assert "λ" in root.itertext()


def test_names_that_clean_up_alike_stay_distinct():
    code = export(result_of("'a b' - a_b + 'a-b'", names=("a b", "a_b", "a-b")), "c")
    assert "(double a_b_, double a_b, double a_b__)" in code
    assert "</script" not in export(awkward_result(), "js")


def test_python_takes_integers_without_overflow():
    scope = {}
    exec(export(result_of("a**10"), "numpy"), scope)
    assert scope["formula"](np.array([1000])) == pytest.approx([1e30])


def test_refusals_say_why():
    with pytest.raises(ValueError, match="Did you mean 'julia'"):
        export(result_of("a"), "jullia")
    with pytest.raises(ValueError, match="JavaScript has no erf"):
        export(result_of("erf(a)"), "javascript")
