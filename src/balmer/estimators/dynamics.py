"""Differential equations and maps as estimators."""

import inspect
import numbers
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from balmer.dynamics import clock
from balmer.dynamics.maps import discover_map
from balmer.dynamics.series import Series, Trajectory, with_lags
from balmer.dynamics.simulation import Forcing, simulate
from balmer.dynamics.system import System
from balmer.estimators.searching import Searcher
from balmer.estimators.trajectories import (
    Block,
    as_block,
    is_several,
    per_trajectory,
    read_inputs,
    read_series,
)
from balmer.formula.arrays import Floats, evaluate
from balmer.io.models import Model


def _with_search_options(init: Callable[..., None]) -> Callable[..., None]:
    """Spell out `**options` for scikit-learn and for `help`, which both read the signature."""
    *own, _ = inspect.signature(init).parameters.values()
    _, *shared = inspect.signature(Searcher.__init__).parameters.values()
    init.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    return init


class _Dynamics(Searcher):
    """What is asked of a formula comes as a list, with one item for each state."""

    _kind: ClassVar[Literal["ode", "map"]]
    order_: int  # or the lags, as fitted

    @property
    def _gives_lists(self) -> bool:
        return True

    def _system(self, index: Any = None) -> System:
        indices = [own for _, own in self._picks(index)]
        return System(self._kind, self.order_, self._results).choosing(indices)

    def _fit(self, series: Series, order: int, discover: Callable[..., System]) -> Self:
        series.check(self._kind, order)
        with self._progress() as progress:
            self.results_ = discover(series, order, self._settings(), progress).results
        self.order_ = order
        return self

    def _predict(self, x: Any, u: Any, t: Any, index: Any) -> Any:
        system = self._system(index)
        if not is_several(x) or (isinstance(x[0], list | tuple) and np.isscalar(x[0][0])):
            return _predict(system, x, u, t)
        us, ts = per_trajectory(u, x, "u"), per_trajectory(t, x, "t")
        return [_predict(system, *each) for each in zip(x, us, ts, strict=True)]

    def _simulate(self, system: System, x0: Any, t: Floats, u: Any) -> Floats:
        start = _start(system, as_block(x0, "x0"))
        run = simulate(system, start, t, _forcing(system, u, t))
        if run.failure:
            message = (
                f"{run.failure} Only the first {len(run.x):,} of {len(t):,} rows are returned."
            )
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return run.x

    def _plot(self, x: Any, t: Any, u: Any, index: Any) -> Any:
        from balmer.report.figure import draw_dynamics, draw_fronts

        system = self._system(index)
        if x is None:
            return draw_fronts(system.results)
        if u is None and system.inputs:
            raise ValueError("This model was fitted with u, so give it.")
        series = read_series(x, t, u, self._kind)
        trajectories = [
            each._replace(
                t=clock.rebase(each.t, series.time, system.names[-1]),
                x=_reorder(each.x, series.states, system.states, "x"),
                u=_reorder(each.u, series.inputs, system.inputs, "u"),
            )
            for each in series.trajectories
        ]
        return draw_dynamics(system, trajectories)

    def export(self, language: str, index: Any = None) -> str:
        """The whole system: as one function for the language's solver, or as aligned LaTeX."""
        from balmer.io.export import export_system

        return export_system(self._system(index), language)

    def latex(self, index: Any = None) -> list[str]:
        from balmer.formula.typeset import to_latex
        from balmer.io.export import typeset_state

        system = self._system(index)
        return [to_latex(*typeset_state(system, k)[:2]) for k in range(len(system.states))]

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "results_"):
            return super()._repr_mimebundle_(**options)
        from balmer.report.notebook import system_html

        return {"text/plain": str(self), "text/html": system_html(self._system())}

    def _as_model(self) -> Model:
        named = self._system().states[0] != "x0"
        return replace(super()._as_model(), named=named, kind=self._kind, order=self.order_)


class SymbolicODE(_Dynamics):
    """Finds differential equations from time series.

    Parameters
    ----------
    order : int
        Of the equations. With 2, the formula for `x_tt` may use `x` and `x_t`.
    **options
        Those of `SymbolicRegressor`.
    """

    _kind = "ode"

    @_with_search_options
    def __init__(self, order: int = 1, **options: Any) -> None:
        super().__init__(**options)
        self.order = order

    def fit(self, x: Any, t: Any, u: Any = None) -> Self:
        """`x` is times by states, with NaN for a missing value, or a list of such trajectories.

        `t` is a step, times, dates or a column's name. `u` holds inputs by time, or parameters.
        Both may be lists, with one item for each trajectory.
        """
        from balmer.dynamics.odes.rounds import discover_ode

        return self._fit(read_series(x, t, u, self._kind), self.order, discover_ode)

    def predict(self, x: Any, u: Any = None, *, t: Any = None, index: Any = None) -> Any:
        """Each row's derivatives. For a higher order, the lower ones follow the states in x."""
        return self._predict(x, u, t, index)

    def simulate(self, x0: Any, t: Any, u: Any = None, *, index: Any = None) -> Floats:
        """The states at the times `t`, from `x0` at the first, and for as long as they are finite.

        For a higher order, the lower derivatives follow the states in `x0`. `u` has a row for each
        time, or is constant, or is a function of time.
        """
        system = self._system(index)
        if np.ndim(t) != 1 or not len(t):
            raise ValueError("t must be the times to return, such as numpy.linspace(0, 10, 101).")
        times = clock.as_numbers(clock.as_index(t), system.names[-1])
        steps = np.diff(times)
        if not (np.isfinite(times).all() and ((steps > 0).all() or (steps < 0).all())):
            raise ValueError("t must be finite, and only rise or only fall.")
        return self._simulate(system, x0, times, u)

    def plot(self, x: Any = None, t: Any = None, u: Any = None, *, index: Any = None) -> Any:
        """Data, given as for `fit`, against simulation and in phase space; else the fronts."""
        return self._plot(x, t, u, index)

    def __str__(self) -> str:
        unit = clock.describe(self.results_[0].names[-1]) if hasattr(self, "results_") else ""
        return f"{super().__str__()}\n\n{unit}".rstrip()


class SymbolicMap(_Dynamics):
    """Finds the rule that takes a time series from one step to the next.

    Parameters
    ----------
    lags : int
        Steps to look back on. With 2, the formula for `x_next` may use `x` and `x_lag1`.
    **options
        Those of `SymbolicRegressor`.
    """

    _kind = "map"

    @_with_search_options
    def __init__(self, lags: int = 1, **options: Any) -> None:
        super().__init__(**options)
        self.lags = lags

    def fit(self, x: Any, u: Any = None) -> Self:
        """`x` is steps by states, with NaN for a missing value, or a list of such trajectories.

        `u` holds inputs by step, or parameters; as a list, with one item for each trajectory.
        """
        return self._fit(read_series(x, 1, u, self._kind), self.lags, discover_map)

    def predict(self, x: Any, u: Any = None, *, index: Any = None) -> Any:
        """The states that follow each row.

        With more lags, the rows are consecutive steps, and those with too little before them
        give NaN. Or each row has the states, then those a step earlier, and so on.
        """
        return self._predict(x, u, None, index)

    def simulate(self, x0: Any, t: Any, u: Any = None, *, index: Any = None) -> Floats:
        """`t` rows, or one for each item of `t`, for as long as they are finite.

        They begin with `x0`, which has `lags` rows. `u` has a row for each step, or is constant,
        or is a function of the step's number.
        """
        count = len(t) if np.ndim(t) else t
        if not isinstance(count, numbers.Integral) or count < 1:
            raise ValueError(f"t must be the number of rows to return, not {t!r}.")
        return self._simulate(self._system(index), x0, np.arange(float(count)), u)

    def plot(self, x: Any = None, u: Any = None, *, index: Any = None) -> Any:
        """Data, given as for `fit`, against simulation and in phase space; else the fronts."""
        return self._plot(x, 1, u, index)


def _reorder(values: Floats, names: tuple[str, ...], wanted: tuple[str, ...], what: str) -> Floats:
    return Block(values, () if names[:1] == (f"{what}0",) else names).take(wanted, what)


def _start(system: System, block: Block) -> Floats:
    shape, names = (system.order, len(system.states)), system.names[: system.width]
    values = block.values
    if block.names and values.shape[1] > 1:
        values = block.take(names if system.kind == "ode" else system.states, "x0")
    if values.size != system.width or not np.isfinite(values).all():
        needed = ", ".join(map(repr, names if system.kind == "ode" else system.states))
        steps = f" at {system.order} steps, oldest first" * (system.kind == "map" and shape[0] > 1)
        raise ValueError(f"x0 must be a finite value for each of {needed}{steps}.")
    return values.reshape(shape)


def _forcing(system: System, u: Any, t: Floats) -> Forcing:
    if u is None:
        places = range(system.width, system.width + len(system.inputs))
        if needed := [system.names[place] for place in system.used() if place in places]:
            raise ValueError(f"The formulas use the input {needed[0]!r}, so give u.")
        return np.zeros((len(t), len(system.inputs)))
    if not system.inputs:
        raise ValueError("This model was fitted without u.")
    steps = system.kind == "map"
    values = read_inputs(u, t[:1] if callable(u) else t, steps).take(system.inputs, "u")
    if not np.isfinite(values).all():
        raise ValueError("u must be finite.")
    return u if callable(u) else values


def _predict(system: System, x: Any, u: Any, t: Any) -> Floats:
    count, names = len(system.states), system.names[: system.width]
    if hasattr(x, "columns") and set(system.states) <= set(x.columns):
        if u is None and system.inputs and set(system.inputs) <= set(x.columns):
            u = x[list(system.inputs)]
        if t is None and system.kind == "ode" and system.names[-1] in x.columns:
            t = x[system.names[-1]]
        x = x[[name for name in names if name in x.columns]]
    block, flat = as_block(x, "x"), np.ndim(x) < 2
    is_row = flat and count * (system.order if system.kind == "ode" else 1) > 1
    block = Block(block.values.reshape(1, -1), block.names) if is_row else block
    steps = np.arange(len(block.values), dtype=float)
    times = steps if system.kind == "map" else _times(system, t, len(steps))
    inputs = _forcing(system, u, times)
    inputs = read_inputs(inputs, times).values if callable(inputs) else inputs
    if system.kind == "map" and block.values.shape[1] != system.width:
        X = with_lags(Trajectory(steps, block.take(system.states, "x"), inputs), system.order)
    else:
        X = np.column_stack([block.take(names, "x"), inputs, times])
    values = np.column_stack([evaluate(result.formula(), X) for result in system.results])
    undefined = np.isfinite(X).all(axis=1) & ~np.isfinite(values).all(axis=1)
    if undefined.any():
        message = f"A formula is undefined on {undefined.sum()} of {len(X)} rows."
        warnings.warn(message, RuntimeWarning, stacklevel=4)
    return values.ravel() if flat else values


def _times(system: System, t: Any, rows: int) -> Floats:
    if t is None:
        if len(system.names) - 1 in system.used():
            raise ValueError("The formulas use time itself, so give t.")
        return np.zeros(rows)
    times = clock.as_numbers(clock.as_index(t if np.ndim(t) else [t]), system.names[-1])
    if len(times) not in (1, rows):
        raise ValueError(f"x has {rows} rows, but t has {len(times)} times.")
    return np.broadcast_to(times, rows)
