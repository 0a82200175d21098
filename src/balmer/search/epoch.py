"""One epoch of one island: the compiled inner loop.

An epoch is a pure function of the island, the shared front and a count of evaluations.
"""

import ctypes
import math
from typing import Annotated

from balmer.evolution.chance import Stream, below, chance, log_uniform
from balmer.evolution.mapping import Mapping, learn, record, spin
from balmer.numeric.compiler import entry, kernel
from balmer.numeric.structs import Array, Struct, struct, window
from balmer.numeric.tape import EXP
from balmer.numeric.trees import VARIABLE, Tree, copy_tree, end, insert, parent, subtree
from balmer.search.algebra import normalise
from balmer.search.archive import CELLS, Archive, Front, cell_of, least_loss, store
from balmer.search.form import (
    MAX_NODES,
    MAX_SIZE,
    PRODUCT,
    SUM,
    append,
    fingerprint,
    formula_size,
    is_group,
    is_whole,
    bulk,
    set_node,
)
from balmer.search.heads import DIRECT, LOGARITHMIC, fit, legalise
from balmer.search.prices import LOSS_FLOOR, in_grammar
from balmer.search.problem import Grammar, Sample
from balmer.search.proposals.moves import (
    ADD_FACTOR,
    CROSS,
    FAILED,
    FREE_MONOMIAL,
    MUTATE_CONSTANT,
    apply_move,
    choose_head,
    drop,
)
from balmer.search.proposals.parts import rename, speculate
from balmer.search.proposals.pursuit import clear_entry, deposit, deposit_random
from balmer.search.snapping import tighten
from balmer.search.workspace import BANK_ENTRIES, Workspace, knob

_SHAPES = 1 << 15
# What a rival may yet save by snapping, in nats.
_SLACK = 3.0


@struct
class Island(Struct):
    stream: Stream
    moves: Mapping
    functions: Mapping
    parsimony: float  # what a node costs a parent, in log loss
    max_bulk: int
    archive: Archive
    front: Front
    seen: Annotated[Array[Annotated[int, ctypes.c_int8]], _SHAPES]
    stats: Annotated[Array[int], 8]


@kernel
def _set_effort(work: Workspace, steps: int, tolerance: float, bar: float) -> None:
    effort = work.fitter.effort
    effort.steps = steps
    effort.tolerance = tolerance
    effort.bar = bar
    effort.floor = LOSS_FLOOR * 1e-5


@kernel
def _loosen(work: Workspace, tree: Tree) -> None:
    """Free some of the numbers that were snapped for the parent."""
    level = below(work.stream, 4)
    for i in range(1, tree[0].length):
        node = tree[i]
        if node.op == PRODUCT:
            above = parent(tree, i)
            # The first ±1 of a plain sum sets its scale.
            gauge = above > 0 and tree[above].op == SUM and abs(node.value) == 1
            node.free = node.free or above == 0 or (level > 0 and not gauge) or level > 1
            node.free = node.free or abs(node.value) != 1
        elif node.op != EXP:
            doubt = 0.0 if is_whole(node.value) else 0.5 if abs(node.value) == 0.5 else 1.0
            node.free = node.free or chance(work.stream, max(doubt, 0.5 * (level == 3)))


@kernel
def _select(work: Workspace, island: Island) -> Tree:
    """The winner of a tournament among the members under a size drawn at random.

    On clean data long imitations gain digits with every node, and would win any open tournament.
    """
    archive = island.archive
    cap = log_uniform(work.stream, knob(work, 24, 8), island.max_bulk * knob(work, 25, 1.3))
    winner, least, rounds = 0, math.inf, int(knob(work, 4, 4))
    for _ in range(60):
        rival = below(work.stream, archive.count)
        if archive.sizes[rival] <= cap:
            if archive.scores[rival] < least:
                winner, least = rival, archive.scores[rival]
            rounds -= 1
            if rounds == 0:
                break
    return archive.members[winner].tree


@kernel
def _propose(work: Workspace, island: Island, move: int) -> int:
    """Make a child in the workspace and return its head, or -1 if it is not worth a fit."""
    stream, child = work.stream, work.child
    copy_tree(child, _select(work, island))
    mate = _select(work, island)
    copy_tree(work.lender, child if chance(stream, 0.7) else mate)
    if (move <= ADD_FACTOR or move == CROSS) and chance(stream, knob(work, 5, 0.45)):
        drop(work, child)
        normalise(work, child)
    focus = apply_move(work, child, mate, move)
    if focus == FAILED or child[0].length > 2 * MAX_NODES:
        return -1
    if move == FREE_MONOMIAL or (move <= ADD_FACTOR and chance(stream, knob(work, 6, 0.3))):
        speculate(work, child, focus)
    _loosen(work, child)
    normalise(work, child)
    head = choose_head(work, child, 0)
    if head == LOGARITHMIC:
        _free_powers(work, child)
    if child[0].length > MAX_NODES or formula_size(child, 0.5) > work.grammar.max_size + 4:
        return -1
    if bulk(child) > island.max_bulk + 6:
        return -1
    fingerprint(child, work.prints, False)
    shape = (work.prints[0] + head) % _SHAPES
    if move != MUTATE_CONSTANT and not chance(
        stream, 1 / (1 + knob(work, 7, 0.25) * island.seen[shape])
    ):
        return -1
    island.seen[shape] = min(island.seen[shape] + 1, 100)
    return head


@kernel
def _free_powers(work: Workspace, tree: Tree) -> None:
    """Under the logarithmic head every outer exponent is solved at no cost in steps."""
    if chance(work.stream, knob(work, 8, 0.8)):
        speculate(work, tree, 1)
    inner = 1 + below(work.stream, tree[0].length - 1)
    for i in range(inner, tree[0].length):
        if tree[i].op == SUM and parent(tree, i) > 1 and chance(work.stream, knob(work, 32, 0.7)):
            copy_tree(work.spare, subtree(tree, i))
            work.spare[0].value = 0.0
            work.spare[0].free = True
            insert(tree, 1, work.spare)
            break
    factor = 2
    while factor < end(tree, 1):
        node = tree[factor]
        if node.op != EXP and (node.op == VARIABLE or chance(work.stream, knob(work, 9, 0.7))):
            node.free = True
        factor = end(tree, factor)


@kernel
def _bar(work: Workspace, island: Island, tree: Tree, slack: float) -> float:
    """The loss that a tree like this one must get under to have a hope of a place."""
    size = formula_size(tree, slack)
    bar = least_loss(island.front, size) * knob(work, 10, 100.0)
    place = island.archive.member_of[cell_of(tree, size, int(knob(work, 11, CELLS)))]
    if place > 0:
        member = island.archive.members[place - 1]
        rival = member.loss * math.exp(island.parsimony * (member.size - size))
        bar = min(bar, rival * math.exp(2 * knob(work, 12, -0.03) / work.sample.rows))
    return max(bar, LOSS_FLOOR)


@kernel
def _settle(work: Workspace, tree: Tree, patience: int) -> float:
    """Fit and tighten the formula as it would be printed, on the target itself."""
    legalise(work, tree)
    normalise(work, tree)
    if tree[0].length > MAX_NODES:
        return math.inf
    loss = fit(work, tree, DIRECT)
    if not loss < work.fitter.effort.bar:
        return math.inf
    work.fitter.effort.bar = math.inf
    length = tighten(work, tree, DIRECT, loss, patience)
    return length if not legalise(work, tree) and in_grammar(work, tree) else math.inf


@kernel
def _develop(work: Workspace, island: Island, head: int) -> bool:
    """Fit the child, tighten it if it shows promise, and say whether it won a place."""
    child = work.child
    _set_effort(work, int(knob(work, 13, 10)), knob(work, 14, 3e-3), _bar(work, island, child, 0.1))
    loss = fit(work, child, head)
    if not loss < _bar(work, island, child, 0.1):
        return False
    island.stats[0] += 1
    _set_effort(work, int(knob(work, 15, 12)), 0.1 / work.sample.rows, math.inf)
    unsigned, unsigned_loss = math.inf, loss
    if head == LOGARITHMIC:
        unsigned = tighten(work, child, head, loss, 1)
        unsigned_loss = work.loss
        if not unsigned_loss < _bar(work, island, child, 0.0):
            return False
        copy_tree(work.kept, child)
    island.stats[1] += 1
    length = _settle(work, child, int(knob(work, 16, 1)))
    size = formula_size(child, 0.0)
    if size <= work.grammar.max_size and length < island.front.by_size[size].length - 0.01:
        if work.loss < 0.7 * least_loss(island.front, size) and bulk(child) < 30:
            island.stats[5] = 1
        store(island.front.by_size[size], child, length, work.loss, size)
    # A candidate with the right magnitude and the wrong sign is a step towards the law.
    unsigned += 0.5 * work.sample.rows * math.log(2.0)
    if unsigned < length:
        return _admit(work, island, work.kept, unsigned, 2 * unsigned_loss)
    return _admit(work, island, child, length, work.loss)


@kernel
def _admit(work: Workspace, island: Island, tree: Tree, length: float, loss: float) -> bool:
    archive, size = island.archive, formula_size(tree, 0.0)
    if size > work.grammar.max_size or length == math.inf:
        return False
    if bulk(tree) > island.max_bulk:
        return False
    weight = bulk(tree)
    score = 2 * length / work.sample.rows + island.parsimony * weight
    cell = cell_of(tree, size, int(knob(work, 11, CELLS)))
    if archive.member_of[cell] == 0:
        archive.count += 1
        archive.member_of[cell] = archive.count
    elif not score < archive.scores[archive.member_of[cell] - 1] - 0.02 / work.sample.rows:
        return False
    place = archive.member_of[cell] - 1
    archive.scores[place] = score
    archive.sizes[place] = weight
    store(archive.members[place], tree, length, loss, size)
    island.stats[2] += 1
    return True


@kernel
def _restock(work: Workspace) -> None:
    """Replace a bank entry with a random part, or with a group that has served a parent."""
    index = below(work.stream, BANK_ENTRIES)
    if chance(work.stream, knob(work, 17, 0.25)):
        tree = work.lender
        i = 1 + below(work.stream, tree[0].length - 1)
        for group in range(i, tree[0].length):
            if is_group(tree[group].op):
                copy_tree(window(work.spare, 1, MAX_NODES), subtree(tree, group))
                set_node(work.spare, 0, PRODUCT, 1.0, False, tree[group].length + 1)
                if chance(work.stream, 2 * knob(work, 28, 0.15)):
                    rename(work, work.spare)
                deposit(work, index, work.spare)
                return
    deposit_random(work, index)


@kernel
def _immigrate(work: Workspace, island: Island, shared: Front) -> None:
    """Refit on the island's own rows whatever is news, starting from a constant and a power law."""
    child = work.child
    set_node(child, 0, SUM, 1.0, False, 1)
    append(child, 0, PRODUCT, 1.0, True)
    if island.archive.count == 0:
        _develop(work, island, DIRECT)
        set_node(child, 0, SUM, 1.0, False, 1)
        speculate(work, child, append(child, 0, PRODUCT, 1.0, True))
        _develop(work, island, LOGARITHMIC)
    for size in range(MAX_SIZE + 1):
        if shared.by_size[size].news:
            shared.by_size[size].news = False
            copy_tree(child, shared.by_size[size].tree)
            _develop(work, island, DIRECT)


@kernel
def _referee(work: Workspace, island: Island, shared: Front) -> None:
    """Refit the island's new best on the whole sample, and enter them in the shared front."""
    child, best, shortest = work.child, math.inf, math.inf
    for size in range(MAX_SIZE + 1):
        candidate = island.front.by_size[size]
        contends = candidate.loss <= max(best, LOSS_FLOOR) or candidate.length < shortest
        contends = contends and candidate.news
        best, shortest = min(best, candidate.loss), min(shortest, candidate.length)
        candidate.news = False
        if not contends:
            continue
        copy_tree(child, candidate.tree)
        for i in range(1, child[0].length):
            if child[i].op == PRODUCT:
                child[i].free = True
        bar = least_loss(shared, size) * math.exp(40 / work.sample.rows)
        _set_effort(work, 20, 0.01 / work.sample.rows, max(bar, 1e4 * LOSS_FLOOR))
        length = _settle(work, child, 4)
        settled = formula_size(child, 0.0)
        if settled <= work.grammar.max_size and length < shared.by_size[settled].length - 0.01:
            store(shared.by_size[settled], child, length, work.loss, settled)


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
    work.sample = screen
    work.stream = island.stream
    work.functions = island.functions
    work.probe = 0
    if evaluations > 0:
        _immigrate(work, island, shared)
    if island.archive.count > 0:
        for index in range(BANK_ENTRIES):
            if index % 8 == 0:
                copy_tree(work.lender, _select(work, island))
            clear_entry(work, index)
            deposit_random(work, index)
        fitted = 0
        for _ in range(8 * evaluations):
            _restock(work)
            work.function = -1
            move = spin(island.moves, work.stream)
            head = _propose(work, island, move)
            island.stats[5] = 0
            won = head >= 0 and _develop(work, island, head)
            won = island.stats[5] > 0
            record(island.moves, move, won)
            if work.function >= 0:
                record(work.functions, work.function, won)
            island.stats[3] += 1
            fitted += head >= 0
            if fitted == evaluations:
                break
        island.stats[4] += fitted
    if knob(work, 19, -1) > 0:
        learn(island.moves, 0.9)
    if knob(work, 35, -1) > 0:
        learn(work.functions, 0.8)
    island.stream = work.stream
    island.functions = work.functions
    work.sample = whole
    _referee(work, island, shared)
