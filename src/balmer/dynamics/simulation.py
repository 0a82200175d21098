"""Run a fitted system forward: SciPy's LSODA for equations, and plain iteration for maps."""

import math
import warnings
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from balmer.dynamics.inputs import between_samples
from balmer.dynamics.system import System
from balmer.formula.arrays import NUMPY, Floats
from balmer.formula.operators import Operator
from balmer.formula.tree import Formula, fold

Forcing = Floats | Callable[[float], Any]  # times by inputs, or a function of time

# A solver that gains less than this share of the time so far, in this many steps, is stuck.
_STALL_SHARE, _STALL_STEPS = 1e-6, 5000
_HUGE, _FINEST_GRID = 1e150, 5000
_JUMPS = (1e-13, 1e-11, 1e-9)  # shares of the time so far


class Run(NamedTuple):
    x: Floats  # times by states, for as many of the times as were reached
    failure: str = ""


def simulate(system: System, start: Floats, t: Floats, u: Forcing, **effort: float) -> Run:
    """`start` has a row for each of `order`: the derivatives, or a map's states oldest first."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "lsoda")
        if system.kind == "ode":
            return _integrate(system, start.ravel(), t, u, **effort)
        return _iterate(system, start, t, u)


def _iterate(system: System, start: Floats, t: Floats, u: Forcing) -> Run:
    advance, lags = _function([result.formula() for result in system.results]), system.order
    x = np.empty((max(len(t), lags), len(system.results)))
    x[:lags] = start
    for row in range(lags, len(t)):
        inputs = np.ravel(u(int(t[row - 1]))) if callable(u) else u[row - 1]
        x[row] = advance([*x[row - lags : row][::-1].ravel(), *inputs])
        if not np.isfinite(x[row]).all():
            return Run(x[:row], _failure(x[row - 1], start, f"at step {t[row]:.0f}"))
    return Run(x[: len(t)])


def _integrate(
    system: System,
    start: Floats,
    t: Floats,
    u: Forcing,
    tolerance: float = 1e-10,
    most_steps: float = math.inf,
) -> Run:
    """The solver's clock starts at 0, since late times leave few digits for a short step."""
    from scipy.integrate import LSODA

    count, rates, elapsed = len(system.results), _function(system.first_order()), t - t[0]
    direction = 1 if elapsed[-1] >= 0 else -1
    ahead, x = direction * elapsed, np.empty((len(t), count))
    x[0] = start[:count]
    if len(t) == 1:
        return Run(x)
    inputs, longest = _interpolated(u, t)

    def slope(clock: float, state: Floats) -> Any:
        return rates([*state, *inputs(clock), t[0] + clock])

    sizes = np.abs(start)
    sizes[sizes == 0] = sizes[sizes > 0].min() if sizes.any() else 1e-6
    limits = {"rtol": tolerance, "atol": 1e-3 * tolerance * sizes, "max_step": longest}
    solver = LSODA(slope, 0.0, start, elapsed[-1], **limits)
    reached, steps, mark, restarted, jumps = 1, 0, 0.0, 0.0, 0
    while reached < len(t) and steps < most_steps:
        clock, state = solver.t, solver.y.copy()
        solver.step()
        steps += 1
        stuck = solver.status == "failed" or solver.t == clock
        if steps % _STALL_STEPS == 0:
            stuck, mark = stuck or abs(solver.t - mark) < _STALL_SHARE * abs(mark), solver.t
        jumps *= abs(clock - restarted) <= _STALL_SHARE * abs(clock)
        if stuck and jumps < len(_JUMPS):
            # An input's jump may be too sharp for any step, and is then stepped over.
            restarted = direction * min(
                abs(clock) * (1 + _JUMPS[jumps]), ahead[-1] * (1 - _JUMPS[0])
            )
            solver, jumps = LSODA(slope, restarted, state, elapsed[-1], **limits), jumps + 1
        elif stuck or not np.abs(solver.y).max() < _HUGE:
            place = f"near {system.names[-1]} = {t[0] + clock:.6g}"
            return Run(x[:reached], _failure(state, start, place))
        elif direction * solver.t >= ahead[reached]:
            end = int(np.searchsorted(ahead, direction * solver.t, side="right"))
            x[reached:end] = solver.dense_output()(elapsed[reached:end])[:count].T
            reached = end
    return Run(x[:reached])


def _interpolated(u: Forcing, t: Floats) -> tuple[Callable[[float], Any], float]:
    """The inputs by the solver's clock, and the longest step that cannot jump over a pulse."""
    steps = np.abs(np.diff(t))
    spacing = float(max(steps.min(), min(np.median(steps), steps.sum() / _FINEST_GRID)))
    if callable(u):
        return lambda clock: np.ravel(u(t[0] + clock)), spacing
    if (u == u[0]).all():
        return lambda _: u[0], math.inf
    order = np.argsort(t)
    return between_samples(t[order] - t[0], u[order]), spacing


def _failure(last: Floats, start: Floats, place: str) -> str:
    if np.abs(last).max() > 1e3 * (np.abs(start).max() or 1):
        return f"The simulation diverged {place}."
    return f"The simulation stopped {place}, where a formula is undefined or jumps."


def _function(formulas: Sequence[Formula]) -> Callable[[list[Any]], list[Any]]:
    """The formulas as nested closures, which take a tenth of `evaluate`'s time on one row."""

    def apply(operator: Operator, operands: list[Any]) -> Any:
        value, first, last = operator.value, operands[0], operands[-1]
        if operator.arity == 1:
            return lambda row: value(NUMPY, first(row))
        return lambda row: value(NUMPY, first(row), last(row))

    def constant(leaf: Any) -> Any:
        value = np.float64(leaf.value)
        return lambda _: value

    parts = [fold(f, lambda leaf: itemgetter(leaf.column), constant, apply) for f in formulas]
    return lambda row: [part(row) for part in parts]
