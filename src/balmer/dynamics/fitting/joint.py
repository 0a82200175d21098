"""The last fit of a whole system at once, for constants that equations share or for a loss."""

from dataclasses import replace

import numpy as np

from balmer.dynamics.fitting.likelihood import Likelihood, NoiseLevels
from balmer.dynamics.fitting.shooting import Orbit, shoot
from balmer.dynamics.fitting.view import Polished, rounded
from balmer.dynamics.tracing.course import PRECISE
from balmer.finish.losses import Loss
from balmer.formula.arrays import Floats
from balmer.problem.rows import Rows

_REWEIGHTINGS = 10


def under_loss(orbit: Orbit, loss: Loss) -> Orbit:
    """Least squares on working values, as for a table. On precise data all losses agree."""
    course = orbit.course
    noisy = [k for k in range(len(course.noise)) if orbit.error(k) > PRECISE]
    for _ in range(_REWEIGHTINGS if noisy else 0):
        measured, errors = course.measured.copy(), orbit.likelihood.errors
        levels = np.ones(measured.shape)
        for state in noisy:
            known = course.known[:, state]
            y, path = measured[known, state], orbit.guess.samples[known, state]
            rows = Rows(y[:, None], y, np.ones(len(y)))
            residuals, weights = loss.adapted(rows, path).working(rows, path)
            measured[known, state] = path + residuals
            levels[known, state] = np.minimum(np.median(weights) / weights, 1e4)
        # The loss is of one whole simulation, so drifts are taken away by degrees.
        errors = NoiseLevels(
            errors.scales, levels, tuple(max(drift - 1, 0) for drift in errors.drifts)
        )
        orbit = shoot(replace(course, measured=measured), orbit.guess, errors, ()) or orbit
    return orbit


def polish_jointly(likelihood: Likelihood, is_precise: bool) -> list[Polished]:
    """Each equation with rounded constants, and with their part of the covariance."""
    unknowns, weights = likelihood.steps.unknowns, likelihood.weights
    slopes, gaps = weights[:, None] * likelihood.slopes, weights * likelihood.gaps
    _, root, left_open = unknowns.solve(slopes, gaps)

    def cost(values: Floats) -> float:
        return likelihood.misfit_of(likelihood.gaps - likelihood.slopes @ (values - start))

    start, covariance = unknowns.values, root @ root.T
    formulas = unknowns.formulas(rounded(start, covariance, cost, is_precise))
    return [
        Polished(formula, covariance[np.ix_(own, own)], left_open[own])
        for formula, own in zip(formulas, unknowns.places, strict=True)
    ]
