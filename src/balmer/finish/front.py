"""The front of accuracy against size, and the ways to choose from it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from balmer.finish.result import Equation, scores
from balmer.formula.tree import Formula, size

SELECTIONS: dict[str, Callable[[tuple[Equation, ...]], int]] = {
    "best": lambda front: int(np.argmin([equation.bits for equation in front])),
    "accuracy": lambda front: int(np.argmin([equation.loss for equation in front])),
    "score": lambda front: int(np.argmax(scores(front))),
}


@dataclass(frozen=True)
class Scored:
    formula: Formula
    price: float
    loss: float
    length: float

    @cached_property
    def size(self) -> int:
        return size(self.formula)

    def beats(self, other: "Scored") -> bool:
        return self.size <= other.size and self.loss < other.loss


def pareto(scored: list[Scored], kept: Scored) -> list[Scored]:
    """The formulas that fit better than all simpler ones, with room made for the one to be kept."""
    front: list[Scored] = []
    for entry in sorted(scored, key=lambda entry: (entry.size, entry.length)):
        in_order = entry.size > kept.size or (entry.size < kept.size and entry.loss > kept.loss)
        better = not front or (entry.size > front[-1].size and entry.loss < front[-1].loss)
        if entry is kept or (in_order and better and entry.loss < math.inf):
            front.append(entry)
    return front


def equations(front: list[Scored]) -> tuple[Equation, ...]:
    shortest = min(entry.length for entry in front)
    return tuple(
        Equation(entry.formula, entry.loss, (entry.length - shortest) / math.log(2))
        for entry in front
    )
