"""Formulas for the search of one equation to start from."""

from collections.abc import Sequence

import numpy as np

from balmer.formula.tree import Formula, Variable, call, columns, rewrite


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
