import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import curve_fit

import balmer
from balmer.knowledge.template import Vocabulary, read_template
from tests.fits import AMPLE, assert_law, fit, noise, uniform, values

T = pd.DataFrame({"t": np.linspace(0, 300, 80)})
DECAY = 4e5 * np.exp(-T.t / 70) + 3e4 + 4e3 * noise(80)


def test_a_curve_fit_is_scipys_from_the_true_values():
    model = fit(T, DECAY, template="A*exp(-t/tau) + b")
    found, covariance = curve_fit(
        lambda t, A, tau, b: A * np.exp(-t / tau) + b, T.t, DECAY, [4e5, 70, 3e4], xtol=1e-14
    )
    assert list(model.constants_.index) == ["A", "tau", "b"]
    np.testing.assert_allclose(model.constants_.value, found, rtol=1e-5)
    np.testing.assert_allclose(model.covariance_, covariance, rtol=1e-3)
    assert model.verdict_ == "within noise"


def test_bounds_and_values_hold():
    model = fit(T, DECAY, template="A*exp(-t/tau) + b + 2.5*c; 10 < tau <= 50; c = 1e3; b > 0")
    found, _ = curve_fit(lambda t, A, b: A * np.exp(-t / 50) + b + 2500, T.t, DECAY)
    np.testing.assert_allclose(model.constants_.value, [found[0], 50, found[1]], rtol=1e-5)


def test_a_name_used_twice_is_one_constant(tmp_path):
    X = uniform("x", 0, 6)
    model = fit(X, 2.7 * np.sin(2.7 * X.x) + 0.5, template="k*sin(k*x) + 0.5")
    assert model.constants_.value.to_dict() == {"k": 2.7}
    model.save(tmp_path / "m.json")
    loaded = balmer.load(tmp_path / "m.json")
    assert loaded.results_[0].equations == model.results_[0].equations
    assert str(loaded) == str(model)


def test_constants_that_only_matter_together_are_flagged():
    model = fit(T, DECAY, template="A*B*exp(-t/tau) + b")
    assert np.isinf(model.constants_.stderr).tolist() == [True, True, False, False]
    assert "do not determine A, B" in str(model)
    plain = fit(T, DECAY, template="A*exp(-t/tau) + b").predict(T, return_std=True)
    np.testing.assert_allclose(model.predict(T, return_std=True), plain, rtol=0.02)


def test_a_template_does_not_make_a_law_of_noise():
    assert fit(T, noise(80, seed=3), template="a*t + b").verdict_ == "nothing found"


@pytest.mark.parametrize(
    ("template", "law"),
    [
        ("f(P)*exp(-E/T) + g(V)", "1.3*P**2/(P + 0.7)*exp(-2.4/T) + cos(1.7*V)"),
        ("f(P)*g(V) + c*T", "(P**2 + 1.5)*log(V) - 0.3*T"),
        ("1/(1 + f(P, V))", "1/(1 + 0.6*P*exp(-0.9*V))"),
        ("f(P) - f(V)", "P*log(P) - V*log(V)"),
        ("T*f(P - c*V)", "2.2*T*exp(-0.3*(P - 0.8*V)**2)"),
    ],
)
def test_unknown_functions_are_found(template, law):
    X = uniform("P T V")
    model = fit(X, values(law, X), AMPLE, template=template)
    assert_law(model, law, uniform("P T V", 0.5, 7, seed=1))
    assert model.verdict_ == "exact"


def test_a_template_holds_under_noise_and_its_constant_has_an_error():
    X = uniform("P T V", rows=400)
    y = values("1.3*P**2*exp(-2.4/T) + 3/V", X) + 0.05 * noise(400)
    model = fit(X, y, 30_000, template="f(P)*exp(-E/T) + g(V)")
    assert_law(model, "1.3*P**2*exp(-2.4/T) + 3/V", X, rtol=0.01)
    value, error = model.constants_.loc["E"]
    assert abs(value - 2.4) < 3 * error < 0.05


def test_a_template_is_kept_even_where_the_law_breaks_it():
    X = uniform("a b")
    formula = fit(X, X.a * X.b, 5000, template="f(a) + g(b)").sympy()
    assert formula.diff(*formula.free_symbols).simplify() == 0


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("a*(time + ", "at character 3.*never closed"),
        ("a*tmie + k", "character 3 .*Did you mean 'time'"),
        ("a*Time", "Did you mean 'time'"),
        ("a*time*exp(-k*v)", "Did you mean 'V'"),
        ("exq(time)", "Did you mean 'exp'"),
        ("gamma(time)", "Unknown operator"),
        ("V(time + 1)", r"write V\*"),
        ("f(time) + f(time, V)", "character 11 .*as many in every call"),
        ("a[group]*time", "needs groups"),
        ("a[1]*time", r"as a\[group\]"),
        ("a*time; b > 0", "'b' is not a constant"),
        ("a*time; V = 1", "only a constant"),
        ("a*time; 2 < a < 1", "no value to take"),
        ("a*time; a = 3; a < 1", "no value to take"),
        ("a*time; a > b", "expected a number"),
        ("a*time; import os", "expected a value"),
        ("a*time.__class__", "cannot stand"),
        ("log(-time*time)*a", "defined on every row"),
        ("", "does not start with a formula"),
        ("time" + "+a" * 300, "nest at most"),
        ("sinh(" * 40 + "time" + ")" * 40, "at most 400 nodes"),
    ],
    ids=lambda value: value[:20],
)
def test_a_malformed_template_is_refused(template, message):
    X = uniform("time V", rows=20)
    with pytest.raises(ValueError, match=message):
        fit(X, X.V, template=template)


_WORDS = [*"xaf()[]+-*/;<=, \n'.", "**", "group", "exp", "pi", "1", "0.5", "é", "1e999", "ln"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(_WORDS), max_size=14).map("".join))
def test_any_text_is_read_or_refused_in_one_line(text):
    try:
        read_template(text, Vocabulary({"x": 0}, (), "group", 1, 2))
    except ValueError as error:
        assert len(str(error).splitlines()) == 1
