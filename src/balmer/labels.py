"""The labels of groups, which are kept as text."""

import math
import re
from typing import Any

import numpy as np

from balmer.formula.arrays import Floats

MAX_GROUPS = 5000

_PADDED = re.compile(r"^(?:(-?\d+)\.0|(\d{4}-\d\d-\d\d)[T ]00:00:00(?:\.0+)?)$")


def read_groups(groups: Any, rows: int, used: Any = slice(None)) -> tuple[tuple[str, ...], Floats]:
    """The distinct labels in order of appearance, and each row's place among them."""
    import pandas as pd

    given = np.asarray(groups, dtype=None if hasattr(groups, "dtype") else object)
    if given.shape not in ((), (rows,)):
        raise ValueError(f"groups has the shape {given.shape}, but there are {rows} rows.")
    codes, values = pd.factorize(np.broadcast_to(given, rows)[used])
    if (codes < 0).any():
        raise ValueError(f"groups has no label in row {np.arange(rows)[used][codes.argmin()]}.")
    if len(values) > MAX_GROUPS:
        raise ValueError(f"There are {len(values):,} groups, and the limit is {MAX_GROUPS:,}.")
    places, labels = pd.factorize(np.array([_text(value) for value in values], dtype=object))
    return tuple(labels), places[codes].astype(float)


def places_of(groups: Any, known: tuple[str, ...], rows: int) -> Floats:
    labels, codes = read_groups(groups, rows)
    place = {label: index for index, label in enumerate(known)}
    for label in set(labels).difference(place):
        # Another file may write 2.5 as 2.50.
        same = [index for index, other in enumerate(known) if _number(other) == _number(label)]
        if len(same) != 1:
            raise ValueError(f"The model has no constants for the group {label!r}.")
        place[label] = same[0]
    return np.array([place[label] for label in labels], dtype=float)[codes.astype(int)]


def _number(label: str) -> float:
    try:
        return float(label)
    except ValueError:
        return math.nan


def _text(label: Any) -> str:
    """Without the zeros that a type adds: 2.0 is 2, and midnight is the day."""
    return _PADDED.sub(r"\1\2", str(label).strip())
