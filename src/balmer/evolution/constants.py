"""Gong's constant-mutation operator (CMO): one proposal, kept only if it lowers the error."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from balmer.evolution.chance import Stream, below, chance, log_uniform, normal, uniform
from balmer.evolution.population import Forest, tree_of
from balmer.numeric.compiler import kernel
from balmer.numeric.structs import Struct, struct
from balmer.numeric.trees import Tree
from balmer.options import check_amount, check_choice

_DEFAULT_WIDTHS = {"fixed": 0.1, "error": 10.0, "relative": 0.1, "matched": 1.0, "adaptive": 0.5}
RULES = tuple(_DEFAULT_WIDTHS)
_FIXED, _ERROR, _RELATIVE, _MATCHED, _ADAPTIVE = range(len(RULES))

_SIBLING_DRAWS = 16
# How much a constant matters to its tree is unknown, so its width is spread over many octaves.
_OCTAVES = 2.5
# A stride is this many times the difference between two siblings.
_SHORTEST_STRIDE, _LONGEST_STRIDE = 0.2, 20.0


@dataclass(frozen=True)
class CMO:
    """How far the constant-mutation operator steps.

    Parameters
    ----------
    rule : {"adaptive", "fixed", "error", "relative", "matched"}
        What `width` multiplies. "fixed": nothing. "error": the best RMSE in the population.
        "relative": the constant's magnitude. "matched": the width at which the proposal has that
        constant's variance among the parents of the same shape. "adaptive": the constant's
        magnitude times its tree's relative error; and half the time, if another parent has the
        same shape, all constants move along the line through the two.
    width : float or callable, optional
        A number, or a function of the generation being formed, which starts at 1.
    proposal : {"uniform", "gaussian"}
        The width is a uniform proposal's full width, and a Gaussian's deviation.
    """

    rule: str = "adaptive"
    width: float | Callable[[int], float] | None = None
    proposal: str = "uniform"

    def __post_init__(self) -> None:
        check_choice("The CMO's rule", self.rule, RULES)
        check_choice("The CMO's proposal", self.proposal, ("uniform", "gaussian"))
        self.width_at(1)

    def width_at(self, generation: int) -> float:
        if self.width is None:
            return _DEFAULT_WIDTHS[self.rule]
        width = self.width(generation) if callable(self.width) else self.width
        check_amount("The CMO's width", width)
        return width

    def steps(self, generation: int, best_error: float, spread: float) -> "Steps":
        width = self.width_at(generation) * (best_error if self.rule == "error" else 1)
        return Steps(RULES.index(self.rule), width, self.proposal != "uniform", spread)


def shrinking_width(generation: int) -> float:
    """The schedule of Gong's Fig. 4."""
    return 0.01 if generation <= 5 else 10 ** (-generation / 2)


@struct
class Steps(Struct):
    """A CMO's settings in one generation."""

    rule: int
    width: float
    gaussian: bool
    spread: float  # of the target


@kernel
def _pick_constant(stream: Stream, tree: Tree) -> int:
    """The position of one of the tree's constants, or -1 if it has none."""
    count = 0
    for i in range(tree[0].length):
        count += tree[i].free
    left = below(stream, count)
    for i in range(tree[0].length):
        left -= tree[i].free
        if left < 0:
            return i
    return -1


@kernel
def _same_shape(first: Tree, second: Tree) -> bool:
    if len(first) != len(second):
        return False
    for i in range(len(first)):
        if first[i].op != second[i].op or first[i].column != second[i].column:
            return False
    return True


@kernel
def _find_sibling(forest: Forest, stream: Stream, parent: int) -> int:
    """Another parent that differs only in its constants, or -1 if none turns up."""
    for _ in range(_SIBLING_DRAWS):
        other = forest.parents[below(stream, len(forest.parents))]
        differs = forest.errors[other] != forest.errors[parent]
        if differs and _same_shape(tree_of(forest, other), tree_of(forest, parent)):
            return other
    return -1


@kernel
def _stride(stream: Stream, child: Tree, sibling: Tree, away: bool) -> None:
    """Constants that depend on each other form a narrow valley, and siblings lie along it."""
    length = log_uniform(stream, _SHORTEST_STRIDE, _LONGEST_STRIDE) * (1 if away else -1)
    for i in range(len(sibling)):
        child[i].value += length * (child[i].value - sibling[i].value)


@kernel
def propose(steps: Steps, forest: Forest, stream: Stream, child: Tree, parent: int) -> bool:
    """Move the constants of `child`, a copy of `parent`. Returns whether it has any."""
    i = _pick_constant(stream, child)
    if i < 0:
        return False
    value, error, width, sibling = child[i].value, forest.errors[parent], steps.width, -1
    if steps.rule == _MATCHED or (steps.rule == _ADAPTIVE and chance(stream, 0.5)):
        sibling = _find_sibling(forest, stream, parent)
    if sibling >= 0 and steps.rule == _ADAPTIVE:
        _stride(stream, child, tree_of(forest, sibling), error < forest.errors[sibling])
        return True
    if sibling >= 0:
        # Two draws differ by twice their variance, and a uniform of width 1 has 1/12.
        gap = abs(value - tree_of(forest, sibling)[i].value)
        width *= gap * math.sqrt(1 / 2 if steps.gaussian else 12 / 2)
    elif steps.rule == _RELATIVE:
        width *= abs(value)
    elif steps.rule in (_MATCHED, _ADAPTIVE):
        share = min(error / steps.spread, 1.0)
        width *= (abs(value) if value else 1.0) * share * 2 ** (_OCTAVES * normal(stream))
    child[i].value += width * (normal(stream) if steps.gaussian else uniform(stream) - 0.5)
    return True
