"""One epoch of one island: the compiled inner loop.

An epoch is a pure function of the island, the shared front and a count of evaluations.
"""

import ctypes
from typing import Annotated

from balmer.evolution.chance import Stream, below, chance, log_uniform
from balmer.evolution.mapping import Mapping, learn, record, spin
from balmer.numeric.compiler import entry, kernel
from balmer.numeric.fitter import is_windowed
from balmer.numeric.structs import Array, Struct, struct
from balmer.numeric.trees import Tree, copy_tree
from balmer.search.candidates.archive import Archive, Front, select
from balmer.search.candidates.development import develop, referee
from balmer.search.candidates.form import MAX_SIZE, PRODUCT, SUM, append, fingerprint, set_node
from balmer.search.candidates.grammar import Grammar
from balmer.search.candidates.habits import Habits
from balmer.search.candidates.heads import DIRECT, LOGARITHMIC
from balmer.search.candidates.sample import Sample
from balmer.search.candidates.workspace import BANK_ENTRIES, Workspace, use_sample
from balmer.search.proposals.bank import clear_entry, restock
from balmer.search.proposals.children import UNFIT, make_child
from balmer.search.proposals.moves import CROSS, MUTATE_CONSTANT
from balmer.search.proposals.parts import speculate

_SHAPES = 1 << 15
_MAX_PROPOSALS = 20
_MEMORY = 0.9


@struct
class Island(Struct):
    stream: Stream
    habits: Habits
    moves: Mapping
    functions: Mapping
    front: Front
    archive: Archive
    seen: Annotated[Array[Annotated[int, ctypes.c_int8]], _SHAPES]  # fits, by hash of the shape


@kernel
def _parent(work: Workspace, island: Island) -> Tree:
    cap = log_uniform(work.stream, work.habits.least_cap, max(0.75 * work.grammar.max_size, 20))
    return select(island.archive, work.stream, cap)


@kernel
def _is_worth_a_fit(work: Workspace, island: Island, head: int) -> bool:
    fingerprint(work.child, work.prints, False)
    shape = (work.prints[0] + head) % _SHAPES
    if not chance(work.stream, 1 / (1 + work.habits.boredom * island.seen[shape])):
        return False
    island.seen[shape] = min(island.seen[shape] + 1, 100)
    return True


@kernel
def _breed(work: Workspace, island: Island) -> None:
    """Fit one child. Where the grammar leaves no new one, that is a parent again."""
    restock(work, below(work.stream, BANK_ENTRIES))
    for _ in range(_MAX_PROPOSALS):
        work.function = -1
        move = spin(island.moves, work.stream)
        first = _parent(work, island)
        mate = _parent(work, island) if move == CROSS or chance(work.stream, 0.3) else first
        head = make_child(work, first, mate, move)
        fitted = head != UNFIT and (move == MUTATE_CONSTANT or _is_worth_a_fit(work, island, head))
        succeeded = fitted and develop(work, island.archive, island.front, head)
        record(island.moves, move, succeeded)
        if work.function >= 0:
            record(work.functions, work.function, succeeded)
        if fitted:
            return
    copy_tree(work.child, _parent(work, island))
    develop(work, island.archive, island.front, DIRECT)


@kernel
def _populate(work: Workspace, island: Island, shared: Front) -> None:
    """Start from a constant and a power law, and refit the shared news on the island's own rows."""
    child = work.child
    if island.archive.count == 0:
        for head in (DIRECT, LOGARITHMIC):
            set_node(child, 0, SUM, 1.0, False, 1)
            append(child, 0, PRODUCT, 1.0, True)
            if head == LOGARITHMIC:
                copy_tree(work.lender, child)
                speculate(work, child, 1)
            usable = DIRECT if is_windowed(work.fitter) else head
            develop(work, island.archive, island.front, usable)
    for size in range(MAX_SIZE + 1):
        if shared.by_size[size].news:
            shared.by_size[size].news = False
            copy_tree(child, shared.by_size[size].tree)
            develop(work, island.archive, island.front, DIRECT)


@kernel
def _evolve(work: Workspace, island: Island, evaluations: int) -> None:
    for index in range(BANK_ENTRIES):
        if index % 8 == 0:
            copy_tree(work.lender, _parent(work, island))
        clear_entry(work, index)
        restock(work, index)
    for _ in range(evaluations):
        _breed(work, island)
    if work.habits.learning:
        learn(island.moves, _MEMORY)
        learn(work.functions, _MEMORY)


@entry
def run_epoch(
    work: Workspace,
    island: Island,
    grammar: Grammar,
    screen: Sample,
    whole: Sample,
    shared: Front,
    evaluations: int,
) -> None:
    """Take in the news of `shared`, fit that many children, and mark the island's news there."""
    work.grammar = grammar
    work.fitter.tape.routines = grammar.routines
    work.habits = island.habits
    work.stream = island.stream
    work.functions = island.functions
    use_sample(work, screen)
    if evaluations > 0:
        _populate(work, island, shared)
    if island.archive.count > 0:
        _evolve(work, island, evaluations)
    use_sample(work, whole)
    referee(work, island.front, shared)
    island.stream = work.stream
    island.functions = work.functions
