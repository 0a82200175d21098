"""Islands: populations that differ in their rows, their openness and how long they live."""

import math
from dataclasses import dataclass, field

import numpy as np

from balmer.evolution.chance import new_stream
from balmer.evolution.mapping import new_mapping
from balmer.formula.arrays import Floats
from balmer.search.archive import Front, entries, new_front
from balmer.search.epoch import Island
from balmer.search.habits import HABITS, MOVES
from balmer.search.noise import MIXED
from balmer.search.problem import Grammar, Sample, new_sample
from balmer.search.rows import Rows

ISLANDS = 8
FEWEST_ROWS, MOST_ROWS = 64, 4096

SHORTEST_LIFE, _LIFE_RATIO = 3000, 1.7
_ISOLATED = 0.55
# The share of islands that, while nothing speaks of noise, weigh rows as for clean data.
_MIXED_WEIGHTS = 0.75


@dataclass
class Colony:
    """An island, with what Python keeps about it."""

    island: Island
    screen: Sample
    life: float  # evaluations until it starts afresh
    isolated: bool  # whether it ignores the other islands' finds
    known: dict[int, float] = field(default_factory=dict)  # lengths it has seen, by size

    @property
    def cost(self) -> float:
        """Of one evaluation, against one on the fewest rows."""
        return 0.5 + 0.5 * self.screen.data.length / FEWEST_ROWS

    def mark_news(self, front: Front) -> None:
        """Flag the front's formulas that this island has yet to take in."""
        for candidate in entries(front):
            candidate.news = candidate.length < self.known.get(candidate.size, math.inf)
            self.known[candidate.size] = candidate.length


def found_colony(
    index: int, seed: tuple[int, int], grammar: Grammar, rows: Rows, weights: Floats, most: int
) -> Colony:
    """A new island that screens on up to `most` rows. Those of low `index` are short-lived."""
    rng = np.random.default_rng(seed)
    chosen = rows.draw(rng, max(FEWEST_ROWS, most >> index % 4))
    rows, weights = rows.take(chosen), weights[chosen]
    if most == FEWEST_ROWS and rows.windows is None and rng.random() < _MIXED_WEIGHTS:
        weights = rows.prior * MIXED.inverse_scales(rows.y)
    moves, functions = new_mapping(list(MOVES.values())), new_mapping(list(grammar.functions))
    return Colony(
        Island(new_stream(*seed), HABITS, moves, functions, new_front()),
        new_sample(rows, weights),
        life=SHORTEST_LIFE * _LIFE_RATIO**index,
        isolated=rng.random() < _ISOLATED,
    )
