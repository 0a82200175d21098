"""The labels of groups, which are kept as text."""

from typing import Any

import numpy as np

from balmer.formula.arrays import Floats

MAX_GROUPS = 5000


def read_groups(groups: Any, rows: int, used: Any = slice(None)) -> tuple[tuple[str, ...], Floats]:
    """The distinct labels in order of appearance, and each row's place among them."""
    import pandas as pd

    given = np.asarray(groups, dtype=None if hasattr(groups, "dtype") else object)
    if given.shape not in ((), (rows,)):
        raise ValueError(f"groups has the shape {given.shape}, but there are {rows} rows.")
    codes, values = pd.factorize(np.broadcast_to(given, rows)[used])
    if (codes < 0).any():
        raise ValueError(f"groups has no label in row {codes.argmin()}.")
    if len(values) > MAX_GROUPS:
        raise ValueError(f"There are {len(values):,} groups, and the limit is {MAX_GROUPS:,}.")
    places, labels = pd.factorize(np.array([_text(value) for value in values], dtype=object))
    return tuple(labels), places[codes].astype(float)


def places_of(groups: Any, known: tuple[str, ...], rows: int) -> Floats:
    labels, codes = read_groups(groups, rows)
    place = {label: index for index, label in enumerate(known)}
    if unknown := [label for label in labels if label not in place]:
        raise ValueError(f"The model has no constants for the group {unknown[0]!r}.")
    return np.array([place[label] for label in labels], dtype=float)[codes.astype(int)]


def _text(label: Any) -> str:
    """A file may give the group 2 as 2.0."""
    whole = isinstance(label, float | np.floating) and label % 1 == 0
    return str(int(label)) if whole else str(label).strip()
