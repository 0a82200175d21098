"""The weak form: a difference of the raw samples equals an average of the right-hand side."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from balmer.dynamics.fitting.view import View
from balmer.dynamics.tracing.banded import Whitener, differences, gram_bands
from balmer.dynamics.tracing.course import STAGES, WEIGHTS, Course, node_times
from balmer.problem.noise import rms


def weak_view(course: Course, state: int, multiplier: int | None = None) -> View:
    """The view of a state's equation or, given a column, of that equation times the column."""
    order, points = course.order, course.points
    known = [(each.t - each.t[0], ~np.isnan(each.x[:, state])) for each in course.trajectories]
    subtract = sparse.block_diag([differences(t[at], order) for t, at in known], format="csr")
    average = sparse.block_diag([_averages(t, t[at], order) for t, at in known], format="csr")
    slopes = course.slopes[:, :, state].ravel()
    factors = np.ones(len(points)) if multiplier is None else points[:, multiplier]
    typical = average @ factors
    newest = np.abs(typical * subtract.data[order :: order + 1])
    subtract = sparse.csr_array(sparse.diags_array(typical) @ subtract)
    measured = course.measured[:, state]
    target = subtract @ measured[~np.isnan(measured)]
    target += average @ (factors * slopes) - typical * (average @ slopes)

    # Noise also enters through the right-hand side, whose gradient is not known yet.
    carried = slopes.std() * np.linalg.norm(course.noise / course.spreads)
    doubts = average @ np.repeat(course.doubts[:, state], STAGES)
    bands = course.noise[state] ** 2 * gram_bands(subtract, order)
    whiten = Whitener(bands, rms(factors) ** 2 * (carried**2 + doubts**2))
    unit = np.exp(np.log(whiten.scales / np.maximum(newest, 1e-6 * newest.mean())).mean())
    return View(
        points,
        whiten(target),
        lambda values: whiten(average @ values),
        len(target),
        unit / course.spreads[state],
        course.noisy[state],
    )


def _averages(t: Any, known: Any, order: int) -> Any:
    """From values at the nodes of `t` to the averages that the known samples' differences take."""
    knots = np.pad(known, order - 1, mode="edge")
    nodes = node_times(t).ravel()
    inside = (known[0] < nodes) & (nodes < known[-1])
    splines = BSpline.design_matrix(nodes.clip(known[0], known[-1]), knots, order - 1).T.tocsr()
    weights = (np.diff(t)[:, None] * WEIGHTS).ravel() * inside
    averages = splines[order - 1 : len(known) - 1] @ sparse.diags_array(weights)
    return sparse.diags_array(1 / averages.sum(axis=1)) @ averages
