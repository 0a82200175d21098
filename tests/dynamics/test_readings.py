"""Series as instruments and people record them."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

from balmer import SymbolicMap, SymbolicODE
from balmer.dynamics.clock import conversion


def solved(rates, start, t):
    return solve_ivp(rates, t[[0, -1]], start, "LSODA", t, rtol=1e-11, atol=1e-14).y.T


def fit(x, t, u=None, **options):
    return SymbolicODE(**{"random_state": 0, "n_jobs": 1, "max_evals": 8000} | options).fit(x, t, u)


def test_readings_that_are_rounded_to_stairs_give_the_law():
    t = np.arange(300.0)
    model = fit(np.round(20 + 10 * np.exp(-t / 60)), t)
    assert model.predict(np.array([22.0, 30.0])) == pytest.approx([-2 / 60, -10 / 60], rel=0.1)


def test_a_long_gap_and_relative_noise_spoil_nothing():
    rng = np.random.default_rng(1)
    t = np.sort(rng.uniform(0, 40, 150))
    x = solved(lambda _, x: [x[0] * (1.1 - 0.4 * x[1]), x[1] * (0.1 * x[0] - 0.4)], [10, 5], t)
    x, kept = x * rng.normal(1, 0.02, x.shape), (t < 15) | (t > 24)
    model = fit(x[kept], t[kept], template=["a*x0 - b*x0*x1", "c*x0*x1 - d*x1"])
    assert pd.concat(model.constants_).value.tolist() == pytest.approx([1.1, 0.4, 0.1, 0.4], 0.015)


def test_robertsons_stiff_reactions_are_found():
    def rates(_, x):
        back, fast = 1e4 * x[1] * x[2] - 0.04 * x[0], 3e7 * x[1] ** 2
        return [back, -back - fast, fast]

    t, point = np.append(0, np.logspace(-5, 3, 100)), [0.5, 2e-5, 0.7]
    model = fit(solved(rates, [1, 0, 0], t), t, max_evals=15_000)
    assert model.predict(point)[::2] == pytest.approx(rates(0, point)[::2], rel=1e-6)


@pytest.mark.parametrize("totals", [[1], [1, 2]])
def test_a_total_that_never_changes_is_pointed_out(totals):
    t = np.linspace(0, 10, 60)
    runs = [solved(lambda _, x: [-0.7 * x[0], 0.7 * x[0]], [total, 0], t) for total in totals]
    runs = [run + np.random.default_rng(0).normal(0, 0.003, run.shape) for run in runs]
    text = str(fit(runs, t, max_evals=2000))
    assert ("sum of x0, x1 never changes" in text) == (len(totals) == 1)


def test_a_random_walk_is_no_map():
    walk = np.random.default_rng(0).normal(size=200).cumsum()
    assert SymbolicMap(max_evals=5000, random_state=0).fit(walk).verdict_ == "nothing found"


def test_a_short_schedule_is_held_and_a_short_pulse_is_felt():
    t = np.arange(40.0)
    model = fit(3 - 3 * np.exp(-0.7 * t), t, np.ones(40), template="2.1*u0 - 0.7*x0")
    held = model.simulate([0], [0, 5, 10, 15, 20], [0, 1, 1, 0, 0])[:3, 0]
    assert held == pytest.approx([0, 0, 3 - 3 * np.exp(-3.5)], abs=1e-6)
    pulse = model.simulate([0], [0, 50, 50.5, 51, 100], lambda t: float(50 < t < 51))
    assert pulse[3, 0] == pytest.approx(3 - 3 * np.exp(-0.7), rel=1e-5)


def test_times_are_converted_to_a_models_unit():
    assert conversion("t (min)", "t [h]") == pytest.approx(1 / 60)
    assert conversion("t [h]", "days since 2024-01-01") == pytest.approx(1 / 24)
    assert conversion("time", "t [h]") == 1
    with pytest.raises(ValueError, match="cannot be converted"):
        conversion("t [m]", "t [h]")
