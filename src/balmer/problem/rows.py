"""The observations that a formula must fit."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from balmer.formula.arrays import BLOCK, Floats, evaluate
from balmer.formula.tree import Formula
from balmer.numeric.lanes import WIDTH


class Rows(NamedTuple):
    """Each y is a formula's value on one row of X or, with `windows`, a weighted sum of several.

    `windows` is a SciPy CSR array of outputs by rows of X. Its outputs are sampled in runs of
    `WIDTH`, and are cheapest if each such run reads one short run of X.
    """

    X: Floats
    y: Floats
    prior: Floats  # one over the scale of each error, as far as it is known beforehand
    windows: Any = None

    def observe(self, values: Floats) -> Floats:
        """What y would be, given these values on the rows of X."""
        return values if self.windows is None else self.windows @ values

    def predict(self, formula: Formula) -> Floats:
        return self.observe(evaluate(formula, self.X))

    def blocks(self) -> Iterator["Rows"]:
        """Views of `BLOCK` rows at a time."""
        for start in range(0, len(self.y), BLOCK):
            yield self.take(slice(start, start + BLOCK))

    def draw(self, rng: np.random.Generator, most: int) -> Any:
        """Up to that many places in y, at random."""
        if self.windows is None:
            return rng.choice(len(self.y), min(most, len(self.y)), replace=False)
        runs = -(-len(self.y) // WIDTH)
        chosen = np.sort(rng.choice(runs, min(-(-most // WIDTH), runs), replace=False))
        places = (WIDTH * chosen[:, None] + np.arange(WIDTH)).ravel()
        return places[places < len(self.y)]

    def take(self, places: Any) -> "Rows":
        if self.windows is None:
            return Rows(self.X[places], self.y[places], self.prior[places])
        windows = self.windows[places]
        points = np.unique(windows.indices)
        return Rows(self.X[points], self.y[places], self.prior[places], windows[:, points])
