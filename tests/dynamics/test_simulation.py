"""Simulation and prediction, on systems that are written down and not searched for."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

from tests.outputs.samples import saved, system_of


@pytest.fixture
def model(tmp_path):
    def build(kind, names, *texts, order=1):
        return saved(system_of(kind, names.split(","), *texts, order=order), tmp_path / "m.json")

    return build


def test_a_diverging_simulation_gives_its_finite_part_and_the_time(model):
    t = np.linspace(0, 2, 201)
    with pytest.warns(RuntimeWarning, match="diverged near t") as caught:
        x = model("ode", "x,t", "x**2").simulate(1, t)
    assert float(re.search(r"t = ([\d.]*\d)", str(caught[0].message))[1]) == pytest.approx(1)
    assert x[:, 0] == pytest.approx(1 / (1 - t[:100]), rel=1e-6)


@pytest.mark.parametrize("law", ["-1/(2*sqrt(x))*4/3", "-x/abs(x)"])
def test_a_simulation_ends_where_the_law_is_undefined_or_chatters(model, law):
    with pytest.warns(RuntimeWarning, match="stopped near t = (1|0.9999)"):
        assert len(model("ode", "x,t", law).simulate(1, np.arange(0.0, 3, 0.3))) == 4


def test_a_stiff_system_agrees_with_radau(model):
    def robertson(_, state):
        a, b, c = state
        return [-0.04 * a + 1e4 * b * c, 0.04 * a - 1e4 * b * c - 3e7 * b * b, 3e7 * b * b]

    laws = "-0.04*a + 1e4*b*c", "0.04*a - 1e4*b*c - 3e7*b**2", "3e7*b**2"
    t = np.append(0, np.logspace(-4, 6, 30))
    reference = solve_ivp(robertson, t[[0, -1]], [1, 0, 0], "Radau", t, rtol=1e-8, atol=1e-14).y.T
    assert model("ode", "a,b,c,t", *laws).simulate([1, 0, 0], t) == pytest.approx(reference, 1e-5)


@pytest.mark.parametrize("t", [np.linspace(0, 5, 11), 1.7e9 + np.linspace(5, 0, 11)])
def test_tiny_states_late_times_and_going_backwards(model, t):
    x = model("ode", "x,x_t,t", "-x", order=2).simulate([0, 1e-20], t)
    assert 1e20 * x[:, 0] == pytest.approx(np.sin(t - t[0]), abs=1e-7)


def test_inputs_are_arrays_constants_or_functions(model):
    ode, t = model("ode", "x,u,t", "u"), np.linspace(0, 6, 61)
    for u in np.cos, np.cos(t), pd.DataFrame({"other": t, "u": np.cos(t)}):
        assert ode.simulate([0], t, u)[:, 0] == pytest.approx(np.sin(t), abs=1e-5)
    for u in 2, [2], {"u": 2}:
        assert ode.simulate([0], t, u)[:, 0] == pytest.approx(2 * t)
    assert ode.simulate(0, t, lambda time: float(4 < time < 4.2))[-1] == pytest.approx(0.2)


def test_a_map_starts_from_its_lags_oldest_first(model):
    fibonacci = model("map", "x,x_lag1,u", "x + u*x_lag1", order=2)
    assert fibonacci.simulate([1, 2], 5, u=1).tolist() == [[1], [2], [3], [5], [8]]
    assert fibonacci.simulate([1, 2], 4, u=[9, 1, 10]).ravel().tolist() == [1, 2, 3, 23]
    np.testing.assert_array_equal(fibonacci.predict([1, 2, 3], u=1), [np.nan, 3, 5])
    assert fibonacci.predict([[5, 3]], u=2).tolist() == [[11]]
    with pytest.warns(RuntimeWarning, match="diverged at step 10"):
        assert len(model("map", "x", "x**2").simulate(2, 50)) == 10


def test_predict_answers_in_the_shape_of_the_question(model):
    ode = model("ode", "x0,x1,u0,t", "x1*u0", "-x0")
    assert ode.predict([1, 2], 3).tolist() == [6, -1]
    assert ode.predict([[1, 2], [3, 4]], [1, 2]).tolist() == [[2, -1], [8, -3]]
    assert [len(part) for part in ode.predict([np.ones((3, 2)), np.ones((4, 2))], [1, 2])] == [3, 4]
    frame = pd.DataFrame({"t": [2.0], "b": [3.0], "note": ["text"], "a": [5.0], "u": [7.0]})
    assert model("ode", "a,b,u,t", "b*t", "a*u").predict(frame).tolist() == [[6, 35]]


def test_dates_are_counted_as_the_model_counts_them(model):
    ode = model("ode", "x,days since 2024-03-01", "2*'days since 2024-03-01'")
    dates = pd.date_range("2024-03-02", periods=3, freq="12h")
    assert ode.simulate(1, dates)[:, 0] == pytest.approx([1, 1.5**2, 4])
    assert "Time is in days since 2024-03-01." in str(ode)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.simulate([1], [0, 1], 1), "for each of 'x', 'y'"),
        (lambda m: m.simulate([1, np.nan], [0, 1], 1), "finite value"),
        (lambda m: m.simulate([1, 2], [0, 1]), "use the input 'u'"),
        (lambda m: m.simulate([1, 2], 5, 1), "times to return"),
        (lambda m: m.simulate([1, 2], [0, 2, 1], 1), "only rise or only fall"),
        (lambda m: m.simulate([1, 2], np.arange(50), np.ones(40)), "40 rows, for 50 times"),
        (lambda m: m.simulate([1, 2], pd.date_range("2020", periods=2), 1), "as numbers"),
        (lambda m: m.predict([[1, 2]], 1), "give t"),
        (lambda m: m.predict([[1, 2, 3]], 1, t=0), "3 values a row"),
        (lambda m: m.predict(pd.DataFrame({"x": [1]}), 1, t=0), "lacks the column 'y'"),
    ],
)
def test_a_mistake_is_named(model, call, message):
    with pytest.raises(ValueError, match=message):
        call(model("ode", "x,y,u,t", "u", "t"))
