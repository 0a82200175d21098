"""How formulas behave between and just beyond the rows, where nothing was measured."""

from collections.abc import Callable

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


def on_columns(probe: Callable[[Floats], Floats], X: Floats, used: list[int]) -> Floats:
    """The others stay 0, and in a wide table take no time or memory."""
    points = np.zeros((_PROBES, X.shape[1]), order="F")
    points[:, used] = probe(X[:, used])
    return points


def runs_wild(formula: Formula, probes: Floats, y: Floats) -> bool:
    """Whether the formula is undefined at a probe, or far outside all that was measured."""
    values, span = evaluate(formula, probes), np.ptp(y)
    return not ((values >= y.min() - span) & (values <= y.max() + span)).all()


def beyond_rows(X: Floats) -> Floats:
    """The rows, each pushed a little way from another one, as the next measurement may be."""
    rows = X[np.arange(_PROBES) % len(X)]
    others = X[np.random.default_rng(0).integers(len(X), size=_PROBES)]
    low, high = np.quantile(rows, [0.25, 0.75], axis=0)
    with np.errstate(all="ignore"):
        most = np.minimum(0.3 * (high - low), 0.15 * np.abs(rows))
        return rows + np.clip(0.2 * (rows - others), -most, most)


def explodes(formula: Formula, probes: Floats, y: Floats) -> bool:
    """Whether a probe takes the formula many times further than the target ever went."""
    return bool((np.abs(evaluate(formula, probes) - y.mean()) > 10 * np.ptp(y)).any())


def telling_input(
    first: Formula, second: Formula, points: Floats, noise: Noise
) -> tuple[Floats, float]:
    """The point at which two formulas differ most, and by how many typical errors."""
    values = evaluate(first, points)
    with np.errstate(all="ignore"):
        gaps = np.abs(values - evaluate(second, points)) / noise.at(values)
    gaps = np.nan_to_num(gaps, posinf=0)
    return points[gaps.argmax()], float(gaps.max())
