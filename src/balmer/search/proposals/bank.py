"""A bank of random parts with their values on the screening rows, for pursuit to choose from."""

from balmer.evolution.chance import below, chance
from balmer.numeric import elementary
from balmer.numeric.compiler import kernel
from balmer.numeric.lanes import rowwise
from balmer.numeric.rows import Row, fill, reshape, row
from balmer.numeric.structs import copy_items, window
from balmer.numeric.trees import Tree, copy_tree
from balmer.search.candidates.form import PRODUCT, set_node
from balmer.search.candidates.heads import product_values
from balmer.search.candidates.workspace import ENTRY_NODES, Workspace
from balmer.search.proposals.parts import add_group, add_variable, allowed_exponent

# The first entries are products of a few variables. Where variables change sign, neither factor
# of x·y shows any gain alone.
MONOMIALS = 96

_log_magnitude = rowwise(lambda a: elementary.log(elementary.abs(a)))


@kernel
def entry_product(work: Workspace, index: int) -> Tree:
    return window(work.entries, index * ENTRY_NODES, ENTRY_NODES)


@kernel
def entry_values(work: Workspace, index: int, logarithm: bool) -> Row:
    return row(work.bank, 2 * index + logarithm)


@kernel
def clear_entry(work: Workspace, index: int) -> None:
    reshape(work.bank, work.sample.data.length)
    set_node(entry_product(work, index), 0, PRODUCT, 1.0, False, 1)
    fill(entry_values(work, index, False), 0.0)
    fill(entry_values(work, index, True), 0.0)


@kernel
def restock(work: Workspace, index: int) -> None:
    """Replace an entry with a random part, unless that comes out too large."""
    draft = work.spare
    set_node(draft, 0, PRODUCT, 1.0, False, 1)
    if index < MONOMIALS:
        for _ in range(2 + below(work.stream, 2)):
            exponent = allowed_exponent(work, -1.0 if chance(work.stream, 0.25) else 1.0)
            add_variable(work, draft, 0, exponent)
    else:
        add_group(work, draft, 0)
    if draft[0].length <= ENTRY_NODES:
        copy_tree(entry_product(work, index), draft)
        copy_items(entry_values(work, index, False), product_values(work, draft, 0))
        _log_magnitude(entry_values(work, index, True), entry_values(work, index, False))
