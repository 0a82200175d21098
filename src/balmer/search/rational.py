"""A ratio of polynomials, or the root of one, found outright by linear algebra.

In a long sum whose terms cancel, such as a squared distance, no term helps until all are there. But
y·Q = P is linear in the coefficients of both polynomials, so exact data give them as a null vector.
"""

import itertools
import math
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from balmer.formula.arrays import Floats, evaluate, input_slopes
from balmer.formula.polynomials import monomial
from balmer.formula.tree import Constant, Formula, call, columns
from balmer.problem.rows import Rows

_ROWS, _SPARE_ROWS, _MOST_MONOMIALS, _MOST_DEGREE = 400, 10, 90, 6
# A null vector's singular value is this far under the next. Those of an imitation fall gradually.
_GAP = 1e-5
_NARROW = 11  # columns, whose squares and products are few enough to try all
_STEADY = 0.08  # how far an exponent may wander between rows, and still be one

Powers = tuple[tuple[int, float], ...]


@np.errstate(all="ignore")
def rational_law(rows: Rows, approximation: Formula) -> Formula | None:
    X, y = rows.X[:_ROWS], rows.y[:_ROWS]
    used = list(range(X.shape[1])) if X.shape[1] <= _NARROW else columns(approximation)
    factors = [_steady_powers(approximation, X), _regressed_powers(X, y, used), ()]
    laws = (_with_factor(X, y, used, powers) for powers in dict.fromkeys(factors))
    return next(filter(None, laws), None)


def _steady_powers(approximation: Formula, X: Floats) -> Powers:
    """The variables that are mere factors of the approximation, or absent from it."""
    exponents = input_slopes(approximation, X) * X / evaluate(approximation, X)[:, None]
    low, typical, high = np.quantile(np.nan_to_num(exponents), [0.1, 0.5, 0.9], axis=0)
    typical = np.round(2 * typical) / 2
    steady = np.maximum(high - typical, typical - low) < _STEADY
    return tuple((column, typical[column]) for column in np.flatnonzero(steady).tolist())


def _regressed_powers(X: Floats, y: Floats, used: list[int]) -> Powers:
    """Those whose exponent in the best power law may be a whole number other than 0."""
    logs = np.log(np.abs(np.column_stack([X[:, used], y])))
    logs = np.nan_to_num(logs, neginf=0) - np.nan_to_num(logs, neginf=0).mean(axis=0)
    inverse = np.linalg.pinv(logs[:, :-1])
    exponents = inverse @ logs[:, -1]
    errors = np.std(logs[:, -1] - logs[:, :-1] @ exponents) * np.linalg.norm(inverse, axis=1)
    whole = (np.abs(exponents - exponents.round()) < 3 * errors) & (exponents.round() != 0)
    return tuple((used[k], exponents[k].round()) for k in np.flatnonzero(whole))


def _with_factor(X: Floats, y: Floats, used: list[int], powers: Powers) -> Formula | None:
    inner = [column for column in used if column not in dict(powers)]
    factor = monomial(1.0, [(column, exponent) for column, exponent in powers if exponent])
    rest = y / evaluate(factor, X)
    for degree in range(1, _MOST_DEGREE + 1) if inner else ():
        if math.comb(len(inner) + degree, degree) > min(
            _MOST_MONOMIALS, (len(y) - _SPARE_ROWS) / 2
        ):
            break
        for power in (1, 2):
            if ratio := _ratio(X, rest**power, inner, degree):
                root = call("mul", Constant(float(np.sign(rest[0]))), call("sqrt", ratio))
                return call("mul", factor, ratio if power == 1 else root)
    return None


def _ratio(X: Floats, y: Floats, inner: Sequence[int], degree: int) -> Formula | None:
    monomials = [
        factors
        for count in range(degree + 1)
        for factors in itertools.combinations_with_replacement(inner, count)
    ]
    X, y = X[: 2 * len(monomials) + 4 * _SPARE_ROWS], y[: 2 * len(monomials) + 4 * _SPARE_ROWS]
    terms = np.column_stack([X[:, factors].prod(axis=1) for factors in monomials])
    system = np.hstack([terms, -y[:, None] * terms])
    scales = np.abs(system).mean(axis=0)
    system = system / scales
    system /= np.linalg.norm(system, axis=1, keepdims=True)
    if not np.isfinite(system).all():
        return None
    triangle = np.asarray(np.linalg.qr(system, mode="r"))
    if np.abs(np.diag(triangle)).min() > _GAP:
        return None
    _, singular, vectors = np.linalg.svd(triangle)
    if not singular[-1] < _GAP * singular[-2]:
        return None
    # A part of the vector is in doubt by about the ratio of the two singular values.
    kept = np.abs(vectors[-1]) > 30 * singular[-1] / singular[-2]
    sums = []
    for coefficients, used in zip(
        np.split(vectors[-1] / scales, 2), np.split(kept, 2), strict=True
    ):
        products = [
            monomial(coefficients[k], [(column, 1) for column in monomials[k]])
            for k in np.flatnonzero(used)
        ]
        if not products:
            return None
        sums.append(reduce(partial(call, "add"), products))
    return call("div", *sums)
