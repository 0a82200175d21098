"""A user's constraints inside the search. They steer it; finishing has the last word."""

import math

from balmer.numeric.compiler import kernel
from balmer.numeric.tape import ADD, ARITY, DIV, MUL, POW, SQRT, SUB
from balmer.numeric.trees import VARIABLE, Tree, parent
from balmer.problem.constraints import FLAT
from balmer.search.candidates.form import PRODUCT
from balmer.search.candidates.heads import tree_values
from balmer.search.candidates.workspace import Workspace

# A candidate without a required variable is still a stepping stone, at this many times its loss.
_INCOMPLETE = 100.0
_OPCODES = len(ARITY)


@kernel
def surcharge(work: Workspace, tree: Tree, i: int) -> float:
    """What the user's costs add to a node's price."""
    node, extra = tree[i], work.grammar.surcharges
    follows = tree[i - 1].length == 1
    if node.op == PRODUCT:
        scaled = node.length > 1 and (node.free or abs(node.value) != 1)
        return follows * extra[SUB if node.value < 0 else ADD] + scaled * extra[MUL]
    price = extra[DIV] if node.value < 0 else follows * extra[MUL]
    if abs(node.value) != 1:
        price += extra[SQRT if abs(node.value) == 0.5 else POW]
    return price + extra[node.op] if node.op >= 0 else price


@kernel
def handicap(work: Workspace, tree: Tree) -> float:
    """The factor on the loss for the required variables that the tree lacks."""
    factor, required = 1.0, work.grammar.required
    for k in range(len(required)):
        found = False
        for i in range(1, tree[0].length):
            found = found or (tree[i].op == VARIABLE and tree[i].column == required[k])
        factor *= 1.0 if found else _INCOMPLETE
    return factor


@kernel
def _nests_within_limits(work: Workspace, tree: Tree) -> bool:
    for i in range(1, tree[0].length):
        inner, above, depth, repeats = tree[i].op, i, 1, 1
        while inner >= 0 and above > 0:
            above = parent(tree, above)
            outer = tree[above].op
            if outer >= 0:
                if repeats > work.grammar.nesting[outer * _OPCODES + inner]:
                    return False
                depth += 1
                repeats += outer == inner
        if inner >= 0 and depth > work.grammar.depth:
            return False
    return True


@kernel
def _has_shape(work: Workspace, tree: Tree) -> bool:
    grammar, probes = work.grammar, work.grammar.probes
    step = work.sample.data.length
    for start in range(0, grammar.probe_count, step):
        probes.start = start
        probes.length = min(step, grammar.probe_count - start)
        values = tree_values(work, tree, probes)
        for i in range(0, len(values), 2):
            first, second = values[i], values[i + 1]
            if not abs(first + second) < math.inf or (grammar.positive and min(first, second) <= 0):
                return False
            if second < first - FLAT * abs(first):
                return False
    return True


@kernel
def obeys(work: Workspace, tree: Tree) -> bool:
    """A constant always does, since every island starts from one."""
    if not work.grammar.constrained or tree[0].length == 2:
        return True
    return _nests_within_limits(work, tree) and _has_shape(work, tree)
