"""Quick fits of one formula from many starts, and where such starts may lie."""

import math

import numpy as np

from balmer.formula.arrays import Floats
from balmer.formula.tree import Formula, columns, fitted
from balmer.numeric.curves import Curve
from balmer.numeric.fitter import Effort
from balmer.problem.rows import Rows
from balmer.search.candidates.sample import new_sample

BATCH = 64
QUICK = Effort(25, 1e-5, math.inf, 1e-30, math.inf)
# With steps no longer than this, a fit stays in the valley where it starts.
REACH = 0.2
THOROUGH = Effort(1000, 1e-14, math.inf, 0.0, REACH)
# A constant is often a column's typical value, or its spread, to one of these powers.
_POWERS = np.array([0, 0, 0, 0, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -2, -2, 2, -3])


class Trials:
    """All the formula's constants have names. It is fitted to one table at a time."""

    def __init__(self, formula: Formula, capacity: int, rng: np.random.Generator) -> None:
        self.rng, self.used, leaves = rng, columns(formula), fitted(formula)
        self.own = np.array([leaf.value for leaf in leaves])
        self.low, self.high = np.array([leaf.bounds for leaf in leaves]).reshape(-1, 2).T
        self._curves = [Curve(formula, capacity)]
        if np.isfinite([self.low, self.high]).any():
            self._curves.append(Curve(formula, capacity, strict=True))
        self.nonlinear = self._curves[0].nonlinear

    def load(self, rows: Rows) -> None:
        self.rows, sample = rows, new_sample(rows, rows.prior)
        for curve in self._curves:
            curve.load(sample.data, sample.windows)

    def fit(self, starts: Floats, effort: Effort = QUICK) -> tuple[Floats, Floats]:
        """A fit whose linear constants leave their bounds goes on from those bounds."""
        values, losses = self._curves[0].fit(np.clip(starts, self.low, self.high), effort)
        if (outside := ((values < self.low) | (values > self.high)).any(axis=1)).any():
            inside = np.clip(values[outside], self.low, self.high)
            values[outside], losses[outside] = self._curves[1].fit(inside, effort)
        usable = (np.abs(values) < 1e100).all(axis=1) & (losses < 1e100)
        return values, np.where(usable, losses, math.inf)

    def draw(self, count: int) -> Floats:
        rng, shape = self.rng, (count, len(self.own))
        pool = [self.rows.X[:, column] for column in self.used] * 4 + [self.rows.y]

        def magnitudes() -> Floats:
            which, place = rng.integers(len(pool), size=shape), rng.random(shape)
            sizes = np.empty(shape)
            for index, values in enumerate(pool):
                spread = np.ptp(values) * 10 ** (-3.3 * place[which == index] ** 1.3)
                typical = rng.choice(values, len(spread))
                sizes[which == index] = np.where(rng.random(len(spread)) < 0.5, typical, spread)
            return np.where(sizes == 0, 1.0, sizes)

        powers = rng.choice(_POWERS, shape).astype(float)
        values = magnitudes() ** powers * magnitudes() ** (rng.random(shape) < 0.1)
        vague = (powers == 0) | (rng.random(shape) < 0.4)
        values *= 10 ** (vague * rng.normal(0.2, 0.7, shape)) * rng.choice([1, 1, 1, -1], shape)
        return self._inside(values)

    def _inside(self, values: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            between = self.low + self.rng.random(values.shape) ** 2 * (self.high - self.low)
        mirrored = np.where(
            values < self.low, self.low + np.abs(values), self.high - np.abs(values)
        )
        outside = (values < self.low) | (values > self.high)
        return np.where(outside, np.where(np.isfinite(between), between, mirrored), values)

    def breed(self, parents: Floats) -> Floats:
        """Each child draws some constants afresh, and mutates others as Gong does."""
        rng, children = self.rng, parents[self.rng.integers(len(parents), size=BATCH)]
        rates = rng.choice([1.0, 1.0, 2.0, 99.0], (BATCH, 1)) / len(self.nonlinear)
        widths = 10 ** rng.uniform(-2, 0, (BATCH, 1))
        mutated = self._inside(children * (1 + widths * rng.normal(size=children.shape)))
        return np.where(rng.random(children.shape) < rates, self.draw(BATCH), mutated)
