"""Take constants out of a formula that a refit among other parts has left with no work to do."""

from collections.abc import Iterator

import numpy as np

from balmer.finish.refinement import Covariances
from balmer.formula.operators import OPERATORS
from balmer.formula.tree import (
    HIDDEN,
    Call,
    Formula,
    call,
    fitted,
    integer,
    rewrite,
    walk,
)
from balmer.problem.noise import FLOAT_NOISE

ZERO, ONE, MINUS_ONE = integer(0), integer(1), integer(-1)

_DOUBT = 3.0  # standard errors
_AT_ZERO = dict.fromkeys(("exp", "cos"), ONE) | {
    each.name: ZERO for each in OPERATORS if each.power or each.parity == -1 or each.name == "abs"
}


def spare_constants(formula: Formula, errors: Covariances) -> Iterator[tuple[str, float]]:
    """The names of the search's own constants that may be exact, with that value, surest first."""
    calls = [node for node in walk(formula) if isinstance(node, Call)]
    exponents = [node.operands[1] for node in calls if node.operator.name == "pow"]
    deviations = np.sqrt(np.diag(errors.shared)) * max(1, FLOAT_NOISE / (errors.spread or 1e-16))
    found: list[tuple[float, int, str, float]] = []
    for place, leaf in enumerate(fitted(formula)):
        if not leaf.name.startswith(HIDDEN):
            continue
        if place in errors.open:
            found += [(value - 2, -place, leaf.name, value) for value in (0, 1)]
            continue
        for value in {0, round(2 * leaf.value) / 2 if leaf in exponents else np.sign(leaf.value)}:
            if (doubt := abs(leaf.value - value) / (deviations[place] + 1e-300)) < _DOUBT:
                found.append((doubt, -place, leaf.name, value))
    return ((name, float(value)) for *_, name, value in sorted(found))


def fixed(formula: Formula, name: str, value: float) -> Formula:
    """With an exact number for that constant, and without what then adds 0 or multiplies by 1."""
    return simplified(
        rewrite(formula, lambda n: integer(value) if getattr(n, "name", "") == name else n)
    )


def simplified(formula: Formula) -> Formula:
    return rewrite(formula, lambda node: _simpler(node) if isinstance(node, Call) else node)


def _simpler(node: Call) -> Formula:
    name, first, last = node.operator.name, node.operands[0], node.operands[-1]
    match name:
        case "add" | "sub" if last == ZERO:
            return first
        case "add" | "sub" if first == ZERO:
            return last if name == "add" else call("neg", last)
        case "add" if isinstance(last, Call) and last.operator.name == "neg":
            return call("sub", first, last.operands[0])
        case "mul" | "div" if first == ZERO or (name == "mul" and last == ZERO):
            return ZERO
        case "mul" | "div" | "pow" if last == ONE:
            return first
        case "mul" if first in (ONE, MINUS_ONE):
            return last if first == ONE else call("neg", last)
        case "pow" if last == ZERO:
            return ONE
    return _AT_ZERO[name] if name in _AT_ZERO and first == ZERO else node
