"""Formulas for the search of one equation to start from."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from balmer.dynamics.fitting.view import View
from balmer.formula.polynomials import monomial
from balmer.formula.tree import Formula, Variable, call, columns, rewrite

_MOST_MONOMIALS, _MOST_DEGREE, _MOST_TERMS = 70, 5, 10


def polynomials(view: View, width: int) -> list[Formula]:
    """The best of each length, by dropping the least needed monomial again and again.

    Where many terms cancel, none gains anything alone, so a search that adds them finds no path.
    """
    most = min(_MOST_MONOMIALS, view.count // 2)
    degrees = [k for k in range(_MOST_DEGREE + 1) if math.comb(width + k, k) <= most]
    monomials = [
        factors
        for k in degrees
        for factors in itertools.combinations_with_replacement(range(width), k)
    ]
    terms = np.column_stack([view.points[:, factors].prod(axis=1) for factors in monomials])
    terms = view.respond(terms)
    terms /= np.linalg.norm(terms, axis=0).clip(1e-300)
    if not np.isfinite(terms).all():
        return []
    ridge = 1e-9 * np.eye(len(monomials), len(monomials) + 1)
    system = np.vstack([np.column_stack([terms, view.target]), ridge])
    found = []
    while monomials:
        if len(monomials) <= _MOST_TERMS:
            parts = [monomial(1.0, Counter(factors).items()) for factors in monomials]
            found.append(reduce(partial(call, "add"), parts))
        triangle = np.asarray(np.linalg.qr(system, mode="r"))
        inverse = np.linalg.inv(triangle[:-1, :-1])
        spare = int(np.argmin((inverse @ triangle[:-1, -1]) ** 2 / (inverse**2).sum(axis=1)))
        system = np.delete(triangle, spare, axis=1)
        del monomials[spare]
    return found


def borrowed(formulas: Sequence[Formula], state: int, order: int) -> list[Formula]:
    """Other equations' terms, as a flow leaves one state for another; and their mirror images."""
    count, linear = len(formulas), Variable(state)
    starts: list[Formula] = []
    for other, formula in enumerate(formulas):
        if other != state and columns(formula):
            swap = np.arange(count)
            swap[[state, other]] = other, state
            turn = (np.arange(count) + state - other) % count
            starts += [call("add", formulas[state], formula), call("add", linear, formula)]
            starts += [_renamed(formula, places, order) for places in {(*swap,), (*turn,)}]
    return starts


def _renamed(formula: Formula, places: Sequence[int], order: int) -> Formula:
    def change(node: Formula) -> Formula:
        if not isinstance(node, Variable) or node.column >= order * len(places):
            return node
        derivative, state = divmod(node.column, len(places))
        return Variable(derivative * len(places) + int(places[state]))

    return rewrite(formula, change)
