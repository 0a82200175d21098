"""Whether a formula is a sum of known terms, however it is written."""

from collections.abc import Sequence

import numpy as np

from balmer.formula.arrays import Floats, evaluate
from balmer.formula.text import parse
from balmer.formula.tree import Formula

_SAME_FORM = 1e-9


def coefficient_errors(formula: Formula, law: dict[str, float], names: Sequence[str]) -> Floats:
    """Each term's relative error, or infinities if the formula is not a sum of just these terms."""
    points = np.random.default_rng(0).uniform(0.5, 5, (200, len(names)))
    terms = np.column_stack([evaluate(parse(term, names), points) for term in law])
    values = evaluate(formula, points)
    if np.isfinite(values).all():
        coefficients = np.linalg.lstsq(terms, values)[0]
        if np.abs(terms @ coefficients - values).max() <= _SAME_FORM * np.abs(values).max():
            return np.abs(coefficients / list(law.values()) - 1)
    return np.full(len(law), np.inf)
