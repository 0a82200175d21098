"""The likelihood of the samples under a system, near one path.

A step is taken from every sample. The gaps between where steps end and the next samples are linear
in the measurement errors, so they have a banded covariance. Whitening them gives the likelihood of
whole simulations with unknown starts, and stays well conditioned under chaos. A state may also
drift from its equation at random, so that a system that is still wrong keeps near the data.
"""

from typing import NamedTuple

import numpy as np

from balmer.dynamics.fitting.collocation import Collocation
from balmer.dynamics.fitting.view import misfit
from balmer.dynamics.tracing.banded import Whitener
from balmer.dynamics.tracing.course import PRECISE
from balmer.formula.arrays import Floats

# The drift in one step, over the noise. Any but the first has a price, in nats.
DRIFTS = (0.0, 0.02, 0.06, 0.2, 0.6, 2.0, 20.0)
_DRIFT_PRICE = 4.0
# What was not measured is held to the path, with this many times the error of what was.
_UNMEASURED = 300.0


class NoiseLevels(NamedTuple):
    scales: Floats  # by state
    levels: Floats  # samples by states: multiples of the scale
    drifts: tuple[int, ...]  # by state: a place in `DRIFTS`


class Likelihood:
    """Its `misfit` is that after the best linear `step` in the constants."""

    def __init__(self, steps: Collocation, errors: NoiseLevels) -> None:
        course, self.steps, self.errors = steps.course, steps, errors
        self.scales = np.maximum(errors.scales, steps.finest)
        self._variances, bands = self._covariance()
        self.whiten = Whitener(bands)
        whitened = self.whiten(np.column_stack([steps.gaps.ravel(), steps.responses]))
        self.gaps, self.slopes = whitened[:, 0], whitened[:, 1:]
        self.step = steps.unknowns.solve(self.slopes, self.gaps).step
        self.residuals = self.gaps - self.slopes @ self.step

        # Each trajectory's start is unknown, which takes `order` observations of each state.
        self.counts = self._by_state(course.known) - course.order * len(course.trajectories)
        logs = self._by_state(np.log(self.whiten.scales))
        logs -= self._by_state(~course.known * np.log(self._variances)) / 2
        self.units = np.exp(logs / self.counts) / course.spreads
        self.sizes = self._sizes(self.residuals)
        self.misfit, self.misfit_before = map(self.misfit_of, (self.residuals, self.gaps))

    @property
    def weights(self) -> Floats:
        """What brings the whitened errors of each state to a size of 1."""
        return np.resize(1 / self.sizes, len(self.gaps))

    def likeliest_samples(self) -> Floats:
        steps, firsts = self.steps, self.steps.course.firsts
        pulls = self.whiten.pulls(self.residuals).reshape(len(firsts), -1)
        forces = np.zeros(steps.seen.shape)
        forces[firsts + 1] = pulls
        forces[firsts] -= np.einsum("iab,ia->ib", steps.carry, pulls)
        return steps.seen - self._variances * forces

    def _by_state(self, values: Floats) -> Floats:
        return values.reshape(-1, len(self.scales)).sum(axis=0)

    def _sizes(self, residuals: Floats) -> Floats:
        return np.sqrt(self._by_state(residuals**2) / self.counts).clip(1e-6)

    def misfit_of(self, residuals: Floats) -> float:
        course = self.steps.course
        # A spare term could make up for the steps' own error, and must gain nothing by that.
        errors = np.maximum(self.units * self._sizes(residuals), self.steps.finest / course.spreads)
        total = sum(map(misfit, errors, self.counts, course.noisy))
        return total + _DRIFT_PRICE * np.count_nonzero(self.errors.drifts)

    def _covariance(self) -> tuple[Floats, Floats]:
        """The samples' variances, and the bands of the gaps' covariance."""
        steps, course, states = self.steps, self.steps.course, len(self.scales)
        firsts, step, size = course.firsts, course.typical_step, steps.gaps.shape[1]
        scales = np.hstack(
            [self.errors.levels * self.scales / step**k for k in range(course.order)]
        )
        ratios = np.take(DRIFTS, self.errors.drifts)
        noise = scales / np.tile(np.hypot(1, ratios), course.order)
        # Were a clean state let off as noisy, its path could bend to suit the other equations.
        ceilings = [course.most_noise / step**k for k in range(course.order)]
        noise = np.minimum(noise, np.hstack(ceilings))
        rest = np.sqrt(scales[firsts, -states:] ** 2 - noise[firsts, -states:] ** 2)
        pushes = rest / np.sqrt(step * course.steps[:, None])
        drifts = steps.pushes * pushes[:, None, :]
        slack = steps.truncation**2
        slack[:, :states] += _forgiven(steps.gaps[:, :states], course.spreads) ** 2
        loose = scales**2
        for ends in (firsts, firsts + 1):
            loose[ends] += slack
        variances = np.where(course.known, noise**2, _UNMEASURED**2 * loose)

        # Each interval's columns of the covariance, from its own block down.
        carried, columns = (
            steps.carry * variances[firsts, None],
            np.zeros((len(firsts), 3 * size, size)),
        )
        columns[:, :size] = carried @ steps.carry.mT + drifts @ drifts.mT
        columns[:-1, size : 2 * size] = -carried[1:] * (np.diff(firsts) == 1)[:, None, None]
        within = np.arange(size)
        bands = columns[:, np.arange(2 * size)[:, None] + within, within].transpose(1, 0, 2)
        bands[0] += variances[firsts + 1] + slack
        return variances, bands.reshape(2 * size, -1)


def _forgiven(gaps: Floats, spreads: Floats) -> Floats:
    """On precise data a few steps hold most of the integrators' error, and must not decide."""
    sizes, most = np.abs(gaps), PRECISE * spreads
    return np.minimum(sizes / 2, most) * (np.median(sizes, axis=0) < most)
