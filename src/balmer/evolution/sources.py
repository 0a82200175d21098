"""The five random sources from which Cao et al. draw operator weights.

Three are chaotic maps. The control has the logistic map's histogram but independent draws, which
separates the effect of chaos from that of the histogram.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from balmer.options import check_count

# A peak at exactly 1/2 loses one bit of the state a step, and reaches 0 within 54 steps.
TENT_PEAK = 0.499

_MAPS: dict[str, Callable[[float], float]] = {
    "logistic": lambda x: 4 * x * (1 - x),
    "sine": lambda x: math.sin(math.pi * x),
    "tent": lambda x: x / TENT_PEAK if x < TENT_PEAK else (1 - x) / (1 - TENT_PEAK),
}
_TRANSFORMS: dict[str, Callable[[NDArray[np.float64]], NDArray[np.float64]]] = {
    "control": lambda u: np.sin(np.pi / 2 * u) ** 2,
    "uniform": lambda u: u,
}
SOURCES = (*_MAPS, *_TRANSFORMS)


class RandomSource:
    """An endless stream of numbers between 0 and 1. Each draw goes on where the last stopped."""

    def __init__(
        self, name: str = "logistic", random_state: int | np.random.Generator | None = None
    ) -> None:
        if name not in SOURCES:
            raise ValueError(f"unknown random source {name!r}; choose from {', '.join(SOURCES)}")
        self.name = name
        self._rng = np.random.default_rng(random_state)
        self._state = self._rng.random()

    def draw(self, count: int) -> NDArray[np.float64]:
        """The next `count` numbers."""
        check_count("count", count, 0)
        if self.name in _TRANSFORMS:
            return _TRANSFORMS[self.name](self._rng.random(count))
        step, state, orbit = _MAPS[self.name], self._state, []
        for _ in range(count):
            previous, state = state, step(state)
            # Rounding can drop an orbit onto a fixed point, which it would never leave.
            while state == previous or not 0 < state < 1:
                state = self._rng.random()
            orbit.append(state)
        self._state = state
        return np.array(orbit, dtype=np.float64)

    def mappings(self, count: int, operators: int) -> NDArray[np.float64]:
        """The next `count` mappings: rows of consecutive numbers, one weight per operator."""
        check_count("count", count, 0)
        check_count("operators", operators, 1)
        return self.draw(count * operators).reshape(count, operators)
