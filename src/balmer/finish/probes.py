"""How formulas behave between the rows, where nothing was measured."""

import numpy as np

from balmer.finish.result import Noise
from balmer.formula.arrays import Floats, evaluate
from balmer.formula.tree import Formula

_PROBES = 2048


def between_rows(X: Floats) -> Floats:
    """Points on the lines between random pairs of rows. A column of two values keeps to them."""
    rng = np.random.default_rng(0)
    first, second = X[rng.integers(len(X), size=(2, _PROBES))]
    points = first + rng.random((_PROBES, 1)) * (second - first)
    two_valued = ((first == first.min(axis=0)) | (first == first.max(axis=0))).all(axis=0)
    return np.where(two_valued, first, points)


def runs_wild(formula: Formula, probes: Floats, y: Floats) -> bool:
    """Whether the formula is undefined at a probe, or far outside all that was measured."""
    values, span = evaluate(formula, probes), np.ptp(y)
    return not ((values >= y.min() - span) & (values <= y.max() + span)).all()


def telling_input(
    first: Formula, second: Formula, points: Floats, noise: Noise
) -> tuple[Floats, float]:
    """The point at which two formulas differ most, and by how many typical errors."""
    values = evaluate(first, points)
    with np.errstate(all="ignore"):
        gaps = np.abs(values - evaluate(second, points)) / noise.at(values)
    gaps = np.nan_to_num(gaps, posinf=0)
    return points[gaps.argmax()], float(gaps.max())
