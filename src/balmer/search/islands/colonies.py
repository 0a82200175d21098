"""Islands: populations that differ in their rows, their openness and how long they live.

Between epochs an island is immutable bytes. So an epoch can run anywhere, and be run again.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from balmer.evolution.chance import new_stream
from balmer.evolution.mapping import new_mapping
from balmer.formula.arrays import Floats
from balmer.numeric.rows import padded
from balmer.problem.noise import MIXED
from balmer.problem.rows import Rows
from balmer.search.candidates.archive import Front, entries, new_front
from balmer.search.candidates.form import MAX_SIZE
from balmer.search.candidates.grammar import Grammar
from balmer.search.candidates.habits import HABITS
from balmer.search.islands.epoch import Island
from balmer.search.islands.packing import pack
from balmer.search.proposals.moves import MOVES

FEWEST_ROWS, MOST_ROWS = 64, 4096

SHORTEST_LIFE, _LIFE_RATIO, _KINDS = 3000, 1.7, 8
_ISOLATED = 0.55
# The share of islands that, while nothing speaks of noise, weigh rows as for clean data.
_MIXED_WEIGHTS = 0.75


@dataclass(frozen=True)
class Colony:
    """An island, with what Python keeps about it."""

    island: bytes
    places: Any  # of its screening rows, among the referee's
    weights: Floats
    cost: float  # of one evaluation, against one on the fewest rows
    life: float  # evaluations until it starts afresh
    isolated: bool  # whether it ignores the other islands' finds
    known: Floats  # the lengths that it has seen, by size


@dataclass(frozen=True)
class Epoch:
    colony: Colony
    front: bytes
    columns: Any  # those that new parts are made of
    evaluations: int


def found_colony(
    index: int,
    seed: tuple[int, ...],
    grammar: Grammar,
    rows: Rows,
    weights: Floats,
    most: int,
    hard: Any,
) -> Colony:
    """A new island that screens on up to `most` rows.

    One in four gives a quarter of its screen to the `hard` rows, at full weight. They may be a rare
    region or mere outliers, and the referee's weights decide which.
    """
    rng = np.random.default_rng(seed)
    count = max(FEWEST_ROWS, most >> index % 4)
    places = rows.draw(rng, count)
    focused = index % 4 == 2 and len(hard) > 0
    if focused:
        chosen = rng.permutation(hard)[: count // 4]
        places = np.append(chosen, places[~np.isin(places, chosen)])[:count]
    screen, weights = rows.take(places), weights[places]
    if focused or (most == FEWEST_ROWS and rows.windows is None and rng.random() < _MIXED_WEIGHTS):
        weights = screen.prior * MIXED.inverse_scales(screen.y)
    moves = new_mapping([move.weight for move in MOVES])
    functions = new_mapping(list(grammar.functions))
    return Colony(
        pack(Island(new_stream(*seed), HABITS, moves, functions, new_front())),
        places,
        weights,
        cost=0.5 + 0.5 * padded(max(len(screen.X), len(screen.y))) / FEWEST_ROWS,
        life=SHORTEST_LIFE * _LIFE_RATIO ** (index % _KINDS),
        isolated=bool(rng.random() < _ISOLATED),
        known=np.full(MAX_SIZE + 1, math.inf),
    )


def plan_epoch(colony: Colony, front: Front, listens: bool, columns: Any, work: float) -> Epoch:
    """If it `listens`, the island will take in those of the front's formulas that are new to it."""
    front, known = Front.from_buffer_copy(front), colony.known.copy()
    for candidate in entries(front) if listens else ():
        candidate.news = bool(candidate.length < known[candidate.size])
        known[candidate.size] = candidate.length
    return Epoch(
        replace(colony, known=known), pack(front), columns, max(int(work / colony.cost), 1)
    )
