import math

import numpy as np
import pytest
import sympy

from balmer.formula.arrays import evaluate, input_slopes
from balmer.formula.symbolic import sympy_text, to_sympy
from balmer.formula.text import parse, to_text
from tests.compiled import compiled_values

NAMES = ["b", "a"]
POINTS = np.array([[7.5, 2.0], [-7.5, 2.0], [7.5, -2.0], [-0.3, -4.0], [3.0, 0.0], [0.0, 0.0]])
MEANINGS = {
    "aq(b, a)": lambda y, x: y / math.hypot(1, x),
    "aq_inv(a)": lambda y, x: 1 / math.hypot(1, x),
    "fmod0(b, a)": lambda y, x: math.fmod(y, x) if x else 0.0,
}


@pytest.mark.parametrize("text", MEANINGS)
def test_every_form_of_a_protected_operator_means_the_same(text):
    formula, symbols = parse(text, NAMES), sympy.symbols(NAMES)
    expected = pytest.approx([MEANINGS[text](*point) for point in POINTS])
    assert to_text(formula, NAMES) == text
    assert evaluate(formula, POINTS) == expected
    expression = to_sympy(formula, NAMES)
    with np.errstate(invalid="ignore"):
        assert sympy.lambdify(symbols, expression)(*POINTS.T) == expected
    read_back = sympy.sympify(sympy_text(formula, NAMES))
    for form in (expression, expression.rewrite(sympy.Piecewise), read_back):
        points = [dict(zip(symbols, point, strict=True)) for point in POINTS]
        assert [float(form.subs(point)) for point in points] == expected


@pytest.mark.parametrize("text", MEANINGS)
def test_slopes_match_differences(text):
    formula, X = parse(text, NAMES), POINTS[:4]
    steps = 1e-6 * np.eye(2)
    rises = [evaluate(formula, X + step) - evaluate(formula, X - step) for step in steps]
    np.testing.assert_allclose(input_slopes(formula, X), np.transpose(rises) / 2e-6, atol=1e-8)


def test_the_compiled_remainder_is_exact_next_to_its_jumps():
    rng = np.random.default_rng(0)
    part = rng.uniform(-1, 1, 20_000)
    whole = part * np.round(10 ** rng.uniform(0, 19, len(part)))
    X = np.column_stack([whole, part])[np.argsort(whole / part)]
    values = compiled_values(parse("fmod0(b, a)", NAMES), X)
    np.testing.assert_array_equal(values, np.fmod(*X.T))
