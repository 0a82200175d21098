"""A formula's constants on all rows: their last refinement, and their errors.

Constants that differ between groups touch only their own rows, so each group is factored alone,
and the work grows with the rows rather than with the groups.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from balmer.finish.losses import Loss, working
from balmer.formula.arrays import BLOCK, Floats, constant_slopes
from balmer.formula.tree import (
    Formula,
    fitted,
    per_group,
    with_constants,
    with_group_values,
)
from balmer.problem.noise import NoiseModel, rms
from balmer.problem.rows import Rows

_DAMPINGS = (1e-15, 1e-10, 1e-7, 1e-5, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0)
# A variance that still grows between these two dampings belongs to a constant that is left open.
_FAINT, _FAINTER = 1e-20, 1e-26
_SETTLED = 1e-10  # holds what is left open, so that the covariance still serves for predictions


class Covariances(NamedTuple):
    by_group: Floats  # covariances of the shared constants, then the group's own
    shared: Floats
    within: Floats  # by group, a triangular root of its own constants' covariance, given the shared
    # What the data do not determine: places among the shared constants, then each own one by group.
    open: tuple[int, ...]
    spread: float  # of the weighted residuals, as a share of the weighted target


class _Linearised:
    """By group, R of the QR factors of: its own Jacobian, the shared one, and the residuals."""

    def __init__(self, formula: Formula, blocks: Iterable[Rows]) -> None:
        """The blocks hold residuals as their targets, and weights as their priors."""
        self.formula, self.own, shared = formula, per_group(formula), fitted(formula)
        self.k, groups = len(self.own), len(self.own[0].values) if self.own else 1
        self.values = (
            np.array(
                [*(leaf.values for leaf in self.own), *([leaf.value] * groups for leaf in shared)]
            )
            .reshape(-1, groups)
            .T
        )
        self.bounds = np.reshape(
            [*(g.bounds for g in self.own), *(c.bounds for c in shared)], (-1, 2)
        ).T
        width = self.values.shape[1] + 1
        self.triangles = np.zeros((groups, width, width))
        for rows in blocks:
            slopes = rows.observe(constant_slopes(formula, rows.X)).T
            block = np.vstack([slopes[len(shared) :], slopes[: len(shared)], rows.y]) * rows.prior
            block[~np.isfinite(block)] = 0
            for members, cells in self._by_group(rows, block):
                self.triangles[members] = _factor(self.triangles[members], cells)
        lengths = np.hypot.reduce(self.triangles, axis=1)
        lengths[:, self.k :] = np.hypot.reduce(lengths[:, self.k :], axis=0)
        lengths[lengths == 0], lengths[:, -1] = 1, 1
        self.triangles /= lengths[:, None]
        self.scales = lengths[:, :-1]

    def _by_group(self, rows: Rows, block: Floats) -> Iterator[tuple[Any, Floats]]:
        """Groups, and equally many rows of each, padded with zeros."""
        if not self.own:
            yield np.zeros(1, dtype=int), block.T[None]
            return
        groups = rows.X[:, self.own[0].column].astype(int)
        counts = np.bincount(groups)
        padded = np.vstack([block.T[np.argsort(groups, kind="stable")], np.zeros(len(block))])
        firsts, taken = np.cumsum(counts) - counts, 0
        while len(members := np.flatnonzero(counts > taken)):
            ranks = np.arange(taken, int(np.quantile(counts[members], 0.75, method="higher")))
            places = np.where(ranks < counts[members, None], firsts[members, None] + ranks, -1)
            yield members, padded[places]
            taken += len(ranks)

    def solve(self, damping: float, bounded: bool = True) -> tuple[Floats, Floats]:
        """By group: the Gauss-Newton step, and a square root of its covariance."""
        k, count = self.k, self.values.shape[1]
        pull = np.einsum("gij,gi->gj", self.triangles[..., :-1], self.triangles[..., -1])
        pull[:, k:] = pull[:, k:].sum(axis=0)
        low, high = self.bounds
        held = ((self.values <= low) & (pull < 0)) | ((self.values >= high) & (pull > 0))
        ridges = np.where(held & bounded, 1e15, math.sqrt(damping))[..., None] * np.eye(
            count, count + 1
        )
        triangles = _factor(self.triangles, ridges[:, :k]) if k else self.triangles.copy()
        common = triangles[:, k:, k:].reshape(1, -1, count - k + 1)
        triangles[:, k:, k:] = _factor(common, ridges[:1, k:, k:])
        roots = np.linalg.inv(triangles[:, :-1, :-1]) / self.scales[..., None]
        return (roots @ triangles[:, :-1, -1:])[..., 0], roots

    def moved(self, step: Floats) -> Formula:
        values = self.values + step
        formula = with_constants(self.formula, values[0, self.k :])
        return with_group_values(formula, values[:, : self.k].T) if self.k else formula

    def errors(self, spread: float) -> Covariances:
        roots, fainter = (self.solve(damping, False)[1] for damping in (_FAINT, _FAINTER))
        loose = np.hypot.reduce(fainter, axis=2) > 10 * np.hypot.reduce(roots, axis=2)
        order = np.roll(np.arange(self.values.shape[1]), -self.k)
        roots = (self.solve(_SETTLED, False)[1] if loose.any() else roots) * spread
        by_group, shared = roots[:, order] @ roots[:, order].mT, len(order) - self.k
        places = tuple(np.flatnonzero(np.append(loose[0, self.k :], loose[:, : self.k].T)).tolist())
        within = roots[:, : self.k, : self.k]
        return Covariances(by_group, by_group[0, :shared, :shared], within, places, spread)


def _factor(upper: Floats, lower: Floats) -> Floats:
    return np.asarray(np.linalg.qr(np.concatenate([upper, lower], axis=1), mode="r"))


def count_constants(formula: Formula) -> int:
    return len(fitted(formula)) + sum(len(leaf.values) for leaf in per_group(formula))


def _linearise(
    formula: Formula, rows: Rows, noise: NoiseModel, predicted: Floats
) -> tuple[_Linearised, float]:
    residuals, weights = working(noise, rows, predicted)
    weights = weights / (rms(weights * rows.y) or 1.0)
    linear = rows._replace(y=residuals, prior=weights)
    whole = len(rows.y) <= BLOCK or rows.windows is not None
    return _Linearised(formula, [linear] if whole else linear.blocks()), rms(weights * residuals)


@np.errstate(all="ignore")
def misfit_of(formula: Formula, rows: Rows, noise: NoiseModel) -> tuple[float, Floats]:
    """Also returns the predictions."""
    predicted = rows.predict(formula)
    misfit = noise.misfit(rows, predicted) if np.isfinite(predicted).all() else math.inf
    return misfit if misfit < math.inf else math.inf, predicted


@np.errstate(all="ignore")
def refine(
    formula: Formula, rows: Rows, noise: NoiseModel, steps: int = 3, enough: float = 0.05
) -> tuple[Formula, float]:
    """Levenberg-Marquardt, until a step gains less than `enough` nats. Also returns the misfit."""
    (misfit, predicted), level = misfit_of(formula, rows, noise), 0
    for _ in range(steps if count_constants(formula) and misfit < math.inf else 0):
        linear, spread = _linearise(formula, rows, noise, predicted)
        promised = np.sum(linear.triangles[:, :-1, -1] ** 2) / (2 * spread**2)
        gain = 0.0
        while not gain > 0 and level < len(_DAMPINGS):
            trial = linear.moved(linear.solve(_DAMPINGS[level])[0])
            lower, values = misfit_of(trial, rows, noise)
            gain, level = misfit - lower, level + 1
            if not promised > enough or gain == 0:
                break
        if gain > 0:
            formula, misfit, predicted, level = trial, lower, values, max(level - 2, 0)
        if not gain > enough:
            break
    return formula, misfit


@np.errstate(all="ignore")
def errors_of(formula: Formula, rows: Rows, noise: NoiseModel) -> Covariances:
    predicted, spare = rows.predict(formula), len(rows.y) - count_constants(formula)
    linear, spread = _linearise(formula, rows, noise, predicted)
    if isinstance(noise, Loss) and noise.tosses_coins(rows.y):
        return linear.errors(rms(rows.prior) / (rms(noise.weights(rows, predicted) * rows.y) or 1))
    errors = linear.errors(spread * math.sqrt(noise.inefficiency * len(rows.y) / max(spare, 1)))
    # With no row to spare, nothing shows how large the noise is.
    return errors if spare > 0 else errors._replace(open=tuple(range(count_constants(formula))))


@np.errstate(all="ignore")
def extend_fit(
    formula: Formula, sample: Rows, table: Rows, noise: NoiseModel
) -> tuple[Formula, Covariances]:
    """Take constants that are refined on a sample to the whole table, in one pass over it."""
    predicted = sample.predict(formula)
    weigh = noise.weigher(sample, predicted)
    unit, squares = rms(weigh(sample, predicted) * sample.y), []

    def weighed(block: Rows) -> Rows:
        predicted = block.predict(formula)
        block = Rows(block.X, block.y - predicted, weigh(block, predicted) / unit)
        squares.append(np.nansum((block.y * block.prior) ** 2))
        return block

    linear = _Linearised(formula, map(weighed, table.blocks()))
    spread = math.sqrt(
        noise.inefficiency * sum(squares) / (len(table.y) - count_constants(formula))
    )
    # Reweighting alone takes only part of the step under heavy tails. This makes it Newton's.
    return linear.moved(noise.inefficiency * linear.solve(_DAMPINGS[0])[0]), linear.errors(spread)
