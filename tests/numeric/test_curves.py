import numpy as np
import pytest
from scipy.optimize import least_squares

from balmer.formula.arrays import evaluate
from balmer.formula.operators import OPERATORS
from balmer.formula.text import parse
from balmer.formula.tree import Constant, Variable, call, free_constants, with_constants
from benchmarks.fitting import fit_constants

X = np.random.default_rng(0).uniform(0.1, 0.9, (50, 2))
NOISE = 0.01 * np.random.default_rng(1).standard_normal(50)


def reference_fit(formula, y):
    def residuals(values):
        return evaluate(with_constants(formula, values), X) - y

    return least_squares(residuals, free_constants(formula), xtol=1e-15, ftol=1e-15, gtol=1e-15).x


@pytest.mark.parametrize("operator", OPERATORS, ids=repr)
def test_every_slope_leads_to_scipys_optimum(operator):
    # With noise, a wrong derivative moves the point where the gradient vanishes.
    operands = ("(x*0.7 + z*0.2)", "(z*z*0.9 + x/5)")[: operator.arity]
    formula = parse(f"{operator.name}({', '.join(operands)})", ["x", "z"])
    y = evaluate(formula, X) + NOISE
    fitted = free_constants(fit_constants(formula, X, y))
    np.testing.assert_allclose(fitted, reference_fit(formula, y), rtol=1e-5)


def test_leading_coefficients_need_no_starting_values():
    y = 250 * np.exp(-3 * X[:, 0]) - 40 * X[:, 1] + 7
    start = parse("1e-9*exp(-1.0*x) - 1e9*z + 0.0", ["x", "z"])
    assert free_constants(fit_constants(start, X, y)) == pytest.approx([250, -3, 40, 7], rel=1e-10)


def test_constants_that_share_a_slot_stay_equal():
    y = 2.5 * np.sin(2.5 * X[:, 0]) + NOISE
    shared = Constant(2.0, name="k")
    start = call("mul", shared, call("sin", call("mul", shared, Variable(0))))
    [found] = free_constants(fit_constants(start, X, y))
    expected = least_squares(lambda c: c * np.sin(c * X[:, 0]) - y, 2.0, xtol=1e-15).x[0]
    assert found == pytest.approx(expected, rel=1e-6)


def test_an_undefined_start_is_refused():
    with pytest.raises(ValueError, match="undefined"):
        fit_constants(parse("log(x - 5.0)", ["x"]), X, NOISE)
