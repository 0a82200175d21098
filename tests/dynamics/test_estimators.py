import io
import pickle
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from sklearn.base import clone

import balmer
from balmer import SymbolicMap, SymbolicODE
from balmer.estimators.trajectories import read_series

QUICK = {"max_evals": 3000, "random_state": 0, "n_jobs": 1}
T = np.linspace(0, 2, 21)
X = np.column_stack([np.exp(-T), np.exp(-2 * T)])
FRAME = pd.DataFrame({"t": T, "a": X[:, 0], "dose": T**2})


def read(x, t=0.1, u=None, kind="ode"):
    return read_series(x, t, u, kind)


@pytest.mark.parametrize(
    ("x", "t", "lengths", "states"),
    [
        (X[:, 0], T, [21], "x0"),
        (X.tolist(), list(T), [21], "x0 x1"),
        ([X, X[:9]], 0.1, [21, 9], "x0 x1"),
        ([X[:, 0], X[:9, 1]], [T, T[:9]], [21, 9], "x0"),
        ([X, X, X[:9]], [0.01, 0.05, 0.1], [21, 21, 9], "x0 x1"),
        ([X] * 21, T, [21] * 21, "x0 x1"),
        (X.T.tolist(), T, [21, 21], "x0"),
        (np.stack([X, X]), T[:, None], [21, 21], "x0 x1"),
        (FRAME, "t", [21], "a dose"),
        (FRAME, T, [21], "a dose"),
        (FRAME.a, FRAME.t, [21], "a"),
        ([FRAME, FRAME[["dose", "t", "a"]]], "t", [21, 21], "a dose"),
        (pl.DataFrame(FRAME.to_dict("list")), pl.Series("t", T), [21], "a dose"),
    ],
)
def test_series_come_in_many_forms(x, t, lengths, states):
    series = read(x, t)
    assert series.states == tuple(states.split())
    assert [len(each.x) for each in series.trajectories] == lengths
    assert series.trajectories[-1].t == pytest.approx(T[: lengths[-1]])
    assert series.trajectories[0].x[:, 0] == pytest.approx(X[:, 0])


@pytest.mark.parametrize(
    ("u", "inputs", "last"),
    [
        ([1, 2], "u0", [2]),
        (np.array([[1, 5], [2, 6]]), "u0 u1", [2, 6]),
        ({"r": [1, 2]}, "r", [2]),
        ([{"r": 1, "k": 5}, {"k": 6, "r": 2}], "r k", [2, 6]),
        (pd.Series([1, 2], name="r"), "r", [2]),
        ([T, T[:9]], "u0", [0.8]),
        (lambda t: 2 * t, "u0", [1.6]),
    ],
)
def test_inputs_go_by_time_or_by_trajectory(u, inputs, last):
    series = read([X, X[:9]], u=u)
    assert series.inputs == tuple(inputs.split())
    assert series.trajectories[1].u[-1] == pytest.approx(last)


def test_columns_take_the_roles_that_are_given():
    assert read(FRAME, "t", "dose").ode_names(1) == ("a", "dose", "t")
    assert read(FRAME, 0.5, FRAME.dose).ode_names(2) == ("t", "a", "t_t", "a_t", "dose", "t_")


@pytest.mark.parametrize(
    ("t", "time", "step"),
    [
        (pd.date_range("2024-03-01", periods=21), "days since 2024-03-01", 1),
        (pd.date_range("2024-03-01", periods=21, freq="6h", tz="UTC"), "hours since 2024-03-01", 6),
        (np.arange("2000", "2021", dtype="datetime64[Y]"), "years since 2000-01-01", 1.002),
        (pd.Timedelta("2min"), "minutes elapsed", 2),
    ],
)
def test_dates_get_a_unit_that_the_time_is_named_for(t, time, step):
    series = read(X, t)
    assert (series.time, series.trajectories[0].t[1]) == (time, pytest.approx(step, rel=1e-3))


def test_missing_values_are_counted():
    x, t = X.copy(), T.copy()
    x[[2, 5], 0] = t[7] = np.nan
    with pytest.warns(UserWarning) as caught:
        assert len(read(x, t).trajectories[0].t) == 20
    assert [str(each.message)[:17] for each in caught] == ["Dropped 2 missing", "Dropped 1 sample "]


@pytest.mark.parametrize(
    ("arguments", "order", "message"),
    [
        ((X, T.round()), 1, "Time repeats in row 1"),
        (([X, X], [T, -T]), 1, "backwards in row 1 of trajectory 1"),
        ((X.T, T), 1, "transposed"),
        ((X.T, 0.1), 1, "transposed"),
        ((X, T, X.T), 1, "transposed"),
        ((X, T, T[:8]), 1, "u has 8 rows, for 21 times"),
        ((X, T[1:]), 1, "21 rows, but t has 20"),
        ((1j * X, T), 1, "complex"),
        ((X, -1), 1, "must be positive"),
        ((X[:3], 0.1), 1, "Too few samples"),
        (([X, X[:, :1]], 0.1), 1, "1 values a row"),
        (([X, X], 0.1, [T, T, T]), 1, "2 trajectories, but u has 3"),
        ((np.where(X < 0.5, np.inf, X), T), 1, "infinite in row 4"),
        ((FRAME.assign(note="high"), T), 1, "'high'"),
        ((FRAME.assign(day=pd.Timestamp(0)), T), 1, "'day' of x holds times"),
        ((FRAME.assign(a_t=1.0), T), 2, "'a_t' would name two things"),
        ((X, T), 0, "order must be"),
    ],
)
def test_a_mistake_is_named(arguments, order, message):
    with pytest.raises(ValueError, match=message):
        SymbolicODE(order, **QUICK).fit(*arguments)


def test_a_fit_survives_cloning_pickling_and_saving(tmp_path):
    x = [0.1, 0.3]
    while len(x) < 12:
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])
    model = clone(SymbolicMap(2).set_params(**QUICK)).fit(x)
    assert repr(model) == "SymbolicMap(lags=2, max_evals=3000, n_jobs=1, random_state=0)"
    model.save(tmp_path / "m.json")
    for copy in pickle.loads(pickle.dumps(model)), balmer.load(tmp_path / "m.json"):
        assert (type(copy), copy.get_params()) == (SymbolicMap, model.get_params())
        assert (copy.sympy(), copy.verdict_) == (model.sympy(), "exact")
        assert copy.simulate(x[:2], 12)[:, 0] == pytest.approx(x)
    plt.switch_backend("agg")
    figure = model.plot(x)
    figure.savefig(io.BytesIO())
    assert figure.axes[0].lines[1].get_ydata() == pytest.approx(x)
    assert (len(figure.axes), len(model.plot().axes)) == (2, 1)
    assert "[n-1]" in model._repr_mimebundle_()["text/html"]
    plt.close("all")


def test_a_fitted_blow_up_is_simulated_up_to_its_pole():
    t = np.linspace(0, 0.8, 81)
    model = SymbolicODE(**QUICK).fit(1 / (1 - t), t)
    assert model.sympy() == [sympy.Symbol("x0") ** 2]
    with pytest.warns(RuntimeWarning, match="diverged near t = 1"):
        assert len(model.simulate([1], np.linspace(0, 2, 201))) == 100


def test_the_manual_runs(tmp_path, monkeypatch):
    text = (Path(__file__).parents[2] / "docs" / "dynamics.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, names)
    plt.close("all")
    x, x_t, r = sympy.symbols("x x_t r")
    assert names["rates"] == pytest.approx([-0.5, 0.5], abs=0.02)
    terms = names["spring"].sympy()[0].as_coefficients_dict()
    assert terms == {x: pytest.approx(-4.01, rel=0.01), x_t: pytest.approx(-0.2, rel=0.01)}
    assert sympy.expand(names["logistic"].sympy()[0]) == r * x - r * x**2
