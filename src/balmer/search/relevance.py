"""Which columns of a wide table are worth building on."""

from typing import Any

import numpy as np

from balmer.formula.arrays import Floats
from balmer.formula.tree import Formula, columns
from balmer.problem.rows import Rows

_NARROW = 32
_WIDTHS = (8, 12, 24, 64)  # by kind of island
_MOST_ROWS, _BINS = 2048, 8


class Relevance:
    """A column matters if the target, or what a formula leaves of it, varies along the column.

    Ranks are compared between bins, so the dependence may have any shape. Magnitudes are tested
    too, since neither factor of x·y moves the mean where both change sign.
    """

    def __init__(self, rows: Rows) -> None:
        self._count = rows.X.shape[1]
        self._ranked = self._count > _NARROW and rows.windows is None and len(rows.y) >= 2 * _BINS
        if self._ranked:
            self._rows = rows.take(slice(min(len(rows.y) // _BINS * _BINS, _MOST_ROWS)))
            self._orders = np.argsort(self._rows.X.T, axis=1).astype(np.int16)

    @np.errstate(all="ignore")
    def scores(self, formula: Formula) -> Floats:
        if not self._ranked:
            return np.zeros(0)
        y, predicted = self._rows.y, self._rows.predict(formula)
        clues = y, np.abs(y), y - predicted, np.abs(y - predicted), y / predicted
        scores = np.max([self._chi_square(clue) for clue in clues], axis=0)
        scores[columns(formula)] = 10 * len(y)
        return scores

    def _chi_square(self, values: Floats) -> Floats:
        """Kruskal and Wallis's statistic, for each column."""
        count = len(values)
        ranks = np.argsort(np.argsort(values, kind="stable")).astype(np.int16)
        means = ranks[self._orders].reshape(self._count, _BINS, -1).mean(axis=2)
        return 12 * means.var(axis=1) / count

    def choose(self, scores: Floats, index: int, seed: tuple[int, ...]) -> Any:
        """The columns for one epoch of an island: the likeliest, with some chance for the rest."""
        if not self._ranked:
            return np.arange(self._count)
        luck = np.random.default_rng(seed).lognormal(0, 0.5, self._count)
        return np.sort(np.argsort(-scores * luck)[: _WIDTHS[index % len(_WIDTHS)]])
