"""Forecasts for a real population, and the outcomes to hold them against."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from balmer.formula.arrays import Floats
from balmer.options import check_count
from balmer.theory.selection import ranked_shares


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A population in generations 0, 1, 2, …, with one entry or row for each."""

    mean: Floats
    """The mean fitness of the individuals whose fitness is finite."""
    quartiles: Floats
    """The lower quartile, median and upper quartile of fitness."""
    shares: dict[Hashable, Floats]
    """The share of each class. Empty if the individuals have no labels."""

    @property
    def median(self) -> Floats:
        return self.quartiles[:, 1]


def forecast(
    fitness: ArrayLike, size: int, generations: int, labels: ArrayLike | None = None
) -> Trajectory:
    """What tournaments of `size` alone would make of these individuals.

    The forecast is for an infinite population with the same proportions. A real run departs
    from it through drift, and through whatever its variation adds. A fitness that is not
    finite ranks last.
    """
    check_count("generations", generations, 0)
    start = _Ranking.of(fitness, labels)
    _, rank, counts = np.unique(start.fitness, return_inverse=True, return_counts=True)
    return _trajectory(
        start.summary((ranked_shares(counts / rank.size, size, t) / counts)[rank])
        for t in range(generations + 1)
    )


def observe(fitness: Sequence[ArrayLike], labels: Sequence[ArrayLike] | None = None) -> Trajectory:
    """Summarise a real run, from one array of fitness, and optionally of labels, a generation."""
    if len(fitness) == 0:
        raise ValueError("fitness must hold at least one generation")
    if labels is not None and len(labels) != len(fitness):
        raise ValueError(f"fitness has {len(fitness)} generations but labels has {len(labels)}")
    rankings = (
        _Ranking.of(values, None if labels is None else labels[t])
        for t, values in enumerate(fitness)
    )
    return _trajectory(ranking.summary(np.ones(ranking.fitness.size)) for ranking in rankings)


def simulate_tournaments(
    fitness: ArrayLike,
    size: int,
    generations: int,
    labels: ArrayLike | None = None,
    random_state: int | np.random.Generator | None = None,
) -> Trajectory:
    """Hold real tournaments among these individuals: the forecast, plus drift."""
    check_count("the tournament size", size, 1)
    check_count("generations", generations, 0)
    rng = np.random.default_rng(random_state)
    start = _Ranking.of(fitness, labels)
    count = start.fitness.size
    alive, slots = np.arange(count), np.arange(count)
    summaries = [start.summary(np.ones(count))]
    for _ in range(generations):
        entrants = rng.choice(alive, (count, size))
        alive = entrants[slots, start.fitness[entrants].argmin(axis=1)]
        summaries.append(start.summary(np.bincount(alive, minlength=count)))
    return _trajectory(summaries)


class _Summary(NamedTuple):
    mean: float
    quartiles: Floats
    shares: dict[Hashable, float]


class _Ranking(NamedTuple):
    """Individuals sorted best first. `classes` indexes `names`; both are empty without labels."""

    fitness: Floats
    classes: NDArray[np.intp]
    names: list[Hashable]

    @classmethod
    def of(cls, fitness: ArrayLike, labels: ArrayLike | None) -> "_Ranking":
        values = np.asarray(fitness, dtype=float)
        if values.ndim != 1 or not np.isfinite(values).any():
            raise ValueError(
                "fitness must be 1-D, one value an individual, and some must be finite"
            )
        values = np.where(np.isfinite(values), values, np.inf)
        order = np.argsort(values)
        if labels is None:
            return cls(values[order], np.empty(0, np.intp), [])
        if np.shape(labels) != values.shape:
            raise ValueError(f"labels must hold one label for each of {values.size} individuals")
        names, classes = np.unique(labels, return_inverse=True)
        return cls(values[order], classes[order], names.tolist())

    def summary(self, weights: NDArray) -> _Summary:
        finite = np.isfinite(self.fitness)
        total = weights[finite].sum()
        mean = weights[finite] / total @ self.fitness[finite] if total > 0 else np.nan
        weights = weights / weights.sum()
        # The margin keeps rounding from deciding a quartile that falls between two individuals.
        at = np.searchsorted(np.cumsum(weights), np.array([0.25, 0.5, 0.75]) - 1e-9)
        shares = np.bincount(self.classes, weights).tolist() if self.names else []
        return _Summary(mean, self.fitness[at], dict(zip(self.names, shares, strict=True)))


def _trajectory(summaries: Iterable[_Summary]) -> Trajectory:
    means, quartiles, shares = zip(*summaries, strict=True)
    names = dict.fromkeys(name for generation in shares for name in generation)
    by_class = {name: np.array([each.get(name, 0.0) for each in shares]) for name in names}
    return Trajectory(np.array(means), np.array(quartiles), by_class)
