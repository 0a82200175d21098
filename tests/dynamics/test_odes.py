"""Differential equations from raw series, through the plain function."""

from functools import partial

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from balmer.dynamics.odes.rounds import discover_ode
from balmer.dynamics.series import Series, Trajectory
from balmer.formula.arrays import evaluate
from balmer.formula.text import parse
from balmer.formula.tree import Call, free_constants, size, walk
from balmer.papers import chaotic_laws
from balmer.papers.terms import coefficient_errors
from balmer.settings import Settings

PREDATORS = ({"x": 1.1, "x*y": -0.43}, {"x*y": 0.13, "y": -0.47})


def solve(slopes, start, t, rtol=1e-10, method="DOP853"):
    return solve_ivp(slopes, t[[0, -1]], start, method, t, rtol=rtol, atol=rtol / 100).y.T


def predators(t):
    return solve(lambda _, v: [v[0] * (1.1 - 0.43 * v[1]), v[1] * (0.13 * v[0] - 0.47)], [9, 2], t)


def noisy(x, share, seed=0):
    return x + share * x.std(axis=0) * np.random.default_rng(seed).standard_normal(x.shape)


def series_of(*runs):
    """Each run is times, states and perhaps one input."""
    trajectories = [
        Trajectory(t, x.reshape(len(t), -1), np.reshape(u, (len(u), len(t))).T) for t, x, *u in runs
    ]
    first = trajectories[0]
    return Series(tuple(trajectories), tuple("xyz"[: first.x.shape[1]]), ("u",) * first.u.shape[1])


def discover(*runs, order=1, evals=6000, **options):
    settings = Settings(**{"max_evals": evals, "random_state": 0, "n_jobs": 1} | options)
    return discover_ode(series_of(*runs), order, settings).results


def assert_laws(results, laws, tolerance):
    for result, law in zip(results, laws, strict=True):
        errors = coefficient_errors(result.formula(), law, result.names)
        assert errors.max() < tolerance, result.text()


@pytest.mark.parametrize(("rtol", "method"), [(1e-10, "DOP853"), (1e-6, "LSODA"), (1e-3, "RK45")])
def test_van_der_pol_gets_no_term_for_its_integrators_errors(rtol, method):
    t = np.arange(0, 15, 0.01)
    x = solve(lambda _, v: [-v[1], v[0] - (1 - v[0] ** 2) * v[1]], [1, 2], t, rtol, method)
    assert_laws(discover((t, x)), [{"y": -1}, {"x": 1, "y": -1, "x**2*y": 1}], 0.01)


def test_a_rational_term_is_found_beside_small_ones():
    laws = (
        {"x": 0.18, "x**2": -0.003, "x*y": -0.005, "x*y**2/(y + 0.5*x)": -0.013},
        {"1": 1.1, "x": 0.001, "y": -0.105},
    )
    formulas = [parse(" + ".join(f"{c}*{term}" for term, c in law.items()), "xy") for law in laws]

    def slopes(_, state):
        return [evaluate(formula, state[None])[0] for formula in formulas]

    t, starts = np.arange(0, 60.1, 0.25), [(5, 1), (50, 2), (20, 25), (60, 15)]
    results = discover(*((t, solve(slopes, start, t)) for start in starts), evals=300_000)
    X = np.random.default_rng(0).uniform(1, 200, (50, 3))
    for result, formula in zip(results, formulas, strict=True):
        assert evaluate(result.formula(), X) == pytest.approx(evaluate(formula, X), rel=1e-5)
        assert result.verdict == "exact"


def forced(t, start):
    return solve(lambda t, x: np.sin(1.3 * t) - 0.5 * x, [start], t)


def test_trajectories_of_unequal_length_share_one_equation():
    times = [0.1 * np.arange(count) for count in (60, 101, 150)]
    runs = [(t, forced(t, x), np.sin(1.3 * t)) for t, x in zip(times, (1, -9, 20), strict=True)]
    (result,) = discover(*runs)
    assert_laws([result], [{"x": -0.5, "u": 1}], 1e-7)
    assert (result.names, result.target, result.verdict) == (("x", "u", "t"), "x_t", "exact")


def test_time_is_used_where_no_autonomous_equation_fits():
    t = 0.1 * np.arange(150)
    assert_laws(discover((t, forced(t, 2)), evals=40_000), [{"x": -0.5, "sin(1.3*t)": 1}], 1e-6)


def test_an_input_may_switch_between_samples():
    t = 0.1 * np.arange(200)
    x = solve(lambda t, x: 1.7 * (t // 3.33 % 3) - 0.53 * x, [2], t, method="RK45")
    assert_laws(discover((t, x, t // 3.33 % 3)), [{"x": -0.53, "u": 1.7}], 1e-5)


def test_a_parameter_differs_between_trajectories():
    t = 0.2 * np.arange(40)
    runs = [(t, noisy(7.3 / (1 + 13 * np.exp(-r * t)), 0.01), r + 0 * t) for r in (0.5, 0.9, 1.4)]
    assert_laws(discover(*runs), [{"u*x": 1, "u*x**2": -1 / 7.3}], 0.01)


@pytest.mark.parametrize(("noise", "tolerance"), [(0, 1e-6), (0.02, 0.03)])
def test_uneven_steps(noise, tolerance):
    t = np.sort(np.random.default_rng(0).uniform(0, 30, 200))
    assert_laws(discover((t, noisy(predators(t), noise)), evals=10_000), PREDATORS, tolerance)


@pytest.mark.parametrize(("noise", "tolerance"), [(0, 1e-6), (0.02, 0.03)])
def test_missing_values(noise, tolerance):
    t = np.linspace(0, 30, 200)
    x = noisy(predators(t), noise)
    x[np.random.default_rng(1).random(x.shape) < 0.2] = np.nan
    x[:6, 0] = x[80:95] = np.nan
    assert_laws(discover((t, x), evals=10_000), PREDATORS, tolerance)


def test_a_few_wild_values_are_left_out_and_counted():
    t = np.linspace(0, 30, 200)
    x = noisy(predators(t), 0.01)
    x[[20, 77, 120], [0, 1, 0]] += 8
    results = discover((t, x), evals=10_000)
    assert_laws(results, PREDATORS, 0.02)
    assert "spikes: 2" in results[0].explanation and "spikes: 1" in results[1].explanation


def test_units_do_not_matter_until_floats_run_out():
    t = np.linspace(0, 5, 50)
    x = np.exp(-0.73 * t)
    assert_laws(discover((1.7e9 + 1e6 * t, 1e-40 * x)), [{"x": -0.73e-6}], 1e-6)
    with pytest.raises(ValueError, match="unit nearer"):
        discover((t, 1e200 * x))


def test_four_samples_can_be_enough_and_three_are_refused():
    t = 0.5 * np.arange(4)
    x = 3 * np.exp(-0.73 * t)
    assert_laws(discover((t, x)), [{"x": -0.73}], 1e-6)
    with pytest.raises(ValueError, match="Too few samples"):
        discover((t[:3], x[:3]))
    with pytest.raises(ValueError, match="Too few samples"):
        discover(*[(t[:2], x[:2])] * 5, order=2)


@pytest.mark.parametrize(("noise", "tolerance"), [(0, 1e-6), (0.02, 0.02)])
def test_second_order_from_one_variable(noise, tolerance):
    t = np.linspace(0, 20, 300)
    x = solve(lambda _, v: [v[1], -2.3 * np.sin(v[0]) - 0.15 * v[1]], [2.5, 0], t)[:, 0]
    results = discover((t, noisy(x, noise)), order=2, evals=12_000)
    assert_laws(results, [{"sin(x)": -2.3, "x_t": -0.15}], tolerance)
    assert results[0].target == "x_tt"


def test_lorenz_from_x_alone_divides_by_a_state_that_crosses_zero(monkeypatch):
    monkeypatch.setattr(chaotic_laws, "RAW_EVALUATIONS", 3000)
    results = list(chaotic_laws.third_order_from_samples())
    assert [result.agrees for result in results] == [True, None, True, None]


def test_a_long_noisy_series_is_condensed():
    t = np.linspace(0, 30, 200_000)
    results = discover((t, noisy(predators(t), 0.2)))
    assert_laws(results, PREDATORS, 0.01)
    assert "200,000 samples" in results[0].explanation


def test_error_bars_match_the_scatter_of_the_constants():
    t, scores = np.linspace(0, 10, 60), []
    for seed in range(16):
        (result,) = discover((t, noisy(np.exp(-0.537 * t), 0.01, seed)), evals=2000)
        assert size(result.formula()) == 3 and result.verdict == "within noise"
        (rate,), variance = free_constants(result.formula()), result.covariance[0, 0]
        scores.append((rate + 0.537) / np.sqrt(variance))
    assert 0.6 < np.std(scores) < 1.5 and abs(np.mean(scores)) < 0.7


def test_verdicts_on_noise_a_hidden_state_and_constant_states():
    t = np.linspace(0, 30, 200)
    noise = np.random.default_rng(0).normal(size=200)
    assert discover((t, noise))[0].verdict == "nothing found"
    assert discover((t, predators(t)[:, 0]), evals=3000)[0].verdict in (
        "approximate",
        "nothing found",
    )
    results = discover((t, np.column_stack([3 + 0 * t, 2 * t])))
    assert [evaluate(result.formula(), np.ones((1, 3)))[0] for result in results] == [0, 2]
    assert [result.verdict for result in results] == ["exact", "exact"]


def test_only_the_given_operators_are_used():
    t = np.linspace(0, 4, 80)
    (result,) = discover((t, np.log(1 + t)), operators=["+", "*"], max_size=15)
    used = {node.operator.name for node in walk(result.formula()) if isinstance(node, Call)}
    assert used == {"add", "mul"} and size(result.formula()) <= 15


def test_a_run_that_the_clock_ended_is_replayed_by_its_evaluations():
    t = np.linspace(0, 30, 200)
    run = partial(discover, (t, noisy(predators(t), 0.1)))
    timed = run(evals=None, time_limit=0.5)
    replayed = run(evals=timed[0].evaluations, n_jobs=2)
    assert [each.equations for each in replayed] == [each.equations for each in timed]


def test_with_no_limit_it_stops_by_itself():
    t = np.linspace(0, 5, 50)
    (result,) = discover((t, noisy(np.exp(-0.7 * t), 0.01)), evals=None)
    assert result.evaluations < 50_000 and result.verdict == "within noise"
