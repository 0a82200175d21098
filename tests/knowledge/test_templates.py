import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import curve_fit

import balmer
from balmer.knowledge.reading import Vocabulary, read_template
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
        ("a*time; f(a)", "expected a value"),
        ("a*t + b", "none of the columns: time, V"),
        ("e**(-k*time)", r"write exp\("),
        ("heaviside(time)", "Unknown operator"),
        ("time*volume", "'volume' is a target"),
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
        fit(X, X.V.rename("volume"), template=template)


_WORDS = [*"xaf()[]+-*/;<=, \n'.", "**", "group", "exp", "pi", "1", "0.5", "é", "1e999", "ln"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(_WORDS), max_size=14).map("".join))
def test_any_text_is_read_or_refused_in_one_line(text):
    try:
        read_template(text, Vocabulary({"x": 0}, (), "group", 1, 2))
    except ValueError as error:
        assert len(str(error).splitlines()) == 1


@pytest.mark.parametrize("bound", ["b >= 0", "0 < tau < 60", "0 < A < 3e5"])
@pytest.mark.parametrize("seed", range(3))
def test_an_optimum_on_a_bound_is_scipys(bound, seed):
    y = 4e5 * np.exp(-T.t / 70) - 3e3 + 4e3 * noise(80, seed)
    limits = {"b": ([0, 0, 0], np.inf), "t": (-1e9, [1e9, 60, 1e9]), "A": (-1e9, [3e5, 1e9, 1e9])}
    found, _ = curve_fit(
        lambda t, A, tau, b: A * np.exp(-t / tau) + b,
        *(T.t, y, [2e5, 50, 1]),
        bounds=limits[bound.lstrip("0 <")[0]],
        x_scale=[1e5, 10, 1e3],
    )
    constants = fit(T, y, template=f"A*exp(-t/tau) + b; {bound}", random_state=seed).constants_
    assert (np.abs(constants.value - found) < 0.01 * constants.stderr).all()


@pytest.mark.parametrize("seed", range(8))
def test_a_wave_has_its_lowest_frequency_and_a_positive_amplitude(seed):
    X, phase = pd.DataFrame({"t": np.linspace(0, 10, 200)}), 0.8 * seed - 2.9
    y = 3 * np.exp(-X.t / 6) * np.cos(2 * np.pi * 0.8 * X.t + phase) + 0.05 * noise(200, seed)
    model = fit(X, y, None, template="A*exp(-t/tau)*cos(2*pi*f*t + phi)", random_state=seed)
    assert model.constants_.value.tolist() == pytest.approx([3, 6, 0.8, phase], rel=0.05, abs=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_a_narrow_peak_among_many_rows_is_found(seed):
    X = uniform("x", 0, 1000, rows=5000, seed=seed)
    y = 50 * np.exp(-(((X.x - 612) / 0.7) ** 2)) + noise(5000, seed)
    model = fit(X, y, None, template="A*exp(-((x - m)/w)**2) + b", random_state=seed)
    assert model.constants_.value[:3].tolist() == pytest.approx([50, 612, 0.7], rel=0.1)


def test_a_keyword_may_name_a_constant_and_a_negative_one_is_subtracted():
    model = fit(T, 2 * np.exp(-0.01 * T.t) - 1.5, template="N*exp(-lambda*t) + b; lambda > 0")
    assert model.constants_.value.to_dict() == {"N": 2, "lambda": 0.01, "b": -1.5}
    assert model.get_best().equation.endswith(" - 1.5")


def test_as_many_constants_as_rows_show_nothing():
    model = fit(T[:3], DECAY[:3], template="a*t**2 + b*t + c")
    assert model.verdict_ == "nothing found"
    assert np.isinf(model.constants_.stderr).all()


def test_a_left_side_names_the_target():
    Y = pd.DataFrame({"p": 2.3 * T.t, "q": 2.9 * T.t**2})
    model = fit(T, Y, template=["q = a*t**2", "p = b*t"])
    assert [each.value.to_dict() for each in model.constants_] == [{"b": 2.3}, {"a": 2.9}]
    assert fit(T, Y.p.to_numpy(), template="rate = b*t").verdict_ == "exact"
    with pytest.raises(ValueError, match=r"left side in template is 'log\(q\)'"):
        fit(T, Y.q, template="log(q) = a + b*log(t)")


@pytest.mark.parametrize("rows", [12, 16, 24, 60])
def test_a_line_through_a_parabola_shows_a_pattern_and_through_noise_none(rows):
    X = pd.DataFrame({"x": np.linspace(1, 10, rows)})
    assert fit(X, X.x**2, template="a*x + b").verdict_ == "approximate"
    verdicts = [fit(X, X.x + noise(rows, seed), template="a*x + b").verdict_ for seed in range(20)]
    assert "approximate" not in verdicts


def test_a_linear_fit_is_replayed_by_its_count():
    model = fit(T, DECAY, template="a*t + b")
    assert fit(T, DECAY, model.n_evals_, template="a*t + b").equations_.equals(model.equations_)
