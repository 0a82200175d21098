"""The tournament map and its closed forms.

The best of n draws is worse than f only if all n are, so a tournament raises the survival
function to the power n, and t rounds raise it to the power n**t. Everything here is that rule.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from balmer.formula.arrays import Floats
from balmer.options import check_count
from balmer.theory.checks import as_distribution, as_probabilities
from balmer.theory.density import Density
from balmer.theory.fitness import Mixture

Population = TypeVar("Population", Density, Mixture)
Fitness = Callable[[Floats], ArrayLike]


def tournament(
    population: Population, size: int, rounds: int = 1, fitness: Fitness | None = None
) -> Population:
    """The population after some rounds of tournaments among `size` individuals.

    The population is a density of fitness, unless `fitness` is given: then it is the density
    of a constant c, scored by `fitness(c)`. Equally fit individuals keep their proportions.
    """
    check_count("rounds", rounds, 0)
    total = population.total if isinstance(population, Mixture) else population
    scores = total.centres if fitness is None else score(fitness, total.centres)
    rank = np.unique(scores, return_inverse=True)[1]
    before = np.bincount(rank, total.mass)
    after = ranked_shares(before, size, rounds)
    proportions = population.mass / np.where(before > 0, before, 1)[rank]
    return replace(population, mass=proportions * after[rank])


def score(fitness: Fitness, constants: Floats) -> Floats:
    """Apply a fitness function. What it leaves undefined ranks last."""
    scores = np.asarray(fitness(constants), dtype=float)
    if scores.shape != constants.shape:
        raise ValueError("fitness must map an array of constants to an array of the same shape")
    return np.where(np.isfinite(scores), scores, np.inf)


def ranked_shares(shares: ArrayLike, size: int, rounds: ArrayLike = 1) -> Floats:
    """The shares of classes that do not overlap, listed best first, after tournaments.

    An array of `rounds` gives one row for each.
    """
    start = as_distribution("shares", shares)
    if start.ndim != 1:
        raise ValueError("shares must be 1-D, with the best class first")
    draws = _draws(size, rounds)[..., None]
    better = np.append(0, np.cumsum(start)[:-1])
    rest = np.cumsum(start[::-1])[::-1]
    within = start / np.where(rest > 0, rest, 1)
    # A product of two chances, in logarithms: a difference of powers would lose the rare classes.
    with np.errstate(divide="ignore", over="ignore"):
        log_rest = np.where(better < 0.5, np.log1p(-np.minimum(better, 1)), np.log(rest))
        return np.exp(draws * log_rest) * -np.expm1(draws * np.log1p(-within))


def best_share(start: float, size: int, rounds: ArrayLike) -> Floats:
    """The share of a class that beats all others: 1 - (1 - start) ** (size ** rounds)."""
    as_probabilities("start", start)
    return ranked_shares([start, 1 - start], size, rounds)[..., 0]


def worst_share(start: float, size: int, rounds: ArrayLike) -> Floats:
    """The share of a class that loses to all others: start ** (size ** rounds)."""
    as_probabilities("start", start)
    return ranked_shares([1 - start, start], size, rounds)[..., 1]


def half_life(start: float, size: int) -> float:
    """The rounds that the best class needs to grow from `start` to half of the population.

    Round up for the first generation in which it has done so.
    """
    check_count("the tournament size", size, 2)
    if not 0 < start < 0.5:
        raise ValueError(f"start must lie strictly between 0 and 1/2, not {start!r}")
    return float(np.log(np.log(2) / -np.log1p(-start)) / np.log(size))


def _draws(size: int, rounds: ArrayLike) -> Floats:
    """The size of the single tournament that equals this many rounds."""
    check_count("the tournament size", size, 1)
    times = np.asarray(rounds, dtype=float)
    if not np.all(times >= 0):
        raise ValueError(f"rounds must not be negative, not {rounds!r}")
    with np.errstate(over="ignore"):
        return np.asarray(np.minimum(float(size) ** times, np.finfo(float).max))
