"""The moves that turn a copy of a parent into a child.

Each returns the position of the product that it changed or made, or `FAILED`.
"""

import math

from balmer.evolution.chance import below, chance, log_uniform, normal, sign, uniform
from balmer.numeric.compiler import kernel
from balmer.numeric.structs import window
from balmer.numeric.tape import EXP, values
from balmer.numeric.trees import (
    VARIABLE,
    Tree,
    copy_tree,
    count_children,
    end,
    insert,
    parent,
    remove,
    subtree,
)
from balmer.search.algebra import is_open_sum, scale
from balmer.search.form import (
    MAX_NODES,
    PRODUCT,
    SUM,
    append,
    enclose,
    fingerprint,
    is_binary,
    is_group,
    is_whole,
    move_child,
)
from balmer.search.heads import DIRECT, INVERSE, LOGARITHMIC
from balmer.search.proposals.parts import (
    add_group,
    add_monomial,
    add_variable,
    allowed_exponent,
    calibrate,
    random_column,
    random_exponent,
    random_function,
    rename,
    some_value,
)
from balmer.search.proposals.pursuit import multiply_by_power, pursue_power, pursue_product
from balmer.search.workspace import Workspace, knob, target_column

MOVES = {
    "pursue a term": 3.0,
    "pursue a correction": 3.0,
    "pursue a power": 2.5,
    "add a term": 1.5,
    "add a factor": 2.5,
    "drop": 1.5,
    "change a node": 0.6,
    "wrap": 1.0,
    "hoist": 0.4,
    "cross over": 1.2,
    "mutate a constant": 0.4,
    "free a monomial": 0.7,
    "multiply out": 0.3,
    "factor out": 0.4,
    "rebuild": 0.5,
}
(
    PURSUE_TERM,
    PURSUE_CORRECTION,
    PURSUE_POWER,
    ADD_TERM,
    ADD_FACTOR,
    DROP,
    CHANGE,
    WRAP,
    HOIST,
    CROSS,
    MUTATE_CONSTANT,
    FREE_MONOMIAL,
    MULTIPLY_OUT,
    FACTOR_OUT,
    REBUILD,
) = range(len(MOVES))

FAILED = 0
_OUTER = (-1.0, -1.0, -1.0, 1.0, 0.5, -0.5)
_PRODUCTS, _FACTORS, _GROUPS, _SUMS = range(4)


@kernel
def _pick(work: Workspace, tree: Tree, kind: int) -> int:
    """A random node of that kind below the root, or 0 if there is none."""
    chosen = seen = 0
    for i in range(1, tree[0].length):
        op = tree[i].op
        if kind == _PRODUCTS:
            matches = op == PRODUCT
        elif kind == _FACTORS:
            matches = op != PRODUCT
        else:
            matches = is_group(op) if kind == _GROUPS else is_open_sum(op)
        if matches:
            seen += 1
            if below(work.stream, seen) == 0:
                chosen = i
    return chosen


@kernel
def _pick_sum(work: Workspace, tree: Tree) -> int:
    return 0 if chance(work.stream, 0.35) else _pick(work, tree, _SUMS)


@kernel
def _enclose_terms(tree: Tree, group: int) -> int:
    """Make a group's terms one product with one factor, their sum. Returns the product."""
    enclose(tree, group + 1, end(tree, group), SUM)
    enclose(tree, group + 1, end(tree, group), PRODUCT)
    tree[group + 1].free = True
    return group + 1


@kernel
def _pick_product(work: Workspace, tree: Tree) -> int:
    """A product to multiply: often the whole candidate, made one product if it is a sum."""
    if chance(work.stream, 0.6):
        return _pick(work, tree, _PRODUCTS)
    group = 0 if chance(work.stream, 0.8) else _pick(work, tree, _SUMS)
    return group + 1 if count_children(tree, group) == 1 else _enclose_terms(tree, group)


@kernel
def choose_head(work: Workspace, tree: Tree, focus: int) -> int:
    """A head for the tree. One that undoes a group must leave `focus`, if any, inside it."""
    if end(tree, 1) < tree[0].length or chance(work.stream, knob(work, 1, 0.2)):
        return DIRECT
    if chance(work.stream, knob(work, 2, 0.3)):
        group = 2
        while group < end(tree, 1):
            node = tree[group]
            inside = group < focus < end(tree, group) if focus else chance(work.stream, 0.7)
            undoable = node.op == SUM or (node.op >= 0 and node.op != EXP and INVERSE[node.op] >= 0)
            if inside and undoable and 0.2 < abs(node.value) < 1.2:
                term = group + 1
                while term < end(tree, group):
                    tree[term].free = True
                    term = end(tree, term)
                return group
            group = end(tree, group)
    return LOGARITHMIC


@kernel
def _pursue(work: Workspace, tree: Tree, probe: int) -> int:
    tree[probe].value = 0.0
    tree[probe].free = True
    return probe if pursue_product(work, tree, choose_head(work, tree, probe), probe) else FAILED


@kernel
def _new_term(work: Workspace, tree: Tree, group: int) -> int:
    """Add a term to a group: a constant, or a copy of one of its terms, perhaps less a factor."""
    if chance(work.stream, 0.55):
        term = append(tree, group, PRODUCT, 1.0, True)
        if chance(work.stream, knob(work, 27, 0.15)):
            add_group(work, tree, term)
        return term
    term = group + 1
    for _ in range(below(work.stream, count_children(tree, group))):
        term = end(tree, term)
    copy_tree(work.spare, subtree(tree, term))
    factor = _pick(work, work.spare, _FACTORS)
    if factor and parent(work.spare, factor) == 0 and chance(work.stream, 0.5):
        remove(work.spare, factor)
    elif chance(work.stream, knob(work, 28, 0.15)):
        rename(work, work.spare)
    return insert(tree, group, work.spare)


@kernel
def _pursue_correction(work: Workspace, tree: Tree) -> int:
    """Multiply a product by (1 + …)**q or exp(…), or turn one of its factors into a sum."""
    stream = work.stream
    factor = _pick(work, tree, _FACTORS)
    if factor and chance(stream, 0.3):
        enclose(tree, factor, end(tree, factor), PRODUCT)
        enclose(tree, factor, end(tree, factor), SUM)
        inner, group = tree[factor + 2], factor
        if chance(stream, 0.7):
            tree[group].value = inner.value
            inner.value = 1.0
            inner.free = False
        elif inner.value < 0:
            tree[group].value = -1.0
            inner.value *= -1
    elif work.grammar.functions[EXP] > 0 and chance(stream, 0.25):
        group = append(tree, _pick_product(work, tree), EXP, 1.0, False)
    else:
        group = append(tree, _pick_product(work, tree), SUM, random_exponent(work, True), False)
        append(tree, group, PRODUCT, 1.0, False)
    return _pursue(work, tree, append(tree, group, PRODUCT, 0.0, True))


@kernel
def _rebuild(work: Workspace, tree: Tree) -> int:
    """Keep some factors of the first term, and build the rest as one group, term by term."""
    stream = work.stream
    tree[0].length = end(tree, 1)
    op = random_function(work) if chance(stream, 0.3) else SUM
    op = op if op != SUM and op != EXP and INVERSE[op] >= 0 else SUM
    share = uniform(stream) * (1.3 if op == SUM else 0.5)
    for i in range(end(tree, 1) - 1, 1, -1):
        node = tree[i]
        if parent(tree, i) == 1:
            sure = node.op == VARIABLE and is_whole(node.value) and not node.free
            if not chance(stream, share if sure else 0.15):
                remove(tree, i)
    tree[1].value = 1.0
    exponent = allowed_exponent(work, _OUTER[below(stream, len(_OUTER))]) if op == SUM else 1.0
    if exponent != 1 and exponent != -1:
        tree[1].value = math.copysign(1.0, values(work.fitter.tape, target_column(work))[0])
    group = append(tree, 1, op, exponent, False)
    if chance(stream, 0.7):
        append(tree, group, PRODUCT, 1.0, True)
    for _ in range(1 + below(stream, int(knob(work, 34, 6)))):
        probe = append(tree, group, PRODUCT, 0.0, True)
        if not pursue_product(work, tree, group, probe):
            remove(tree, probe)
            break
    return group + 1 if tree[group].length > 1 else FAILED


@kernel
def _pursue_power(work: Workspace, tree: Tree) -> int:
    product = _pick_product(work, tree)
    group = append(tree, product, EXP, 1.0, False)
    probe = append(tree, group, PRODUCT, 0.0, True)
    choice, power = pursue_power(work, tree, choose_head(work, tree, probe), probe)
    remove(tree, group)
    if power == 0 or not abs(power) < 10:
        return FAILED
    multiply_by_power(work, tree, product, choice, power)
    tree[product].free = True
    return product


@kernel
def _match_siblings(work: Workspace, tree: Tree, term: int) -> None:
    """Give a new term a size near that of its sum's first term."""
    first = parent(tree, term) + 1
    size = tree[first].value * some_value(work, tree, first) if first != term else 1.0
    share = sign(work.stream) * log_uniform(work.stream, 0.05, 2.0)
    tree[term].value = share * size / some_value(work, tree, term)
    tree[term].free = True


@kernel
def _add_term(work: Workspace, tree: Tree) -> int:
    focus = term = _new_term(work, tree, _pick_sum(work, tree))
    if chance(work.stream, 0.6):
        add_monomial(work, tree, term)
    if chance(work.stream, 0.4):
        focus = add_group(work, tree, term)
    _match_siblings(work, tree, term)
    return focus


@kernel
def _keep_size(work: Workspace, tree: Tree, product: int, before: float) -> None:
    """Rescale a changed product towards the size that its factors had before."""
    scale(tree, product, abs(before / some_value(work, tree, product)), True)


@kernel
def _add_factor(work: Workspace, tree: Tree, donor: Tree) -> int:
    """Multiply a product by a random factor or, given a donor, by one of the donor's."""
    focus = product = _pick_product(work, tree)
    before = some_value(work, tree, product)
    if len(donor) > 0:
        factor = insert(tree, product, donor)
        if chance(work.stream, 0.3):
            tree[factor].value = random_exponent(work, True)
    elif chance(work.stream, 0.15):
        add_variable(work, tree, product, random_exponent(work, False))
    else:
        focus = add_group(work, tree, product)
    _keep_size(work, tree, product, before)
    return focus


@kernel
def drop(work: Workspace, tree: Tree) -> int:
    i = 1 + below(work.stream, tree[0].length - 1)
    above = parent(tree, i)
    if tree[i].op == PRODUCT:
        if count_children(tree, above) == 1 or is_binary(tree[above].op):
            return FAILED
        remove(tree, i)
        return above + 1
    before = some_value(work, tree, above)
    remove(tree, i)
    _keep_size(work, tree, above, before)
    return above


@kernel
def _change(work: Workspace, tree: Tree) -> int:
    i = _pick(work, tree, _FACTORS)
    if i == 0:
        return FAILED
    node, product = tree[i], parent(tree, i)
    before = some_value(work, tree, product)
    if chance(work.stream, 0.4):
        node.value = random_exponent(work, node.op != VARIABLE)
    elif node.op == VARIABLE:
        node.column = random_column(work)
    else:
        op = SUM if chance(work.stream, 0.15) else random_function(work)
        if is_binary(op) and count_children(tree, i) != 2:
            return FAILED
        node.op = op
    _keep_size(work, tree, product, before)
    return product


@kernel
def _wrap(work: Workspace, tree: Tree) -> int:
    """Put a function or a power around a sum, a product's factors or one factor."""
    stream = work.stream
    op = SUM if chance(stream, 0.4) else random_function(work)
    if is_binary(op):
        return FAILED
    factor = _pick(work, tree, _FACTORS)
    if factor and op != SUM and chance(stream, 0.4):
        product = parent(tree, factor)
        before = some_value(work, tree, product)
        whole = chance(stream, 0.4)
        group = product + 1 if whole else factor
        stop = end(tree, product if whole else factor)
        enclose(tree, group, stop, PRODUCT)
        enclose(tree, group, stop + 1, op)
        calibrate(work, tree, group + 1, op)
        _keep_size(work, tree, product, before)
        return group + 1
    product = _enclose_terms(tree, 0 if chance(stream, 0.7) else _pick(work, tree, _SUMS))
    group = product + 1
    if op != SUM:
        tree[group].op = op
        if chance(stream, 0.6):
            operand = _enclose_terms(tree, group)
            calibrate(work, tree, operand, op)
            _keep_size(work, tree, product, some_value(work, tree, operand))
        return group + 1
    # Each term takes the inverse power, so that the sum keeps its value where one term dominates.
    exponent = tree[group].value = random_exponent(work, True)
    term = group + 1
    while term < end(tree, group):
        node, stop = tree[term], end(tree, term)
        node.value = math.copysign(abs(node.value) ** (1 / exponent), node.value)
        node.free = True
        factor = term + 1
        while factor < stop:
            tree[factor].value /= exponent
            factor = end(tree, factor)
        term = stop
    return _pursue(work, tree, append(tree, group, PRODUCT, 0.0, True))


@kernel
def _hoist(work: Workspace, tree: Tree) -> int:
    """Keep one group alone, or its operand."""
    group = _pick(work, tree, _GROUPS)
    if group == 0:
        return FAILED
    move_child(tree, group, work.spare)
    if chance(work.stream, 0.3):
        work.spare[0].op = SUM
    tree[0].length = 1
    insert(tree, append(tree, 0, PRODUCT, 1.0, True), work.spare)
    return 1


@kernel
def _cross(work: Workspace, tree: Tree, mate: Tree) -> int:
    """Take a term, a group or a group's operand from the mate, or from the child itself."""
    stream, donor = work.stream, work.spare
    source = tree if chance(stream, 0.3) else mate
    group = _pick(work, source, _GROUPS)
    if group and chance(stream, 0.6):
        copy_tree(donor, subtree(source, group))
        if chance(stream, knob(work, 28, 0.15)):
            rename(work, donor)
        if chance(stream, 0.35):
            op = SUM if chance(stream, 0.3) else random_function(work)
            donor[0].op = donor[0].op if is_binary(op) else op
        if chance(stream, 0.7):
            return _add_factor(work, tree, donor)
        term = append(tree, _pick_sum(work, tree), PRODUCT, 1.0, True)
        insert(tree, term, donor)
    else:
        copy_tree(donor, subtree(source, _pick(work, source, _PRODUCTS)))
        term = insert(tree, _pick_sum(work, tree), donor)
    if chance(stream, 0.6):
        return _pursue(work, tree, term)
    _match_siblings(work, tree, term)
    return term


@kernel
def _mutate_constant(work: Workspace, tree: Tree) -> int:
    """Gong's constant mutation, with a width relative to the constant, to leave a local minimum."""
    product = _pick(work, tree, _PRODUCTS)
    if parent(tree, product) == 0:
        return FAILED
    scale(tree, product, 1 + log_uniform(work.stream, 0.1, 3.0) * normal(work.stream), True)
    return product


@kernel
def _multiply_out(work: Workspace, tree: Tree) -> int:
    """u·(a + b) becomes u·a + u·b."""
    group = _pick(work, tree, _SUMS)
    if group == 0 or tree[group].op != SUM or abs(tree[group].value - 1) > 0.3:
        return FAILED
    product = parent(tree, group)
    above, terms = parent(tree, product), count_children(tree, group)
    if is_binary(tree[above].op) or terms * tree[product].length > 2 * MAX_NODES:
        return FAILED
    inner = move_child(tree, group, work.trial)
    outer = move_child(tree, product, work.spare)
    term = 1
    while term < inner[0].length:
        product = insert(tree, above, outer)
        scale(tree, product, inner[term].value, inner[term].free)
        factor = term + 1
        while factor < end(inner, term):
            insert(tree, product, subtree(inner, factor))
            factor = end(inner, factor)
        term = end(inner, term)
    return product


@kernel
def _factor_out(work: Workspace, tree: Tree) -> int:
    """u·a + u·b + c becomes u·(a + b) + c."""
    factor = _pick(work, tree, _FACTORS)
    if factor == 0:
        return FAILED
    above = parent(tree, parent(tree, factor))
    if is_binary(tree[above].op):
        return FAILED
    prints, common, gathered = work.prints, work.kept, work.trial
    fingerprint(tree, prints, True)
    copy_tree(common, subtree(tree, factor))
    tree[0].value = 1.0
    gathered[0] = tree[0]
    gathered[0].length = 1
    wanted = prints[factor]
    for i in range(end(tree, above) - 1, above, -1):
        if i >= tree[0].length or prints[i] != wanted or tree[i].op == PRODUCT:
            continue
        term = parent(tree, i)
        if parent(tree, term) == above and tree[i].value * common[0].value > 0:
            tree[i].value -= common[0].value
            tree[i].free = tree[i].free and tree[i].value != 0
            insert(gathered, 0, move_child(tree, term, work.spare))
            for gone in range(term, i):
                prints[gone] = 0
    product = append(tree, above, PRODUCT, 1.0, False)
    insert(tree, product, common)
    insert(tree, product, gathered)
    return product if count_children(gathered, 0) > 1 else FAILED


@kernel
def apply_move(work: Workspace, tree: Tree, mate: Tree, move: int) -> int:
    if move == PURSUE_TERM:
        return _pursue(work, tree, _new_term(work, tree, _pick_sum(work, tree)))
    if move == PURSUE_CORRECTION:
        return _pursue_correction(work, tree)
    if move == PURSUE_POWER:
        return _pursue_power(work, tree)
    if move == ADD_TERM:
        return _add_term(work, tree)
    if move == ADD_FACTOR:
        return _add_factor(work, tree, window(tree, 0, 0))
    if move == DROP:
        return drop(work, tree)
    if move == CHANGE:
        return _change(work, tree)
    if move == WRAP:
        return _wrap(work, tree)
    if move == HOIST:
        return _hoist(work, tree)
    if move == CROSS:
        return _cross(work, tree, mate)
    if move == MUTATE_CONSTANT:
        return _mutate_constant(work, tree)
    if move == FREE_MONOMIAL:
        return _pick(work, tree, _PRODUCTS)
    if move == MULTIPLY_OUT:
        return _multiply_out(work, tree)
    return _factor_out(work, tree) if move == FACTOR_OUT else _rebuild(work, tree)
