import pytest
import sympy

from balmer.formula.symbolic import to_sympy
from balmer.formula.text import parse

x, y = sympy.symbols("x y")


def test_building_never_splits_an_argument_of_tanh_into_real_and_imaginary_parts(monkeypatch):
    monkeypatch.setattr(sympy.Expr, "expand", lambda *_, **__: pytest.fail("takes minutes"))
    formula = parse("(tanh(tanh((x + y)**12/(x - 1.2*y)**7) + x)**3 + 1.0)**0.3", "xy")
    assert len(to_sympy(formula, "xy").atoms(sympy.tanh)) == 2


def test_the_expression_is_the_one_that_sympy_would_build():
    built = to_sympy(
        parse("y*tanh(-x)*tanh(x) + sin(x) + tanh(0) + tanh(atanh(y)) + x + x", "xy"), "xy"
    )
    assert built == 2 * x + y + sympy.sin(x) - y * sympy.tanh(x) ** 2
