"""Put a constant wherever one could stand.

The search snaps a body's numbers for the table that it saw. Another group, or another hole's
scale, may need them back.
"""

from collections.abc import Sequence

import numpy as np

from balmer.formula.operators import Operator
from balmer.formula.tree import Formula
from balmer.numeric.tape import LOG
from balmer.search.candidates.form import SUM
from balmer.search.candidates.nested import Part, normal_form
from balmer.search.candidates.spelling import spell_part


def loosened(form: Formula, operators: Sequence[Operator], rng: np.random.Generator) -> Formula:
    root = normal_form(form, operators)
    return spell_part(
        root._replace(children=[_loosen(term, rng) for term in root.children]), operators
    )


def _loosen(product: Part, rng: np.random.Generator) -> Part:
    """A sum's scale can go outside it, so one of its terms, at random, keeps the coefficient ±1."""
    value, factors = product.value, []
    for factor in product.children:
        terms = [_loosen(term, rng) for term in factor.children]
        if factor.op == SUM or (factor.op == LOG and any(abs(t.value) == 1 for t in terms)):
            sizes = np.abs([term.value for term in terms])
            sizes[sizes == 0] = 1
            unit = int(rng.integers(len(terms)) if factor.op == SUM else np.argmax(sizes == 1))
            terms = [term._replace(value=float(term.value / sizes[unit])) for term in terms]
            terms[unit] = terms[unit]._replace(free=False)
            value *= sizes[unit] ** factor.value
        factors.append(factor._replace(children=terms))
    return product._replace(value=float(value), children=factors)
