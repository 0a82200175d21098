"""One step of a system over every interval at once, linearised about a guess at its path.

The rule is Gauss's collocation, which is of order 8 and holds on stiff systems.
"""

from collections.abc import Sequence

import numpy as np

from balmer.dynamics.course import NODES, STAGES, WEIGHTS, Course
from balmer.dynamics.view import FINEST
from balmer.formula.arrays import Floats, constant_slopes, evaluate, input_slopes
from balmer.formula.tree import Formula

_POWERS = np.arange(1, STAGES + 1)
# From slopes at the nodes to the distance covered by each node.
_PARTWAY = (NODES[:, None] ** _POWERS / _POWERS) @ np.linalg.inv(NODES[:, None] ** (_POWERS - 1))
# From slopes at the nodes to their highest Legendre coefficient.
_WIGGLE = np.linalg.inv(np.polynomial.legendre.legvander(2 * NODES - 1, STAGES - 1))[-1]


class Steps:
    """A sample is predicted as `ends + carry @ (the change in the sample before it)`.

    Raises FloatingPointError where a formula is undefined.
    """

    def __init__(
        self, course: Course, formulas: Sequence[Formula], samples: Floats, nodes: Floats
    ) -> None:
        intervals, _, width = nodes.shape
        states, size = len(formulas), samples.shape[1]
        self.course, self.nodes = course, nodes
        self.points = points = nodes.reshape(-1, width)
        self._lower = size - states  # these components' slopes are other components
        values = [evaluate(formula, points) for formula in formulas]
        slopes = np.column_stack([points[:, states:size], *values]).reshape(-1, STAGES, size)
        jacobians: Floats = np.empty((len(points), size, size))
        jacobians[:, : self._lower] = np.eye(size)[states:]
        gradients = np.stack([input_slopes(formula, points) for formula in formulas], axis=1)
        jacobians[:, self._lower :] = gradients[:, :, :size]
        self.constant_slopes = [constant_slopes(formula, points) for formula in formulas]
        if not all(np.isfinite(each).all() for each in (slopes, gradients, *self.constant_slopes)):
            raise FloatingPointError("A formula is undefined on the path.")

        self._jacobians = jacobians = jacobians.reshape(intervals, STAGES, size, size)
        steps, starts = course.steps[:, None, None], samples[course.firsts]
        coupling = jacobians[:, :, :, None, :] * _PARTWAY[:, None, :, None]
        coupling = steps * coupling.reshape(intervals, STAGES * size, STAGES * size)
        self._inverse = np.linalg.inv(np.eye(STAGES * size) - coupling)
        self._gains = steps * (np.kron(WEIGHTS, np.eye(size)) @ self._inverse)
        self._slopes = slopes
        self.ends = starts + (self._gains @ self._drive(starts))[:, :, 0]
        self.carry = np.eye(size) + self._gains @ jacobians.reshape(intervals, -1, size)
        self.truncation = self._truncation()
        pushes = np.abs(gradients[::STAGES, :, size:-1]) @ course.input_doubts[:, :, None]
        self.truncation[:, self._lower :] += (steps * pushes)[:, :, 0]
        typical = np.median(self.truncation[:, :states], axis=0)
        self.finest = np.maximum(typical, FINEST * course.spreads)  # error of a step, by state

    def _truncation(self) -> Floats:
        """Roughly the error of each step, from how fast the slopes' series converges."""
        sizes = np.abs(self._slopes).max(axis=1)
        shares = np.abs(_WIGGLE @ self._slopes) / (sizes + sizes.mean(axis=0) * 1e-3 + 1e-300)
        worst = shares.max(axis=1, keepdims=True).clip(max=1)
        return 0.03 * self.course.steps[:, None] * sizes * worst**2.5

    def effect(self, state: int, changes: Floats) -> Floats:
        """How `ends`, flattened, moves with each column of changes to one equation's values."""
        size = self.ends.shape[1]
        gains = self._gains[:, :, self._lower + state :: size]
        effects = gains @ changes.reshape(len(gains), STAGES, changes[0].size)
        return effects.reshape(self.ends.size, *changes.shape[1:])

    def nodes_after(self, samples: Floats, changes: Floats) -> Floats:
        """The path between new samples, after these changes to the values: points by states."""
        starts, size = samples[self.course.firsts], samples.shape[1]
        changes = np.pad(changes, ((0, 0), (self._lower, 0))).reshape(len(starts), -1, 1)
        slopes = (self._inverse @ (self._drive(starts) + changes)).reshape(-1, STAGES, size)
        nodes = self.nodes.copy()
        nodes[:, :, :size] = starts[:, None] + self.course.steps[:, None, None] * (
            _PARTWAY @ slopes
        )
        return nodes

    def _drive(self, starts: Floats) -> Floats:
        offsets = starts[:, None] - self.nodes[:, :, : starts.shape[1]]
        drive = self._slopes + np.einsum("isab,isb->isa", self._jacobians, offsets)
        return drive.reshape(len(starts), -1, 1)
