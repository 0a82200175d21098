"""The last touches to a result: names for the constants that differ, and units for all."""

import itertools
import string
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from balmer.finish.result import Equation, Result
from balmer.formula.tree import (
    HIDDEN,
    Constant,
    Formula,
    PerGroup,
    fitted,
    per_group,
    rewrite,
    size,
    walk,
)
from balmer.knowledge.balance import Balance
from balmer.knowledge.units import Units


def lettered(formula: Formula, taken: Collection[str]) -> Formula:
    """The search's own constants that differ between groups become a, b, …"""
    used = {getattr(node, "name", "") for node in walk(formula)}
    letters = (letter * count for count in itertools.count(1) for letter in string.ascii_lowercase)
    spare = (name for name in letters if name not in taken and name not in used)
    new = {leaf.name: next(spare) for leaf in per_group(formula) if leaf.name.startswith(HIDDEN)}
    return rewrite(
        formula,
        lambda n: replace(n, name=new.get(n.name, n.name)) if isinstance(n, PerGroup) else n,
    )


def without_hidden_names(result: Result) -> Result:
    """But for those that tie two leaves."""

    def plain(formula: Formula) -> Formula:
        uses = Counter(node.name for node in walk(formula) if isinstance(node, Constant))

        def change(node: Formula) -> Formula:
            if isinstance(node, Constant) and node.name.startswith(HIDDEN) and uses[node.name] == 1:
                return replace(node, name="")
            return node

        return rewrite(formula, change)

    equations = tuple(replace(each, formula=plain(each.formula)) for each in result.equations)
    return replace(result, equations=equations)


def with_units(result: Result, units: Units) -> Result:
    """Write a coefficient wherever a unit needs one. Those that this adds are exact."""
    balances = [Balance(equation.formula, units) for equation in result.equations]
    closed = [
        replace(e, formula=b.closed()) for e, b in zip(result.equations, balances, strict=True)
    ]
    chosen = closed[result.chosen]
    front: list[Equation] = []
    for index, equation in enumerate(closed):
        fits = index >= result.chosen or size(equation.formula) < size(chosen.formula)
        if fits and (not front or size(equation.formula) > size(front[-1].formula)):
            front.append(equation)
    names = [leaf.name for leaf in fitted(chosen.formula)]
    old = np.flatnonzero([*map(bool, names), *map(bool, per_group(chosen.formula))])
    count, shared = len(names) + len(per_group(chosen.formula)), len(result.covariance)
    place = np.eye(count)[:, old]
    groups = result.groups and replace(
        result.groups, covariances=place @ result.groups.covariances @ place.T
    )
    return replace(
        result,
        equations=tuple(front),
        chosen=front.index(chosen),
        covariance=place[: len(names), :shared]
        @ result.covariance
        @ place[: len(names), :shared].T,
        groups=groups,
        units=Balance(chosen.formula, units).texts(),
        undetermined=tuple(
            int(old[k]) if k < shared else k + len(names) - shared for k in result.undetermined
        ),
    )
