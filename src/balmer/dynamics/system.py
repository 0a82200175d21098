"""Fitted dynamics. They hold no data rows, and using them compiles nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from balmer.finish.result import Result
from balmer.formula.tree import Formula, Variable, columns


@dataclass(frozen=True)
class System:
    """One result for each state, all in the same names.

    The first `order * len(results)` names are the states with their lower derivatives or their
    lags. The inputs follow, and a differential equation's last name is time.
    """

    kind: Literal["ode", "map"]
    order: int  # or a map's lags
    results: tuple[Result, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return self.results[0].names

    @property
    def states(self) -> tuple[str, ...]:
        return self.names[: len(self.results)]

    @property
    def width(self) -> int:
        """How many numbers a simulation starts from."""
        return self.order * len(self.results)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.names[self.width : -1 if self.kind == "ode" else None]

    def used(self) -> list[int]:
        """The places in `names` that the chosen formulas read."""
        return sorted({column for result in self.results for column in columns(result.formula())})

    def first_order(self) -> list[Formula]:
        """The rate of change, or the next value, of each of the first `width` names."""
        formulas, count = [result.formula() for result in self.results], len(self.results)
        if self.kind == "ode":
            return [*map(Variable, range(count, self.width)), *formulas]
        return [*formulas, *map(Variable, range(self.width - count))]

    def choosing(self, indices: Sequence[int | None]) -> "System":
        """With these rows of the fronts in place of the chosen ones, to simulate or to export."""
        results = []
        for result, index in zip(self.results, indices, strict=True):
            result.formula(index)
            results.append(result if index is None else replace(result, chosen=index))
        return replace(self, results=tuple(results))
