import math
import operator as python

import numpy as np
import pytest
import sympy

from balmer.formula.arrays import constant_slopes, evaluate, input_slopes
from balmer.formula.operators import OPERATORS, operators_named
from balmer.formula.symbolic import sympy_text, to_sympy
from balmer.formula.text import parse
from balmer.formula.tree import Call, Variable, free_constants, with_constants

NAMES = ["E", "lambda"]
X = np.random.default_rng(0).uniform(-0.9, 0.9, (24, 2))
MEANINGS = {
    "div": python.truediv,
    "square": lambda a: a**2,
    "cube": lambda a: a**3,
    "min": min,
    "max": max,
    "aq": lambda a, b: a / math.hypot(1, b),
    "aq_inv": lambda a: 1 / math.hypot(1, a),
    "fmod0": math.fmod,
}

each_operator = pytest.mark.parametrize("operator", OPERATORS, ids=repr)


def applied(operator):
    return Call(operator, (Variable(0), Variable(1))[: operator.arity])


def meaning(operator, point):
    name = operator.name
    function = MEANINGS.get(name) or getattr(math, name, None) or getattr(python, name)
    try:
        return function(*point[: operator.arity])
    except ValueError:
        return math.nan


@each_operator
def test_values_are_pythons_and_nan_outside_the_domain(operator):
    points = np.vstack([X, 3 * X])
    expected = [meaning(operator, point) for point in points]
    np.testing.assert_allclose(evaluate(applied(operator), points), expected, rtol=1e-14)


@each_operator
def test_sympy_agrees_with_numpy(operator):
    formula, symbols = applied(operator), list(map(sympy.Symbol, NAMES))
    points = X[np.isfinite(evaluate(formula, X))][:6]
    for expression in (to_sympy(formula, NAMES), sympy.sympify(sympy_text(formula, NAMES))):
        values = [float(expression.subs(zip(symbols, point, strict=True))) for point in points]
        np.testing.assert_allclose(values, evaluate(formula, points), rtol=1e-12)


@each_operator
def test_slopes_match_differences(operator):
    formula = applied(operator)
    points = X[np.isfinite(evaluate(formula, X))]
    steps = 1e-7 * np.eye(2)
    rises = [evaluate(formula, points + step) - evaluate(formula, points - step) for step in steps]
    expected = np.transpose(rises) / 2e-7
    np.testing.assert_allclose(input_slopes(formula, points), expected, rtol=1e-6, atol=1e-8)


def test_the_jacobian_has_a_column_for_each_fitted_number():
    formula = parse("1.5*sin(2*a + 0.3)/(b**2 + 0.7)**1.2 - pi*exp(-0.4*a*a)", "ab")
    constants = np.array(free_constants(formula))
    rises = [
        evaluate(with_constants(formula, constants + step), X)
        - evaluate(with_constants(formula, constants - step), X)
        for step in 1e-6 * np.eye(5)
    ]
    np.testing.assert_allclose(constant_slopes(formula, X), np.transpose(rises) / 2e-6, atol=1e-8)


def test_sympy_keeps_exact_numbers_exact():
    a, b = sympy.symbols("a b")
    built = to_sympy(parse("a**(2/3)/(4*pi*b)", "ab"), "ab")
    assert built == a ** sympy.Rational(2, 3) / (4 * sympy.pi * b)


def test_signs_and_names_are_the_same_operators():
    assert operators_named(["^", "+", "Exp", "add"]) == operators_named(["add", "pow", "exp"])


@pytest.mark.parametrize(
    ("names", "message"), [("+*", "must be a list"), ([], "empty"), (["?"], "Choose from add")]
)
def test_bad_operator_lists_are_refused(names, message):
    with pytest.raises(ValueError, match=message):
        operators_named(names)
