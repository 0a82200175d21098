"""Islands: populations that differ in their rows, their taste for size and how long they live."""

import math
from dataclasses import dataclass, field

import numpy as np

from balmer.evolution.chance import new_stream
from balmer.evolution.mapping import new_mapping
from balmer.formula.arrays import Floats
from balmer.search.archive import Front, entries, new_front
from balmer.search.epoch import Island
from balmer.search.noise import MIXED, Rows
from balmer.search.problem import Grammar, Sample, new_sample
from balmer.search.proposals.moves import MOVES

ISLANDS = 8
FEWEST_ROWS, MOST_ROWS = 64, 4096
K = {}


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
    count = min(max(FEWEST_ROWS, most >> index % int(K.get("shifts", 4))), len(rows.y))
    chosen = rng.choice(len(rows.y), count, replace=False)
    rows, weights = rows.take(chosen), weights[chosen]
    if most == FEWEST_ROWS and rng.random() < K.get("mixed", 0.75):
        weights = rows.prior * MIXED.inverse_scales(rows.y)
    island = Island(
        new_stream(*seed),
        new_mapping([w * K.get(name, 1) for name, w in MOVES.items()]),
        new_mapping(list(grammar.functions)),
        parsimony=K.get("parsimony", 0.2) * 2 ** rng.uniform(-1, 1) * min(1, FEWEST_ROWS / count) * (1 if most == FEWEST_ROWS else K.get("noisy parsimony", 1)),
        max_bulk=int(rng.uniform(14, 36)) if rng.random() < K.get("small", 0.4) else grammar.max_size,
        front=new_front(),
    )
    life = K.get("life", 3000) * K.get("growth", 1.7) ** index
    isolated = rng.random() < (K.get("isolated", 0.7) if most == FEWEST_ROWS else K.get("noisy isolated", 0.4))
    return Colony(island, new_sample(rows.X, rows.y, weights), life, isolated)
