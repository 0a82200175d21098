"""One step of a system over every interval at once, linearised about a guess at its path.

The rule is Gauss's collocation, which is of order 8 and holds on stiff systems.
"""

from typing import NamedTuple

import numpy as np

from balmer.dynamics.fitting.unknowns import Unknowns
from balmer.dynamics.tracing.course import FINEST, NODES, STAGES, WEIGHTS, Course
from balmer.formula.arrays import Floats, constant_slopes, evaluate, input_slopes
from balmer.formula.tree import Formula

_POWERS = np.arange(1, STAGES + 1)
# From slopes at the nodes to the distance covered by each node.
_PARTWAY = (NODES[:, None] ** _POWERS / _POWERS) @ np.linalg.inv(NODES[:, None] ** (_POWERS - 1))
# From slopes at the nodes to their highest Legendre coefficient.
_WIGGLE = np.linalg.inv(np.polynomial.legendre.legvander(2 * NODES - 1, STAGES - 1))[-1]


class Guess(NamedTuple):
    """A system, and its path in the shapes that a `Course` has."""

    formulas: tuple[Formula, ...]
    samples: Floats
    nodes: Floats


class Collocation:
    """The `gaps` between the samples as `seen`, and steps that start from those before them.

    An error in the earlier sample is multiplied by `carry`. Raises FloatingPointError where a
    formula is undefined, or far too fast for the steps.
    """

    def __init__(self, course: Course, guess: Guess) -> None:
        formulas, samples, nodes = guess
        states, size = len(formulas), samples.shape[1]
        self.course, self.guess, self.unknowns = course, guess, Unknowns(formulas)
        self.points = points = nodes.reshape(-1, nodes.shape[2])
        self._lower = size - states  # these components' slopes are other components
        values = [evaluate(formula, points) for formula in formulas]
        self._slopes = np.column_stack([points[:, states:size], *values]).reshape(-1, STAGES, size)
        gradients = np.stack([input_slopes(formula, points) for formula in formulas], axis=1)
        self._by_constants = [constant_slopes(formula, points) for formula in formulas]
        if not all(np.isfinite(a).all() for a in (self._slopes, gradients, *self._by_constants)):
            raise FloatingPointError("A formula is undefined on the path.")

        chain = np.broadcast_to(np.eye(size)[states:], (len(points), self._lower, size))
        self._jacobians = np.hstack([chain, gradients[:, :, :size]]).reshape(-1, STAGES, size, size)
        steps, stacked = course.steps[:, None, None], STAGES * size
        coupling = self._jacobians[:, :, :, None, :] * _PARTWAY[:, None, :, None]
        self._inverse = np.linalg.inv(
            np.eye(stacked) - steps * coupling.reshape(-1, stacked, stacked)
        )
        self._gains = steps * (np.kron(WEIGHTS, np.eye(size)) @ self._inverse)
        self.carry = np.eye(size) + self._gains @ self._jacobians.reshape(-1, stacked, size)
        # How the steps' ends move with each constant, and with a steady push on each equation.
        self.responses = np.zeros((len(steps) * size, len(self.unknowns.values)))
        for state, own in enumerate(self.unknowns.places):
            self.responses[:, own] += self.effect(state, self._by_constants[state])
        self.pushes = self._gains.reshape(-1, size, STAGES, size).sum(axis=2)[:, :, self._lower :]

        self.seen = samples.copy()
        np.copyto(self.seen[:, :states], course.measured, where=course.known[:, :states])
        starts = self.seen[course.firsts]
        moves = (self._gains @ self._drive(starts))[:, :, 0]
        self.gaps = self.seen[course.firsts + 1] - starts - moves

        self.truncation = self._truncation()
        if (np.mean(self.truncation[:, :states] ** 2, axis=0) > course.spreads**2 / 4).any():
            raise FloatingPointError("The steps' own errors would excuse any misfit.")
        by_inputs = np.abs(gradients[::STAGES, :, size:-1]) @ course.input_doubts[:, :, None]
        self.truncation[:, self._lower :] += (steps * by_inputs)[:, :, 0]
        typical = np.median(self.truncation[:, :states], axis=0)
        self.finest = np.maximum(typical, FINEST * course.spreads)  # error of a step, by state

    def effect(self, state: int, changes: Floats) -> Floats:
        """How the ends, flattened, move with each column of changes to one equation's values."""
        intervals, size, _ = self._gains.shape
        gains = self._gains[:, :, self._lower + state :: size]
        effects = gains @ changes.reshape(intervals, STAGES, changes[0].size)
        return effects.reshape(intervals * size, *changes.shape[1:])

    def towards(self, samples: Floats, step: Floats, share: float) -> Guess:
        """That share of the way to other samples, and to constants that have moved by `step`."""
        _, before, nodes = self.guess
        moves = [step[own] for own in self.unknowns.places]
        changes = np.column_stack(list(map(np.matmul, self._by_constants, moves)))
        starts, size = samples[self.course.firsts], samples.shape[1]
        changes = np.pad(changes, ((0, 0), (self._lower, 0))).reshape(len(starts), -1, 1)
        slopes = (self._inverse @ (self._drive(starts) + changes)).reshape(-1, STAGES, size)
        between = starts[:, None] + self.course.steps[:, None, None] * (_PARTWAY @ slopes)
        nodes = nodes.copy()
        nodes[:, :, :size] += share * (between - nodes[:, :, :size])
        moved = self.unknowns.formulas(self.unknowns.values + share * step)
        return Guess(moved, before + share * (samples - before), nodes)

    def _drive(self, starts: Floats) -> Floats:
        offsets = starts[:, None] - self.guess.nodes[:, :, : starts.shape[1]]
        drive = self._slopes + np.einsum("isab,isb->isa", self._jacobians, offsets)
        return drive.reshape(len(starts), -1, 1)

    def _truncation(self) -> Floats:
        """Roughly the error of each step, from how fast the slopes' series converges."""
        sizes = np.abs(self._slopes).max(axis=1)
        shares = np.abs(_WIGGLE @ self._slopes) / (sizes + sizes.mean(axis=0) * 1e-3 + 1e-300)
        worst = shares.max(axis=1, keepdims=True).clip(max=1)
        return 0.03 * self.course.steps[:, None] * sizes * worst**2.5
