"""Time series as the dynamics take them."""

from dataclasses import dataclass
from typing import NamedTuple

from balmer.formula.arrays import Floats


class Trajectory(NamedTuple):
    t: Floats  # strictly increasing; a map's are 0, 1, 2, …
    x: Floats  # times by states; NaN marks a missing value
    u: Floats  # times by inputs, with none missing; a parameter is a constant column


@dataclass(frozen=True)
class Series:
    trajectories: tuple[Trajectory, ...]
    states: tuple[str, ...]
    inputs: tuple[str, ...] = ()
    time: str = "t"

    def ode_names(self, order: int) -> tuple[str, ...]:
        """What a right-hand side may use: x, y, x_t, y_t, …, then the inputs, then time."""
        lower = [self.derivative(state, k) for k in range(order) for state in self.states]
        return (*lower, *self.inputs, self.time)

    def derivative(self, state: str, order: int) -> str:
        return f"{state}_{'t' * order}" if order else state
