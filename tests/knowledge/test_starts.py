"""Guesses, warm starts and several targets."""

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.optimize import curve_fit

import balmer
from tests.fits import AMPLE, assert_law, fit, noise, uniform, values

X = uniform("a b c")
HARD = "acos((cos(c) - b/(a + 5.37))/(1 - b*cos(c)/(a + 5.37)))"


@pytest.mark.parametrize("guess", [HARD.replace("5.37", "6.0"), HARD.replace("5.37", "k")])
def test_a_guess_leads_to_a_law_that_the_search_would_miss(guess):
    assert_law(fit(X, values(HARD, X), 1500, guesses=[guess]), HARD, X)


def test_a_guess_is_built_upon_and_pruned():
    law = f"{HARD} + 0.3*a"
    assert_law(fit(X, values(law, X), 30_000, guesses=[f"1.1*{HARD} + 0.1*b"]), law, X)


def test_the_front_is_never_worse_than_the_refitted_guess():
    def curve(X, p, q, r):
        return p * np.tanh(q * X.a * X.b / X.c) + r

    y = curve(X, 3, 0.4, 1) + 0.1 * X.c + 0.1 * noise(200)
    best = np.mean((curve(X, *curve_fit(curve, X, y, [3, 0.4, 1])[0]) - y) ** 2)
    model = fit(X, y, 1, guesses="p*tanh(q*a*b/c) + r", loss="squared")
    assert model.get_best().loss <= best * (1 + 1e-3)


def test_a_warm_start_goes_on_from_a_saved_model(tmp_path):
    y = np.sin(X.a * X.b / 2) + np.log(X.c) * X.a + 0.1 * noise(200)
    first = fit(X, y, 4000)
    first.save(tmp_path / "m.json")
    second = balmer.load(tmp_path / "m.json").set_params(warm_start=True, max_evals=1500).fit(X, y)
    before, after = first.equations_, second.equations_
    for size, loss in zip(before.complexity, before.loss, strict=True):
        assert after.loss[after.complexity <= size].min() <= loss
    assert second.n_evals_ == 5500
    with pytest.raises(ValueError, match="warm start needs"):
        second.fit(X[["a", "b"]], y)


@pytest.mark.parametrize("options", [{"template": "k*a"}, {"operators": ["+", "*"]}])
def test_a_warm_start_keeps_to_what_is_known_now(options):
    y = X.a * X.b + np.sin(X.c)
    model = fit(X, y, AMPLE).set_params(warm_start=True, max_evals=1000, **options).fit(X, y)
    assert not model.equations_.equation.str.contains("sin").any()


def test_a_warm_start_goes_on_with_a_template():
    y = 2.4 * X.a * np.tanh(X.b / 3) + 0.01 * noise(200)
    model = fit(X, y, 5000, template="a**n*f(b)")
    before = model.equations_.loss.min()
    assert model.set_params(warm_start=True, max_evals=1).fit(X, y).equations_.loss.min() <= before


def test_each_column_of_y_gets_its_formula(tmp_path):
    Y = pd.DataFrame({"sum": X.a + X.b, "one": 1.0, "ratio": 2.5 * X.a / X.c})
    model = fit(X, Y, AMPLE, template={"ratio": "k*f(a, c)"})
    a, b, c = sympy.symbols("a b c")
    assert model.sympy() == [a + b, 1.0, 2.5 * a / c]
    assert len(model.equations_) == len(model.constants_) == 3
    model.save(tmp_path / "m.json")
    np.testing.assert_allclose(balmer.load(tmp_path / "m.json").predict(X), Y)


def test_a_run_in_rounds_that_the_clock_ended_can_be_replayed():
    Y = np.column_stack([X.a * X.b, X.c]) + noise(400).reshape(200, 2)
    options = {"template": ["f(a)*g(b)", None], "loss": "absolute"}
    first = fit(X, Y, None, time_limit=0.6, **options)
    assert str(fit(X, Y, first.n_evals_, **options)) == str(first)


def test_it_all_works_together():
    rows = uniform(["t [s]", "m [kg]"], rows=240)
    t, m = rows.to_numpy().T
    group = np.arange(240) % 4
    y = pd.Series((1 + group) * m * np.exp(-((0.4 * t) ** 2)) + 0.01 * noise(240), name="p [g]")
    model = fit(
        rows,
        y,
        8000,
        groups=group,
        template="a[group]*m*f(t); a > 0",
        guesses=["gauss(0.5*t)"],
        operators=["+", "*", "gauss(u) = exp(-u**2)"],
        loss="huber",
        constraints={"decreasing": ["t"]},
    )
    np.testing.assert_allclose(model.constants_.value, [0.4, 1, 2, 3, 4], rtol=0.01)
    assert model.constants_.unit.tolist() == ["1/s", *["g/kg"] * 4]
