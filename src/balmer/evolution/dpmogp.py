"""Cao's DPMOGP: learn how often to draw each operator, before the run or during it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from balmer.evolution.chance import Stream
from balmer.evolution.growth import MAX_GROWN_DEPTH, Primitives, grow
from balmer.evolution.scoring import Scorer, mean_squared_error
from balmer.evolution.sources import SOURCES, RandomSource
from balmer.formula.arrays import Floats
from balmer.formula.operators import Operator
from balmer.numeric.compiler import entry
from balmer.numeric.structs import Array, Struct, copy_items, struct, view, window
from balmer.numeric.trees import Node
from balmer.options import check_choice, check_count

GA_POPULATION = 10
_GA_MUTATION_RATE = 0.1
_MAPPINGS_PER_CALL = 256

# From mappings, along the last axis, to their scores.
Probe = Callable[[Floats], Floats]


@dataclass(frozen=True)
class DPMOGP:
    """How the operators' probabilities are learned.

    Parameters
    ----------
    prelearning : {"rs", "ga", None}
        Before the run, find good mappings by random search or by a genetic algorithm.
    online : bool
        During the run, favour the operators and moves whose children beat their parents.
    source : {"logistic", "sine", "tent", "control", "uniform"}
        Where pre-learning draws its weights.
    mappings, trees, keep : int
        Score this many mappings (the paper's AN), each on this many random trees (AT), and keep
        this many (AP). The GA runs `keep` times with a population of 10.
    depth : int, optional
        Of the random trees. By default, the least at which a tree is large enough to be expected
        to hold every operator.
    """

    prelearning: str | None = "rs"
    online: bool = False
    source: str = "logistic"
    mappings: int = 1000
    trees: int = 1
    keep: int = 20
    depth: int | None = None

    def __post_init__(self) -> None:
        check_choice("prelearning", self.prelearning, ("rs", "ga", None))
        check_choice("source", self.source, SOURCES)
        check_count("mappings", self.mappings, 1)
        check_count("trees", self.trees, 1)
        check_count("keep", self.keep, 1, self.mappings)
        if self.depth is not None:
            check_count("depth", self.depth, 1, MAX_GROWN_DEPTH)
        if self.prelearning == "ga" and self.mappings % (GA_POPULATION * self.keep):
            raise ValueError(
                f"The GA scores {GA_POPULATION} × keep = {GA_POPULATION * self.keep} mappings a "
                f"generation, so mappings must be a multiple of that, not {self.mappings}."
            )


def probe_depth(operators: Sequence[Operator]) -> int:
    """A smaller tree cannot show what a mapping does, and a larger one only costs more.

    Seeing all of k operators takes k (1 + 1/2 + … + 1/k) draws on average.
    """
    needed = sum(len(operators) / seen for seen in range(1, len(operators) + 1))
    arity = np.mean([operator.arity for operator in operators])
    draws = np.cumsum(arity ** np.arange(MAX_GROWN_DEPTH))
    return min(1 + int(np.searchsorted(draws, needed)), MAX_GROWN_DEPTH)


@struct
class _Batch(Struct):
    trees: int
    depth: int
    tree: Array[Node]
    weights: Array[float]  # one mapping after another
    scores: Array[float]


@entry
def _score_batch(batch: _Batch, primitives: Primitives, scorer: Scorer, stream: Stream) -> None:
    count = primitives.mapping.count
    for i in range(len(batch.scores)):
        copy_items(primitives.mapping.weights, window(batch.weights, i * count, count))
        batch.scores[i] = 0.0
        for _ in range(batch.trees):
            grow(primitives, stream, batch.tree, batch.depth)
            batch.scores[i] += mean_squared_error(scorer, batch.tree) / batch.trees


def new_probe(
    primitives: Primitives, scorer: Scorer, stream: Stream, trees: int, depth: int
) -> Probe:
    """Scores a mapping by the mean squared error of random trees grown with it."""
    batch = _Batch(trees, depth, view(np.empty(2 ** (depth + 1), np.dtype(Node))))
    primitives = Primitives.from_buffer_copy(primitives)

    def probe(mappings: Floats) -> Floats:
        rows = np.array(mappings, dtype=float).reshape(-1, primitives.mapping.count)
        scores = np.empty(len(rows))
        for start in range(0, len(rows), _MAPPINGS_PER_CALL):
            part = slice(start, start + _MAPPINGS_PER_CALL)
            batch.weights, batch.scores = view(rows[part]), view(scores[part])
            _score_batch(batch, primitives, scorer, stream)
        return scores.reshape(mappings.shape[:-1])

    return probe


def prelearn(settings: DPMOGP, probe: Probe, operators: int, rng: np.random.Generator) -> Floats:
    """The operators' probabilities: as if each node spun one of the kept mappings' roulettes."""
    source = RandomSource(settings.source, rng)
    if settings.prelearning == "ga":
        kept = _genetic_search(settings, probe, source, operators, rng)
    else:
        mappings = source.mappings(settings.mappings, operators)
        kept = mappings[np.argsort(probe(mappings), kind="stable")[: settings.keep]]
    return (kept / kept.sum(axis=1, keepdims=True)).mean(axis=0)


def _genetic_search(
    settings: DPMOGP, probe: Probe, source: RandomSource, operators: int, rng: np.random.Generator
) -> Floats:
    """The best mapping that each run scored. The runs go side by side, along the first axis."""
    shape, runs = (settings.keep, GA_POPULATION), np.arange(settings.keep)
    weights = source.draw(math.prod(shape) * operators).reshape(*shape, operators)
    best, least = weights[:, 0].copy(), np.full(settings.keep, np.inf)
    for _ in range(settings.mappings // math.prod(shape)):
        scores = probe(weights)
        better = scores.min(axis=1) < least
        best[better] = weights[runs, scores.argmin(axis=1)][better]
        least = np.minimum(least, scores.min(axis=1))

        one, other = rng.integers(GA_POPULATION, size=(2, 2, *shape))
        winners = np.where(scores[runs[:, None], one] <= scores[runs[:, None], other], one, other)
        cuts = rng.integers(1, max(operators, 2), size=(*shape, 1))
        weights = np.where(np.arange(operators) < cuts, *weights[runs[:, None], winners])
        mutated = rng.random(weights.shape) < _GA_MUTATION_RATE
        weights[mutated] = source.draw(int(mutated.sum()))
        weights[:, 0] = best
    return best
