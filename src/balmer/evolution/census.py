"""A population as a table, for the density calculus to forecast from."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from balmer.evolution.population import Population, read_tree
from balmer.formula.text import to_text
from balmer.formula.tree import Call, Formula, Variable


class Census:
    """Labels each tree with its form: its text with every constant written as c."""

    def __init__(self, names: Sequence[str]) -> None:
        constant = "c"
        while constant in names:
            constant += "c"
        self._names = [*names, constant]
        self._forms: dict[bytes, str] = {}

    def take(self, population: Population) -> dict[str, Any]:
        """Columns with one row per slot."""
        trees, slots = np.unique(population.members, return_inverse=True)
        forms = np.array([self._form(population.nodes(tree)) for tree in trees], dtype=object)
        return {
            "fitness": population.fitness.copy(),
            "nodes": population.sizes(),
            "form": forms[slots],
        }

    def _form(self, nodes: np.ndarray) -> str:
        nodes["value"] = 0
        if (key := nodes.tobytes()) not in self._forms:
            self._forms[key] = to_text(self._without_values(read_tree(nodes)), self._names)
        return self._forms[key]

    def _without_values(self, formula: Formula) -> Formula:
        if isinstance(formula, Call):
            return Call(formula.operator, tuple(map(self._without_values, formula.operands)))
        return formula if isinstance(formula, Variable) else Variable(len(self._names) - 1)
