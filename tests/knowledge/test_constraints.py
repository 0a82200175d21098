import numpy as np
import pandas as pd
import pytest
import sympy

from tests.fits import AMPLE, assert_law, fit, noise, uniform

X = uniform("a b", 0.2, 4)
GRID = pd.DataFrame(np.mgrid[0:1:70j, 0:1:70j].reshape(2, -1).T, columns=["a", "b"])
GRID = X.min() + GRID * (X.max() - X.min())


def front(model):
    return [model.sympy(index) for index in model.equations_.index]


def test_a_shape_holds_over_the_whole_range_even_against_the_data():
    y = X.a + np.sin(2.5 * X.a) + 2 / (X.b + 0.3) - 1.5
    shape = {"increasing": ["a"], "decreasing": "b", "positive": True}
    model = fit(X, y, constraints=shape)
    assert model.score(X, y) > 0.6
    for index in model.equations_.index:
        values = model.predict(GRID, index).reshape(70, 70)
        assert values.min() > 0
        assert np.diff(values, axis=0).min() > -1e-9 < -np.diff(values, axis=1).max()


def test_a_shape_that_the_law_has_costs_nothing():
    model = fit(X, X.a / (X.b + 0.7), AMPLE, constraints={"increasing": ["a"], "positive": True})
    assert_law(model, "a/(b + 0.7)", X)


def test_exponents_stay_whole():
    model = fit(X, X.a**1.37 * np.sqrt(X.b), 8000, constraints={"integer_exponents": True})
    powers = {power.exp for each in front(model) for power in each.atoms(sympy.Pow)}
    assert powers and all(power.is_Integer for power in powers)


@pytest.mark.parametrize("nesting", [1, {"sin": {"exp": 0, "sin": 0}, "exp": {"sin": 0, "exp": 0}}])
def test_functions_do_not_nest(nesting):
    options = {"operators": ["+", "-", "*", "sin", "exp"], "constraints": {"nesting": nesting}}
    model = fit(X, np.exp(np.sin(X.a)), 8000, **options)
    calls = {call for each in front(model) for call in each.atoms(sympy.Function)}
    assert calls and not any(call.args[0].atoms(sympy.Function) for call in calls)


def test_costs_choose_between_equal_spellings():
    y, operators = np.cos(X.a) ** 2, ["+", "-", "*", "pow", "sin", "cos"]
    assert fit(X, y, AMPLE, operators=operators).sympy().has(sympy.cos)
    model = fit(X, y, AMPLE, operators=operators, constraints={"costs": {"cos": 20}})
    assert model.verdict_ == "exact" and not model.sympy().has(sympy.cos)


def test_a_required_variable_displaces_its_proxy():
    rows = X.assign(b=X.a + 0.02 * noise(200))
    y = 3 * rows.a**2 + noise(200, seed=2)
    model = fit(rows, y, 8000, constraints={"required": ["b"]})
    assert all(sympy.Symbol("b") in each.free_symbols for each in front(model))
    assert model.score(rows, y) > 0.99


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constraints": {"increasng": ["a"]}}, "Did you mean 'increasing'"),
        ({"constraints": {"increasing": ["A"]}}, "Did you mean 'a'"),
        ({"constraints": {"increasing": ["a"], "decreasing": ["a"]}}, "both increasing and"),
        ({"constraints": {"costs": {"erf": 2}}}, "not an operator in use"),
        ({"constraints": {"nesting": -1}}, "whole number of at least 0"),
        ({"constraints": {"required": ["a", "b"]}, "max_size": 2}, "do not fit"),
        ({"constraints": {"required": ["b"]}, "template": "f(a)"}, "does not use it"),
        ({"constraints": {"decreasing": ["a"]}, "template": "k*a"}, "meets the constraints"),
        ({"constraints": {"nesting": 0}, "guesses": ["exp(a)"]}, "breaks the limits"),
    ],
)
def test_limits_that_cannot_hold_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fit(X, X.a, **options)
