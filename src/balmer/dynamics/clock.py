"""Dates and durations as numbers. Time's name says how, as in "days since 2024-03-01"."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from balmer.formula.arrays import Floats
from balmer.knowledge.units import header_unit, parse_unit

_SECONDS = {"years": 365.25 * 86400, "days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
_NAME = re.compile(rf"({'|'.join(_SECONDS)}) (?:since (\d{{4}}-.+)|elapsed)")
_UNIT = re.compile(r".*[(\[](.+)[)\]]")


def as_index(t: Any) -> pd.Index:
    """Numbers, durations, or dates in UTC."""
    index = pd.Index(t if isinstance(t, pd.Index | pd.Series) else np.asarray(t))
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if index.inferred_type in ("date", "datetime", "datetime64"):
        return pd.to_datetime(index, utc=True).tz_localize(None)
    if index.inferred_type == "string":
        try:
            return pd.to_datetime(index, format="ISO8601", utc=True).tz_localize(None)
        except ValueError:
            raise ValueError(
                f"t holds text, such as {index[0]!r}: convert it with pandas.to_datetime."
            ) from None
    return index


def name_for(times: Sequence[pd.Index]) -> str | None:
    """For dates and durations, with the largest unit that a typical step about fills."""
    kinds = {index.dtype.kind if index.dtype.kind in "mM" else "" for index in times}
    if len(kinds) > 1:
        raise ValueError("The times must be all numbers, all dates or all durations.")
    if kinds == {""}:
        return None
    steps = pd.concat([index.to_series().diff().dt.total_seconds() for index in times])
    unit = next((name for name, size in _SECONDS.items() if steps.median() > 0.9 * size), "seconds")
    if kinds == {"m"}:
        return f"{unit} elapsed"
    origin = pd.Series([index.min() for index in times]).min()
    return f"{unit} since {str(origin).removesuffix(' 00:00:00')}"


def unit_of(name: str) -> str | None:
    return parts[1] if (parts := _NAME.fullmatch(name)) else header_unit(name)


def conversion(own: str, wanted: str) -> float:
    """From times under one name to times under another, if both say their unit."""
    units = [
        parts[1] if (parts := _NAME.fullmatch(name) or _UNIT.fullmatch(name)) else None
        for name in (own, wanted)
    ]
    if None in units or units[0] == units[1]:
        return 1.0
    first, second = (
        parse_unit(unit, name) for unit, name in zip(units, (own, wanted), strict=True)
    )
    if not first.is_compatible_with(second):
        raise ValueError(f"The times in {own!r} cannot be converted to the model's {wanted!r}.")
    return float((1 * first).to(second).magnitude)


def describe(name: str) -> str:
    return f"Time is in {name}." if _NAME.fullmatch(name) else ""


def as_numbers(index: pd.Index, name: str) -> Floats:
    """Numbers are taken to be in the named unit already."""
    if index.dtype.kind not in "mM":
        return index.to_numpy(dtype=float, na_value=np.nan)
    parts = _NAME.fullmatch(name)
    if not parts or (index.dtype.kind == "M" and not parts[2]):
        raise ValueError("The model was not fitted to such times: give them as numbers.")
    elapsed = index - pd.Timestamp(parts[2]) if index.dtype.kind == "M" else index
    return elapsed.total_seconds().to_numpy() / _SECONDS[parts[1]]


def rebase(times: Floats, own: str, name: str) -> Floats:
    """Times that were counted as `own` says, counted as `name` says."""
    if not (parts := _NAME.fullmatch(own)) or own == name:
        return times
    elapsed = pd.to_timedelta(times * _SECONDS[parts[1]], unit="s")
    return as_numbers(elapsed + pd.Timestamp(parts[2]) if parts[2] else elapsed, name)
