"""The numerical parts of discovering differential equations, against plain references."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

from balmer.dynamics.fitting.levels import likeliest_levels
from balmer.dynamics.fitting.shooting import simulated
from balmer.dynamics.fitting.weak import weak_view
from balmer.dynamics.odes.landmarks import condense
from balmer.dynamics.odes.quotients import divided
from balmer.dynamics.odes.starts import borrowed
from balmer.dynamics.series import Series, Trajectory
from balmer.dynamics.tracing.course import trace
from balmer.dynamics.tracing.records import usable
from balmer.dynamics.tracing.smoothing import smooth
from balmer.formula.text import parse, to_text
from balmer.formula.tree import Variable, free_constants
from balmer.problem.noise import rms

T = np.linspace(0, 12, 240)


def trajectory(t, x):
    return Trajectory(t, x.reshape(len(t), -1), np.zeros((len(t), 0)))


def pendulum(pull, friction, *start):
    def slopes(_, v):
        return [v[1], -pull * np.sin(v[0]) - friction * v[1]]

    return solve_ivp(slopes, T[[0, -1]], start, "DOP853", T, rtol=1e-11, atol=1e-12).y.T


def test_the_smoother_finds_the_noise_and_keeps_a_sharp_start():
    x = np.sin(T) + 3 * np.exp(-8 * T)
    (smoothed,), noise = smooth([T], [x + np.random.default_rng(0).normal(0, 0.02, len(T))], 4)
    assert noise == pytest.approx(0.02, rel=0.15)
    assert rms(smoothed - x) < 0.01 and np.abs(smoothed - x).max() < 0.05
    assert smooth([T], [x], 4)[0][0] == pytest.approx(x, abs=1e-6)


def test_shooting_gives_the_least_squares_fit_of_one_whole_simulation():
    x = pendulum(2.3, 0.15, 2.5, 0)[:, 0] + np.random.default_rng(0).normal(0, 0.03, len(T))
    x[50:60] = np.nan
    reference = least_squares(lambda p: np.nan_to_num(pendulum(*p)[:, 0] - x), [2.3, 0.15, 2.5, 0])
    start = parse("0 - 2.1*sin(x) - 0.2*v", "xv")
    orbit = simulated(trace((trajectory(T, x),), 2), [start], None, [0])
    covariance = np.linalg.inv(reference.jac.T @ reference.jac) * 2 * reference.cost / 226
    errors = np.sqrt(np.diag(covariance))[:2]
    assert (np.abs(free_constants(orbit.guess.formulas[0]) - reference.x[:2]) < 0.1 * errors).all()
    assert orbit.guess.samples == pytest.approx(pendulum(*reference.x), abs=2e-3)
    ours = orbit.view(0).polish(orbit.guess.formulas[0]).covariance
    assert np.sqrt(np.diag(ours)) == pytest.approx(errors, rel=0.05)


def test_a_wrong_equation_drifts_and_an_undefined_one_has_no_orbit():
    x = pendulum(2.3, 0.15, 2.5, 0) + np.random.default_rng(0).normal(0, 0.01, (len(T), 2))
    course, speed = trace((trajectory(T, x),), 1), parse("v", "xv")
    for text, drifts in [("-2.2*sin(x) - 0.1*v", False), ("-1.5*x", True)]:
        assert simulated(course, [speed, parse(text, "xv")], None, [0, 1]).drifts(1) == drifts
    assert simulated(course, [speed, parse("log(x)", "xv")], None, [0, 1]) is None


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_weak_form_holds_on_uneven_steps_and_not_across_joins(order):
    t = np.cumsum(np.random.default_rng(0).uniform(0.02, 0.1, 80))
    course = trace(tuple(trajectory(t, a * np.exp(-0.8 * t)) for a in (1, -3)), order)
    law, other = (parse(f"{rate**order}*x", "x") for rate in (-0.8, -0.81))
    view = weak_view(course, 0)
    assert rms(view.residuals(law)) < 1e-3 * rms(view.residuals(other))


def test_condensed_rows_keep_the_distance_between_formulas():
    view = weak_view(
        trace((trajectory(T, pendulum(2.3, 0.15, 2.5, 0) + 0.01 * np.cos(T**3)[:, None]),), 1), 1
    )
    law, other = parse("-2.3*sin(x) - 0.15*v", "xv"), parse("-x*exp(-x*x) - v/(1 + v*v)", "xv")
    rows = condense(view, law, 2)
    assert len(rows.y) == 64 and len(rows.X) < len(view.points) / 4
    distance = np.linalg.norm(view.residuals(other) - view.residuals(law))
    assert np.linalg.norm(rows.predict(other) - rows.predict(law)) == pytest.approx(
        distance, rel=0.02
    )


def test_an_oversampled_series_is_averaged_and_any_other_is_sampled_in_stretches():
    t, rng = np.linspace(0, 20, 100_000), np.random.default_rng(0)
    (slow,) = usable(Series((trajectory(t, np.sin(t) + rng.normal(0, 0.1, len(t))),), ("x",)), 1)
    assert len(slow.t) <= 4096 and rms(slow.x[:, 0] - np.sin(slow.t)) < 0.04
    fast = usable(Series((trajectory(t, np.sin(2000 * t)),), ("x",)), 1)
    assert sum(len(each.t) for each in fast) <= 4096 and fast[-1].t[-1] > 19
    assert np.diff(fast[0].t) == pytest.approx(t[1])


def test_noise_levels_follow_trajectories_or_values_only_if_the_errors_do():
    rng, owners = np.random.default_rng(0), np.repeat([0, 1], 200)
    values, errors, known = rng.uniform(0.1, 5, 400), rng.normal(size=400), np.ones(400, bool)
    for truth in (np.ones(400), 1 + 4.0 * owners, values):
        levels = likeliest_levels(errors * truth, known, values, owners)
        assert np.log(levels / truth).std() < 0.15


def test_a_quotient_is_cancelled_term_by_term():
    formula = parse("2.5*x**2 - x*y/3 + y*x**4 - 1.5*y + x", "xy")
    assert to_text(divided(formula, Variable(0)), "xy") == "2.5*x - y/3 + y*x**3 - 1.5*y/x + 1"


def test_a_state_is_offered_the_terms_of_the_others_and_their_mirror_images():
    formulas = [parse("y - x", "xy"), parse("sin(x)/y", "xy")]
    offered = {to_text(start, "xy") for start in borrowed(formulas, 0, 1)}
    assert {"y - x + sin(x)/y", "sin(y)/x"} <= offered
