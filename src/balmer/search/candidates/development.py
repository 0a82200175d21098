"""From a proposed child to a formula with a description length, if it shows promise on the way."""

import math

from balmer.numeric.compiler import kernel
from balmer.numeric.tape import EXP
from balmer.numeric.trees import Tree, copy_tree
from balmer.search.candidates.algebra import normalise
from balmer.search.candidates.archive import Archive, Front, admit, enter, least_loss, rival_loss
from balmer.search.candidates.form import MAX_NODES, MAX_SIZE, PRODUCT, formula_size, is_whole
from balmer.search.candidates.heads import DIRECT, LOGARITHMIC, fit, legalise
from balmer.search.candidates.prices import LOSS_FLOOR, in_grammar
from balmer.search.candidates.rules import handicap, obeys
from balmer.search.candidates.snapping import tighten
from balmer.search.candidates.workspace import Workspace

# Before tightening, a free exponent this near 0 or ±1 is expected to end there.
_EXPECTED_SNAP = 0.1
# Even an empty cell takes no child with this many times the best loss of its size.
_HOPELESS = 100.0
# A child that takes this share off the best loss of its size is a success for its move.
_PROGRESS = 0.3
# The referee lets a contender fall this far short before tightening, in nats.
_BENEFIT_OF_DOUBT = 20.0


@kernel
def _set_effort(work: Workspace, steps: int, tolerance: float, bar: float) -> None:
    effort = work.fitter.effort
    effort.steps = steps
    effort.tolerance = tolerance
    effort.bar = bar
    effort.reach = math.inf
    effort.floor = LOSS_FLOOR * 1e-5


@kernel
def _bar(work: Workspace, archive: Archive, front: Front, slack: float) -> float:
    """The loss that the child must get under. Merely finding its rival again is not enough."""
    size = formula_size(work.child, slack)
    rival = rival_loss(archive, work.child, size) * (1 - 0.06 / work.sample.rows)
    return max(min(rival, _HOPELESS * least_loss(front, size)), LOSS_FLOOR)


@kernel
def _settle(work: Workspace, tree: Tree, patience: int) -> float:
    """Fit and tighten a tree as it would be printed, and return its description length."""
    legalise(work, tree)
    normalise(work, tree)
    if tree[0].length > MAX_NODES:
        return math.inf
    loss = fit(work, tree, DIRECT)
    if not loss < work.fitter.effort.bar:
        return math.inf
    work.fitter.effort.bar = math.inf
    length = tighten(work, tree, DIRECT, loss, patience)
    fits = formula_size(tree, 0.0) <= work.grammar.max_size and in_grammar(work, tree)
    work.loss *= handicap(work, tree)
    return length if fits and not legalise(work, tree) and obeys(work, tree) else math.inf


@kernel
def develop(work: Workspace, archive: Archive, front: Front, head: int) -> bool:
    """Fit the child and enter it where it wins. Says whether it moved the front."""
    child = work.child
    _set_effort(work, 8, 1e-2, _bar(work, archive, front, _EXPECTED_SNAP))
    loss = fit(work, child, head)
    if not loss < _bar(work, archive, front, _EXPECTED_SNAP):
        return False
    _set_effort(work, 10, 0.3 / work.sample.rows, math.inf)
    unsigned = math.inf
    if head == LOGARITHMIC:
        unsigned = tighten(work, child, head, loss, 1)
        loss = work.loss
        if not loss < _bar(work, archive, front, 0.0):
            return False
        copy_tree(work.kept, child)
    length = _settle(work, child, 1)
    best = least_loss(front, formula_size(child, 0.0))
    enter(front, child, length, work.loss)
    # The right magnitude with the wrong sign is a step towards the law. It enters at double loss.
    unsigned += 0.5 * work.sample.rows * math.log(2.0)
    if unsigned < length and formula_size(work.kept, 0.0) <= work.grammar.max_size:
        admit(archive, work.kept, unsigned, 2 * loss)
    else:
        admit(archive, child, length, work.loss)
    return length < math.inf and work.loss < (1 - _PROGRESS) * best


@kernel
def referee(work: Workspace, own: Front, shared: Front) -> None:
    """Refit an island's new best on the workspace's sample, and enter them in the shared front."""
    child, rows = work.child, work.sample.rows
    lowest = shortest = math.inf
    for size in range(MAX_SIZE + 1):
        candidate = own.by_size[size]
        leads = candidate.loss <= max(lowest, LOSS_FLOOR) or candidate.length < shortest
        lowest, shortest = min(lowest, candidate.loss), min(shortest, candidate.length)
        if leads and candidate.news:
            copy_tree(child, candidate.tree)
            # More rows may overturn what was snapped on few.
            for i in range(1, child[0].length):
                node = child[i]
                doubtful = node.op == PRODUCT or (node.op != EXP and not is_whole(node.value))
                node.free = node.free or doubtful
            bar = least_loss(shared, size) * math.exp(2 * _BENEFIT_OF_DOUBT / rows)
            _set_effort(work, 20, 0.01 / rows, max(bar, 1e4 * LOSS_FLOOR))
            length = _settle(work, child, 8 if candidate.loss < LOSS_FLOOR else 4)
            enter(shared, child, length, work.loss)
        candidate.news = False
