"""How far to trust a formula: is what it leaves over rounding, noise or a pattern?"""

import itertools
import math
from typing import Any

import numpy as np

from balmer.finish.losses import SIGMAS_PER_MEDIAN, Loss
from balmer.finish.refinement import count_constants
from balmer.finish.result import Verdict
from balmer.formula.arrays import Floats, evaluate
from balmer.formula.text import rough_text
from balmer.formula.tree import Formula, columns, free_constants, per_group
from balmer.problem.noise import FLOAT_NOISE, MIXED, NoiseModel, rms
from balmer.problem.rounding import ROUNDING_TOLERANCE, rounding_errors
from balmer.problem.rows import Rows
from balmer.search.candidates.prices import PURE_LOSS

# Flexible formulas can follow a smooth law this closely, so coarser data never count as exact.
_COARSEST_ROUNDING = 1e-5
_DIGITS_PER_CONSTANT = 1.5
_PATTERN_SCORE = 3.7  # standard scores beyond this are not chance, among some tens of tests
_MOST_ORDERINGS = 30
_FEW_ROWS, _TOO_FEW_ROWS, _BEND_CHANCE = 64, 12, 0.002
_LEAST_GAIN = 2.0  # over a constant, in nats


def judge(
    formula: Formula,
    rows: Rows,
    sample: Any,
    noise: NoiseModel,
    weights: Floats,
    sigma: Floats | None,
) -> tuple[Verdict, str]:
    """The verdict, and a sentence that says what to do with it.

    Patterns are sought in the rows that `sample` lists in random order, which have these weights.
    """
    X, y = rows.X, rows.y
    predicted = evaluate(formula, X)
    residuals, constants = y - predicted, count_constants(formula)
    # The search chooses no such formula, but a template or a required variable may force one.
    spread = rms(weights * (y[sample] - np.average(y[sample], weights=weights**2)))
    gain = len(sample) * (1 - rms(weights * residuals[sample]) / spread) if spread else math.inf
    useless = not isinstance(noise, Loss) and not noise.heavy and gain < _LEAST_GAIN
    if useless and columns(formula):
        return "nothing found", (
            "The formula describes the target no better than a constant does. Check its form, and "
            "the units of its numbers."
        )
    if not columns(formula):
        return "nothing found", (
            "No formula describes the target better than a constant does. "
            "More rows or other inputs may show a law."
        )
    if constants >= len(y):
        return "nothing found", "The formula has as many constants as rows, so they cannot test it."
    if is_exact(formula, rows, predicted):
        return "exact", "The formula matches every row to the precision of the data."
    is_robust = noise.heavy or noise.kind in ("huber", "absolute")
    typical = SIGMAS_PER_MEDIAN * np.median(np.abs(residuals)) if is_robust else 0
    error, variation = map(rough_text, (typical or rms(residuals), y.std()))
    scatter = f"a typical error of {error}, where the target varies by {variation}"
    if sigma is not None:
        degrees = max(len(y) - constants, 1)
        ratio = float(np.sum((residuals / sigma) ** 2)) / degrees
        # Wilson and Hilferty: the cube root of a chi-square is nearly normal.
        if (ratio ** (1 / 3) - 1) / math.sqrt(2 / (9 * degrees)) > _PATTERN_SCORE:
            return "approximate", (
                f"The errors are {math.sqrt(ratio):.2g} times the given sigma: "
                "either the formula misses something or sigma is too small."
            )
    if isinstance(noise, Loss) and noise.kind not in ("squared", "relative"):
        pulls = np.prod(noise.working(rows.take(sample), predicted[sample]), axis=0)
        scores = (pulls - pulls.mean()) / (pulls.std() or 1.0)
    else:
        scores = _ranks(weights * residuals[sample])
    grouped = bool(per_group(formula))
    if has_pattern(scores, X[sample], predicted[sample], columns(formula), grouped):
        return "approximate", (
            f"The formula leaves {scatter}. The errors show a pattern. Use it only "
            "within the range of the data; a longer search, other operators or another "
            "input may find the law."
        )
    caveat = ", though so few rows could hide one" * (len(y) < _TOO_FEW_ROWS)
    return "within noise", (
        f"The formula leaves {scatter}. The errors show no pattern{caveat}. "
        "Only more precise or more widely spread data could test it further."
    )


def is_exact(formula: Formula, rows: Rows, predicted: Floats) -> bool:
    X, y, residuals = rows.X, rows.y, rows.y - predicted
    constants = len(free_constants(formula)) + len(per_group(formula))
    if len(y) < count_constants(formula) + 4:
        return False
    weights = MIXED.inverse_scales(y)
    error = rms(weights * residuals) / (rms(weights * y) or 1.0)
    if error**2 < 10 * PURE_LOSS:
        return True
    if error > _COARSEST_ROUNDING or constants * _DIGITS_PER_CONSTANT > -math.log10(error):
        return False
    return (
        error < FLOAT_NOISE or rms(residuals / rounding_errors(formula, X, y)) < ROUNDING_TOLERANCE
    )


def has_pattern(
    scores: Floats, X: Floats, predicted: Floats, used: list[int], grouped: bool = False
) -> bool:
    """Whether neighbouring rows have like residuals: along any column, or in all the used ones."""
    others = [column for column in range(X.shape[1]) if column not in used]
    orderings = [predicted, *(X[:, column] for column in (used + others)[:_MOST_ORDERINGS])]
    if len(scores) <= _FEW_ROWS and _bends(scores, orderings[: 1 + len(used)]):
        return True
    orders = [np.argsort(values, kind="stable") for values in orderings]
    if grouped:
        orders += [np.lexsort([values, X[:, -1]]) for values in orderings]
    for order in orders:
        ordered = scores[order]
        # Short runs show a rough pattern, and long ones a faint trend.
        for run in {2, max(2, len(ordered) // 8)}:
            runs = ordered[: len(ordered) // run * run].reshape(-1, run)
            variance = np.mean(runs.sum(axis=1) ** 2) / run
            if (variance ** (1 / 3) - 1) / math.sqrt(2 / (9 * len(runs))) > _PATTERN_SCORE:
                return True
    points = np.column_stack([_ranks(X[:512, column]) for column in used])
    squares = (points**2).sum(axis=1)
    distances = squares[:, None] + squares - 2 * points @ points.T
    np.fill_diagonal(distances, np.inf)
    likeness = scores[: len(points)] @ scores[distances.argmin(axis=1)]
    return bool(likeness / math.sqrt(1.6 * len(points)) > _PATTERN_SCORE)


def _bends(scores: Floats, orderings: list[Floats]) -> bool:
    """Whether a parabola or a quartic follows the ranks of a few rows. Runs need more of them."""
    count, ranks = len(scores), _ranks(scores)
    for values, degree in itertools.product(orderings, (2, 4)):
        if (spare := (count - degree - 1) / 2) > 0 and np.ptp(values):
            basis = np.linalg.qr(np.vander(_ranks(values), degree + 1))[0]
            explained = min(np.sum((ranks @ basis) ** 2) / count, 1)
            # The tail of the beta distribution that this share has by chance.
            chance = (1 - explained) ** spare * (1 + spare * explained * (degree == 4))
            if chance * len(orderings) < _BEND_CHANCE:
                return True
    return False


def _ranks(values: Floats) -> Floats:
    """Ranks with mean 0 and variance 1, which outliers cannot sway."""
    ranks = np.empty(len(values))
    ranks[np.argsort(values, kind="stable")] = np.linspace(-1, 1, len(values))
    return ranks / ranks.std()
