"""Rewrites that keep a candidate's value and bring it to one short form."""

import math

from balmer.evolution.chance import uniform
from balmer.formula.operators import OPCODES
from balmer.numeric.compiler import kernel
from balmer.numeric.structs import window
from balmer.numeric.tape import EXP, LOG
from balmer.numeric.trees import VARIABLE, Tree, count_children, end, insert, parent, remove
from balmer.search.candidates.form import (
    DRAFT_NODES,
    PRODUCT,
    SUM,
    append,
    append_variable,
    dissolve,
    find_variable,
    fingerprint,
    has_free_exponent,
    is_binary,
    is_whole,
    move_child,
    nearest_whole,
    set_node,
)
from balmer.search.candidates.workspace import Workspace

SIN, COS, ABS = (OPCODES[name] for name in ("sin", "cos", "abs"))

_MAX_REWRITES = 200


@kernel
def normalise(work: Workspace, tree: Tree) -> None:
    for _ in range(_MAX_REWRITES):
        if not (_rewrite_nodes(work, tree) or _merge_twins(work, tree) or _regauge(work, tree)):
            return


@kernel
def scale(tree: Tree, product: int, factor: float, free: bool) -> None:
    """Multiply a coefficient. It stays fixed only if it was, and the factor is ±1."""
    node = tree[product]
    node.free = node.free or free or abs(factor) != 1
    node.value *= factor


@kernel
def _power(base: float, exponent: float) -> float:
    """A power with the sign that the nearest whole exponent would give, as on the tape."""
    odd = nearest_whole(exponent) % 2 == 1
    return abs(base) ** exponent * (math.copysign(1.0, base) if odd else 1.0)


@kernel
def _rewrite_nodes(work: Workspace, tree: Tree) -> bool:
    """Apply the first rule that fits, deepest node first."""
    for i in range(tree[0].length - 1, 0, -1):
        node = tree[i]
        if node.value == 0 and not node.free:
            remove(tree, i)
            return True
        if node.op == PRODUCT:
            if _spread_product(tree, i):
                return True
        elif node.op != VARIABLE and _rewrite_group(work, tree, i):
            return True
    if tree[0].length == 1:
        append(tree, 0, PRODUCT, 1.0, True)
    return False


@kernel
def _spread_product(tree: Tree, product: int) -> bool:
    """a + c·(u + v) becomes a + c·u + c·v."""
    group = product + 1
    if tree[product].length == 1 or end(tree, group) != end(tree, product):
        return False
    if tree[group].op != SUM or tree[group].value != 1 or tree[group].free:
        return False
    if is_binary(tree[parent(tree, product)].op):
        return False
    _scale_terms(tree, group, tree[product].value, tree[product].free)
    dissolve(tree, group)
    dissolve(tree, product)
    return True


@kernel
def _rewrite_group(work: Workspace, tree: Tree, group: int) -> bool:
    node, above = tree[group], parent(tree, group)
    terms = count_children(tree, group)
    if node.length == terms + 1:
        remove(tree, group)
        tree[above].free = True
        return True
    if is_binary(node.op) and terms != 2:
        node.op = SUM
        return True
    if node.op == SUM:
        if terms == 1:
            _lift_product(tree, group, above)
            return True
        return _fix_scale(work, tree, group, above)
    if node.op == LOG and _is_bare_log(tree, above):
        offset = _has_free_constant(tree, parent(tree, above))
        return offset and _fix_scale(work, tree, group, above)
    if node.op == ABS and terms == 1:
        return _lift_positive(work, tree, group, above)
    if node.op == EXP and (node.value != 1 or node.free):
        _scale_terms(tree, group, node.value, False)
        node.value = 1.0
        node.free = False
        return True
    term = group + 1
    while term < end(tree, group):
        if tree[term].length == 1:
            if node.op == EXP:
                scale(tree, above, math.exp(tree[term].value), True)
                remove(tree, term)
                return True
            if node.op in (SIN, COS) and is_whole(node.value):
                both = work.grammar.functions[SIN] > 0 and work.grammar.functions[COS] > 0
                return both and _reduce_phase(tree, group, above, term)
        elif node.op == EXP and _is_bare_log(tree, term):
            _lift_log(work, tree, term, above)
            return True
        term = end(tree, term)
    return False


@kernel
def _is_bare_log(tree: Tree, product: int) -> bool:
    node = tree[product + 1]
    alone = node.length + 1 == tree[product].length
    return alone and node.op == LOG and node.value == 1 and not node.free


@kernel
def _lift_positive(work: Workspace, tree: Tree, group: int, above: int) -> bool:
    """abs(u·v) becomes u·abs(v) if u cannot be negative."""
    factor = group + 2
    while factor < end(tree, group):
        node = tree[factor]
        unsigned = node.op == VARIABLE and not work.grammar.columns[node.column].signed
        if unsigned or node.op == EXP:
            node.value *= tree[group].value
            node.free = node.free or tree[group].free
            insert(tree, above, move_child(tree, factor, work.spare))
            return True
        factor = end(tree, factor)
    return False


@kernel
def _has_free_constant(tree: Tree, group: int) -> bool:
    term = group + 1
    while term < end(tree, group):
        if tree[term].length == 1 and tree[term].free:
            return not is_binary(tree[group].op)
        term = end(tree, term)
    return False


@kernel
def _lift_log(work: Workspace, tree: Tree, term: int, above: int) -> None:
    """exp(c·log(u)) becomes u**c."""
    power, free = tree[term].value, tree[term].free
    cut = move_child(tree, term, work.spare)
    base = window(cut, 1, cut[1].length)
    set_node(base, 0, SUM, power, free, len(base))
    insert(tree, above, base)


@kernel
def _scale_terms(tree: Tree, group: int, factor: float, free: bool) -> None:
    term = group + 1
    while term < end(tree, group):
        scale(tree, term, factor, free)
        term = end(tree, term)


@kernel
def _lift_product(tree: Tree, group: int, above: int) -> None:
    """(c·u·v)**q becomes c**q · u**q · v**q."""
    outer, product = tree[group], group + 1
    scale(tree, above, _power(tree[product].value, outer.value), tree[product].free)
    factor = product + 1
    while factor < end(tree, product):
        tree[factor].value *= outer.value
        tree[factor].free = tree[factor].free or outer.free
        factor = end(tree, factor)
    dissolve(tree, product)
    dissolve(tree, group)


@kernel
def _fix_scale(work: Workspace, tree: Tree, group: int, above: int) -> bool:
    """Fix a large term's coefficient, as a sum's scale can go into a constant outside it."""
    largest, best = 0, -math.inf
    term = group + 1
    while term < end(tree, group):
        if not tree[term].free:
            return False
        if tree[term].value != 0 and not has_free_exponent(tree, term):
            magnitude = math.log(abs(tree[term].value)) + log_typical(work, tree, term, False)
            # Which choice leaves the roundest numbers is for the search to find out.
            magnitude += 3 * uniform(work.stream)
            if magnitude > best:
                largest, best = term, magnitude
        term = end(tree, term)
    if largest == 0 or best == math.inf:
        return False
    size, unit = abs(tree[largest].value), math.copysign(1.0, tree[largest].value)
    _scale_terms(tree, group, 1 / size, False)
    tree[largest].value = unit
    tree[largest].free = False
    if tree[group].op == LOG:
        append(tree, parent(tree, above), PRODUCT, tree[above].value * math.log(size), True)
    else:
        scale(tree, above, size ** tree[group].value, True)
    return True


@kernel
def log_typical(work: Workspace, tree: Tree, product: int, only_free: bool) -> float:
    """The mean log magnitude of a product's variables, or of those with free exponents."""
    total, factor = 0.0, product + 1
    while factor < end(tree, product):
        node = tree[factor]
        if node.op == VARIABLE and (node.free or not only_free):
            total += node.value * work.grammar.columns[node.column].log_mean
        factor = end(tree, factor)
    return total


@kernel
def _reduce_phase(tree: Tree, group: int, above: int, phase: int) -> bool:
    """Take whole quarter turns out of a sine's phase."""
    if not 0.8 < abs(tree[phase].value) < 1e6 or not tree[phase].free:
        return False
    quarters = nearest_whole(tree[phase].value / (math.pi / 2))
    turn = (quarters + (tree[group].op == COS)) % 4
    tree[phase].value -= quarters * (math.pi / 2)
    tree[group].op = SIN if turn % 2 == 0 else COS
    if turn >= 2:
        scale(tree, above, _power(-1.0, tree[group].value), False)
    return True


@kernel
def _merge_twins(work: Workspace, tree: Tree) -> bool:
    """Add up equal terms of a sum, and the exponents of equal factors."""
    prints = work.prints
    fingerprint(tree, prints, True)
    for above in range(tree[0].length):
        if is_binary(tree[above].op):
            continue
        first = above + 1
        while first < end(tree, above):
            second = end(tree, first)
            while second < end(tree, above):
                if prints[first] == prints[second]:
                    node = tree[first]
                    node.value += tree[second].value
                    node.free = node.free or tree[second].free or node.op == PRODUCT
                    remove(tree, second)
                    return True
                second = end(tree, second)
            first = end(tree, first)
    return False


@kernel
def _regauge(work: Workspace, tree: Tree) -> bool:
    """Move a variable's power into or out of a sum where that shortens it: x·(1 + y/x) = x + y."""
    if tree[0].length > DRAFT_NODES // 2:
        return False
    for i in range(tree[0].length - 1, 3, -1):
        node = tree[i]
        if node.op != VARIABLE or node.free:
            continue
        group = parent(tree, parent(tree, i))
        if group == 0 or tree[group].op != SUM or tree[group].free:
            continue
        if _saving(work, tree, group, node.column, node.value) > 0:
            _shift_power(tree, group, node.column, node.value)
            return True
    return False


@kernel
def _weight(exponent: float) -> int:
    """Roughly ten times the nodes that a power takes to print, with positive ones preferred."""
    if exponent == 0:
        return 0
    return (20 if abs(exponent) == 1 else 40) + (exponent < 0) + (not is_whole(exponent))


@kernel
def _saving(work: Workspace, tree: Tree, group: int, column: int, power: float) -> int:
    """How much shorter the candidate gets if the sum is divided by that power of a column."""
    outer, kind = tree[group].value, work.grammar.columns[column]
    if kind.signed and not is_whole(outer) and (power % 2 != 0 or outer * power % 2 != 0):
        return 0
    saving, term = 0, group + 1
    while True:
        inside = term < end(tree, group)
        product = term if inside else parent(tree, group)
        at = find_variable(tree, product, column)
        before = tree[at].value if at else 0.0
        after = before - power if inside else before + outer * power
        if after < 0 and (kind.has_zero or not work.grammar.quotients):
            return 0
        if not (at and tree[at].free):
            saving += _weight(before) - _weight(after)
        elif inside:
            return 0
        if not inside:
            return saving
        term = end(tree, term)


@kernel
def _shift_power(tree: Tree, group: int, column: int, power: float) -> None:
    """Divide a sum's terms by that power of a column, and multiply the product around it."""
    term = group + 1
    while term < end(tree, group):
        append_variable(tree, term, column, -power, False)
        term = end(tree, term)
    append_variable(tree, parent(tree, group), column, power * tree[group].value, False)
