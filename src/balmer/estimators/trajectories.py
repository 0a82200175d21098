"""Arrays, frames and lists of them as time series, with errors that name the argument."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.exceptions import ComplexWarning

from balmer.dynamics import clock
from balmer.dynamics.series import Series, Trajectory, UnorderedTimes, checked, describe_missing
from balmer.formula.arrays import Floats
from balmer.knowledge.sides import known
from balmer.knowledge.units import bare_name, spellings

# A longer flat `u` is an input of the wrong length, and not a row of parameters.
_MOST_PARAMETERS = 10


class Block(NamedTuple):
    values: Floats  # rows by columns
    names: tuple[str, ...]  # none if the columns have only their places

    def take(self, wanted: Sequence[str], argument: str) -> Floats:
        """By name, unless the block or the model has none."""
        by_place = not self.names or f"{argument[0]}0" in wanted[:1]
        names = [name if name in self.names else bare_name(name) for name in wanted]
        if absent := [name for name in names if name not in self.names]:
            if not by_place:
                raise ValueError(f"{argument} lacks the column {absent[0]!r}.")
            if (count := self.values.shape[1]) != len(wanted):
                listed = ", ".join(map(repr, wanted))
                raise ValueError(f"{argument} gives {count} values a row, for {listed}.")
            return self.values
        return self.values[:, [self.names.index(name) for name in names]]


def as_block(data: Any, argument: str) -> Block:
    """A number is one cell, and a flat array one column."""
    if isinstance(data, pd.Series) and data.index.inferred_type == "string":
        data = dict(data)  # a frame's row
    if isinstance(data, Mapping):
        data = pd.DataFrame(data, index=[0] if all(map(np.isscalar, data.values())) else None)
    names = tuple(getattr(data, "columns", [getattr(data, "name", None)]))
    named = all(isinstance(name, str) and name for name in names)
    for name, kind in zip(names, data.dtypes, strict=True) if hasattr(data, "columns") else ():
        if str(kind).lower().startswith(("date", "timedelta", "duration")):
            raise ValueError(
                f"Column {name!r} of {argument} holds times: drop it, or pass it as t."
            )
    try:
        if isinstance(data, pd.DataFrame | pd.Series):
            data = data.to_numpy(dtype=float, na_value=np.nan)
        with warnings.catch_warnings(action="error", category=ComplexWarning):
            values = np.ma.filled(np.ma.asarray(data).astype(float), np.nan)
    except (TypeError, ValueError, ComplexWarning) as error:
        raise ValueError(f"{argument} must be a table of numbers: {error}.") from None
    if values.ndim > 2 or values.size == 0:
        raise ValueError(f"{argument} must be times by columns, but has the shape {values.shape}.")
    return Block(values.reshape(-1, 1) if values.ndim < 2 else values, names if named else ())


def is_several(x: Any) -> bool:
    """Plain nested lists with more rows than columns are one table."""
    if not isinstance(x, list | tuple):
        return getattr(x, "ndim", 0) == 3
    if not x or not hasattr(x[0], "__len__"):
        return False
    rows = isinstance(x[0], list | tuple) and all(map(np.isscalar, x[0])) and len(x) > len(x[0])
    return not (rows and len(set(map(len, x))) == 1)


def per_trajectory(value: Any, xs: Sequence[Any], argument: str) -> list[Any]:
    """One item for each trajectory, where one step, array or function may serve them all."""
    count = len(xs)
    if isinstance(value, Mapping) and not all(map(np.isscalar, value.values())):
        value = pd.DataFrame(value)
    single = not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0
    if single or isinstance(value, str | Mapping) or _are_names(value):
        return [value] * count
    nested = isinstance(value, list | tuple) and hasattr(value[0], "__len__")
    shared_times = argument == "t" and not nested and np.size(value) == len(xs[0])
    if len(value) == count and not shared_times:
        keep_names = argument == "u" and (hasattr(value, "columns") or hasattr(value, "name"))
        return [value[i : i + 1] for i in range(count)] if keep_names else list(value)
    if nested:
        raise ValueError(f"x has {count} trajectories, but {argument} has {len(value)}.")
    return [value] * count


def _are_names(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)


def read_inputs(u: Any, t: Floats, steps: bool = False, most: int = _MOST_PARAMETERS) -> Block:
    """A row for each time, from an array, constants or a function. A map may omit the last."""
    if callable(u):
        return as_block([np.ravel(u(time)) for time in t], "u")
    values, names = as_block(u, "u")
    rows = len(values)
    if rows == len(t) or (steps and rows == len(t) - 1):
        return Block(values[np.arange(len(t)).clip(max=rows - 1)], names)
    if rows == 1 or (values.shape[1] == 1 and not names and rows <= most):
        return Block(np.tile(values.ravel(), (len(t), 1)), names)
    hint = " It seems transposed." * (values.shape[1] == len(t))
    raise ValueError(f"u has {rows} rows, for {len(t)} times.{hint}")


def read_series(x: Any, t: Any, u: Any, kind: str) -> Series:
    """The arguments of `fit`. A map has a `t` of 1."""
    several = is_several(x)
    xs = list(x) if several else [x]
    ts, us = (per_trajectory(v, xs, n) if several else [v] for v, n in ((t, "t"), (u, "u")))
    xs, ts, us = zip(*map(_take_columns, xs, ts, us), strict=True)  # type: ignore[assignment]
    blocks = [as_block(each, "x") for each in xs]
    given, count = sum(len(block.values) for block in blocks), blocks[0].values.shape[1]
    if count > given > 1:
        raise ValueError(
            f"x has {count} states at {given} times, so it seems transposed: pass x.T."
        )
    times = list(map(_times, ts, blocks))
    states = blocks[0].names or tuple(f"x{i}" for i in range(count))
    inputs: tuple[str, ...] = ()
    dated, trajectories = clock.name_for(times), []
    for place, (block, index, own) in enumerate(zip(blocks, times, us, strict=True)):
        numbers = clock.as_numbers(index, dated or "")
        forcing = np.zeros((len(numbers), 0))
        if u is not None:
            read = read_inputs(own, numbers, kind == "map", _MOST_PARAMETERS * several)
            inputs = inputs or read.names or tuple(f"u{i}" for i in range(read.values.shape[1]))
            forcing = read.take(inputs, "u")
        where = f" of trajectory {place}" * several
        try:
            trajectories.append(
                checked(Trajectory(numbers, block.take(states, "x"), forcing), where)
            )
        except UnorderedTimes as error:
            raise ValueError(f"{error} Sort it, or pass separate runs as a list.") from None
    header = str(getattr(ts[0], "name", ""))
    time = dated or (header if isinstance(t, str) or bare_name(header) != header else "t")
    while time in (*states, *inputs):
        time += "_"
    series = Series(tuple(each for each in trajectories if len(each.t)), states, inputs, time)
    for note in describe_missing(series, given):
        warnings.warn(note, stacklevel=3)
    return series


def _take_columns(x: Any, t: Any, u: Any) -> tuple[Any, Any, Any]:
    """A column of a frame that is the time or an input is no state."""
    columns, taken = list(getattr(x, "columns", ())), []
    if isinstance(t, str) or isinstance(u, str) or _are_names(u):
        wanted = [u] if isinstance(u, str) else list(u) if _are_names(u) else []
        places = spellings(list(map(str, columns)))
        taken = [
            columns[places[known(name, places, "t or u names", "a column of x")]]
            for name in wanted + [t] * isinstance(t, str)
        ]
        t, u = x[taken[-1]] if isinstance(t, str) else t, x[taken[: len(wanted)]] if wanted else u
    for name in getattr(t, "name", None), "t", "time":
        if name in columns and np.array_equal(x[name], t):
            taken.append(name)
    taken.extend(getattr(u, "columns", [getattr(u, "name", None)]))
    kept = [name for name in columns if not (isinstance(name, str) and name in taken)]
    return x[kept] if 0 < len(kept) < len(columns) else x, t, u


def _times(t: Any, block: Block) -> pd.Index:
    rows, count = block.values.shape
    if t is None:
        raise ValueError("t is needed: the step between samples, or their times.")
    if np.ndim(t) == 0:
        step = clock.as_index([t])[0]
        if not step > 0 * step:
            raise ValueError(f"The step t must be positive, not {t!r}.")
        return pd.Index(np.arange(rows) * step)
    if math.prod(np.shape(t)[1:]) > 1:
        raise ValueError(
            f"t must be one column of times, not of shape {np.shape(t)}: pass x first."
        )
    index = clock.as_index(np.ravel(t) if np.shape(t)[1:] == (1,) else t)
    if len(index) != rows:
        hint = " x seems transposed: pass x.T." * (len(index) == count)
        raise ValueError(f"x has {rows} rows, but t has {len(index)} times.{hint}")
    return index
