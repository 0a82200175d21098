"""The table of moves. Each returns the position of the product that it changed, or `FAILED`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from balmer.numeric.compiler import kernel
from balmer.numeric.trees import Tree
from balmer.search.candidates.workspace import Workspace
from balmer.search.proposals.additions import (
    add_factor,
    add_term,
    cross,
    free_monomial,
    pursue_correction,
    pursue_factor,
    pursue_term,
    rebuild,
    wrap,
)
from balmer.search.proposals.edits import (
    change,
    drop,
    factor_out,
    hoist,
    multiply_out,
    mutate_constant,
)
from balmer.search.proposals.sites import FAILED


class Move(NamedTuple):
    apply: Callable[[Workspace, Tree], int]
    weight: float  # before the island has learnt anything
    adds: bool = False  # whether it gives the parent a new part


MOVES = (
    Move(pursue_term, 3.0, adds=True),
    Move(pursue_correction, 3.0, adds=True),
    Move(pursue_factor, 2.5, adds=True),
    Move(add_term, 1.5, adds=True),
    Move(add_factor, 2.5, adds=True),
    Move(rebuild, 1.0),
    Move(cross, 1.2),
    Move(drop, 1.5),
    Move(change, 0.6),
    Move(wrap, 1.0),
    Move(hoist, 0.6),
    Move(mutate_constant, 0.6),
    Move(free_monomial, 0.7),
    Move(multiply_out, 0.4),
    Move(factor_out, 0.3),
)
ADDS = np.array([move.adds for move in MOVES])
CROSS, MUTATE_CONSTANT = map([move.apply for move in MOVES].index, (cross, mutate_constant))


@kernel
def _fail(work: Workspace, tree: Tree, move: int) -> int:
    return FAILED


def _dispatcher(moves: Sequence[Move]) -> Callable[[Workspace, Tree, int], int]:
    """Compiled code cannot index a table of kernels, so they are chained."""
    first, rest = moves[0].apply, _dispatcher(moves[1:]) if moves[1:] else _fail

    @kernel
    def choose(work: Workspace, tree: Tree, move: int) -> int:
        return first(work, tree) if move == 0 else rest(work, tree, move - 1)

    return choose


apply_move = _dispatcher(MOVES)
