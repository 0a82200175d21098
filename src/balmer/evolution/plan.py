"""The settings of a generational run, and the two papers' own."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeVar

from balmer.evolution.breeding import MAX_SIZE, MOVES, SELECTIONS
from balmer.evolution.constants import CMO, RULES, shrinking_width
from balmer.evolution.dpmogp import DPMOGP
from balmer.evolution.growth import MAX_GROWN_DEPTH, full_size
from balmer.formula.operators import operators_named
from balmer.options import check_amount, check_choice, check_count, check_range

Shares = Mapping[str, float]
T = TypeVar("T", CMO, DPMOGP)

DEFAULT_SHARES = {"crossover": 0.45, "subtree": 0.05, "insertion": 0.1, "hoist": 0.05, "cmo": 0.35}
MAX_POPULATION = 100_000_000

_CMO_NAMES = {rule: {"rule": rule} for rule in RULES}
_DPMOGP_NAMES: dict[str, dict[str, Any]] = {
    "rs": {"prelearning": "rs"},
    "ga": {"prelearning": "ga"},
    "online": {"prelearning": None, "online": True},
}


@dataclass(frozen=True)
class Plan:
    """The options of `GeneticRegressor`, under the same names."""

    population_size: int = 300
    generations: int = 500
    tournament_size: int = 5
    selection: str = "plus"
    patience: int | None = 5
    shares: Shares | Callable[[int], Shares] | None = None
    cmo: str | Mapping[str, Any] = "adaptive"
    dpmogp: str | Mapping[str, Any] | None = None
    operators: Sequence[str] = ("+", "-", "*", "/")
    constant_range: tuple[float, float] | None = (0.0, 1.0)
    initial_depth: int | tuple[int, int] = (1, 3)
    max_size: int = 127
    size_penalty: float = 0.0

    def __post_init__(self) -> None:
        check_count("population_size", self.population_size, 1, MAX_POPULATION)
        check_count("generations", self.generations, 0)
        check_count("tournament_size", self.tournament_size, 1, self.population_size)
        check_choice("selection", self.selection, SELECTIONS)
        check_count("max_size", self.max_size, 1, MAX_SIZE)
        check_amount("size_penalty", self.size_penalty)
        if self.patience is not None:
            check_count("patience", self.patience, 1)
        if self.constant_range is not None:
            check_range("constant_range", self.constant_range)
        check_range("initial_depth", self.depths)
        for depth in self.depths:
            check_count("initial_depth", depth, 0, MAX_GROWN_DEPTH)
        largest = full_size(operators_named(self.operators), self.depths[1])
        if largest > self.max_size:
            raise ValueError(
                f"A tree of initial_depth {self.depths[1]} can have {largest} nodes, "
                f"but max_size is {self.max_size}."
            )
        # Reading these checks them.
        _ = self.shares_at(1), self.constant_mutation, self.learning

    @cached_property
    def constant_mutation(self) -> CMO:
        return _group("cmo", self.cmo, CMO, _CMO_NAMES)

    @cached_property
    def learning(self) -> DPMOGP:
        given = {"prelearning": None} if self.dpmogp is None else self.dpmogp
        return _group("dpmogp", given, DPMOGP, _DPMOGP_NAMES)

    @property
    def depths(self) -> Any:
        """The least and the greatest depth of a fresh tree."""
        depth = self.initial_depth
        return depth if isinstance(depth, tuple | list) else (depth, depth)

    def shares_at(self, generation: int) -> list[float]:
        """One share for each of `MOVES`."""
        scheduled = callable(self.shares)
        shares = self.shares(generation) if callable(self.shares) else self.shares
        if shares is None and not scheduled:
            shares = DEFAULT_SHARES
        if not isinstance(shares, Mapping):
            raise ValueError(f"shares must be a dict such as {DEFAULT_SHARES}, not {shares!r}.")
        for move, share in shares.items():
            check_choice("A move in shares", move, MOVES)
            check_amount(f"The share of {move}", share)
        if not math.isclose(total := sum(shares.values()), 1):
            when = f" in generation {generation}" if scheduled else ""
            raise ValueError(f"shares must sum to 1, but sum to {total:.10g}{when}.")
        return [shares.get(move, 0.0) for move in MOVES]


def _group(option: str, value: Any, kind: type[T], named: Mapping[str, Any]) -> T:
    """Settings from a dict of their fields, or from the name of a usual choice."""
    if not isinstance(value, Mapping):
        check_choice(f"{option}, unless it is a dict,", value, named)
        value = named[value]
    for key in value:
        check_choice(f"A key of {option}", key, [field.name for field in fields(kind)])
    return kind(**value)


GONG: dict[str, Any] = {
    "population_size": 5000,
    "generations": 30,
    "tournament_size": 20,
    "patience": None,
    "shares": {"crossover": 0.5, "subtree": 0.1, "hoist": 0.1, "cmo": 0.2, "reproduction": 0.1},
    "cmo": {"rule": "fixed", "width": shrinking_width},
    "operators": ("+", "*"),
    "initial_depth": 1,
}

CAO: dict[str, Any] = {
    "population_size": 100,
    "generations": 99,
    "tournament_size": 4,
    "selection": "elitist",
    "patience": None,
    "shares": {"crossover": 0.9, "crossover_subtree": 0.1},
    "operators": ("+", "-", "*", "aq", "tan", "sin", "cos", "aq_inv", "fmod0"),
    "constant_range": None,
    "initial_depth": 3,
}

# Nine in ten of Cao's children draw no operator, which leaves a mapping little to do.
CAO_ONLINE: dict[str, Any] = CAO | {
    "shares": {"crossover": 0.3, "insertion": 0.4, "hoist": 0.3},
    "dpmogp": "online",
}
