"""Condense a view, however long its series, to a table that the search fits at full speed.

A right-hand side is a smooth function of the state, so its values at some landmarks fix its values
all along the course. Only its difference from a formula already in hand is interpolated, and that
error vanishes as the formula nears the law.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist

from balmer.dynamics.fitting.view import View
from balmer.dynamics.tracing.course import STAGES, Course
from balmer.formula.arrays import Floats, evaluate
from balmer.formula.tree import Constant, Formula, columns
from balmer.problem.noise import rms
from balmer.problem.rows import Rows
from balmer.search.islands.colonies import FEWEST_ROWS

_MOST_LANDMARKS = 160
_CANDIDATES = 1024
_BLUR = 100.0
# No derivative in a table is trusted beyond this share, so that all parts of the course count.
_TABLE_ERROR = 1e-4
# Landmarks are added until no point is less certain than this, in the kernel's variance.
_COVERED = 1e-7
# The kernel's widths, in standard deviations, each with its share of the variance.
_SCALES = ((4.0, 1.0), (1.0, 1e-3), (0.1, 1e-8))


def condense(view: View, reference: Formula, width: int) -> Rows:
    """Rows for formulas in the first `width` columns, most faithful near `reference`."""
    if max(columns(reference), default=0) >= width:
        reference = Constant(0.0)
    places = _places(view.points[:, :width])
    chosen, triangle = _landmarks(places)
    basis = solve_triangular(triangle, _kernel(places[chosen], places), lower=True).T
    left, strengths, right = np.linalg.svd(view.respond(basis), full_matrices=False)
    kept = min(FEWEST_ROWS, view.count)
    windows = solve_triangular(triangle, (right.T * strengths)[:, :kept], lower=True, trans="T").T
    y = windows @ evaluate(reference, view.points[chosen])
    y += view.residuals(reference) @ left[:, :kept]
    return Rows(view.points[chosen, :width], y, np.ones(len(y)), sparse.csr_array(windows))


def tabulate(course: Course, state: int, multiplier: int | None, width: int) -> Rows:
    """Interpolated derivatives, for data without noise. A plain table allows the search's heads."""
    chosen = _landmarks(_places(course.points[:, :width]))[0]
    X, slopes = course.points[chosen], course.slopes[:, :, state].ravel()[chosen]
    doubts = np.repeat(course.doubts[:, state], STAGES)[chosen]
    prior = 1 / np.hypot(doubts, _TABLE_ERROR * rms(slopes) or 1.0)
    return Rows(X[:, :width], slopes if multiplier is None else slopes * X[:, multiplier], prior)


def blurred(rows: Rows, formula: Formula) -> Rows:
    """With one more error, so large that a search keeps only what this formula needs."""
    error = _BLUR * np.linalg.norm(rows.y - rows.predict(formula))
    windows = sparse.vstack([rows.windows, sparse.csr_array((1, len(rows.X)))], format="csr")
    return Rows(rows.X, np.append(rows.y, error), np.append(rows.prior, 1.0), windows)


def _places(points: Floats) -> Floats:
    """Standard scores."""
    varying = points[:, np.ptp(points, axis=0) > 0]
    return (varying - varying.mean(axis=0)) / varying.std(axis=0)


def _kernel(first: Floats, second: Floats) -> Floats:
    squares = cdist(first, second, "sqeuclidean")
    return np.asarray(sum(share * width**2 / (width**2 + squares) for width, share in _SCALES))


def _landmarks(places: Floats) -> tuple[list[int], Floats]:
    """Each is the point that those before it say least about. Also their kernel's factor."""
    pool = np.unique(np.linspace(0, len(places) - 1, _CANDIDATES).astype(int))
    places = places[pool]
    left = np.full(len(pool), sum(share for _, share in _SCALES))
    factor, chosen = np.zeros((_MOST_LANDMARKS, len(pool))), []
    for count in range(min(_MOST_LANDMARKS, len(pool))):
        best = int(left.argmax())
        full = count >= FEWEST_ROWS and count % 16 == 0 and left[best] < _COVERED
        if full or left[best] < 1e-14:
            break
        row = _kernel(places[[best]], places)[0] - factor[:count, best] @ factor[:count]
        factor[count] = row / np.sqrt(left[best])
        left -= factor[count] ** 2
        chosen.append(best)
    return list(pool[chosen]), factor[: len(chosen), chosen].T
