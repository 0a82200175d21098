"""Checked access to what a JSON file holds. A fault is a ValueError that names the key."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from balmer.formula.arrays import Floats


def require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def field(record: Any, key: str, *kinds: type) -> Any:
    require(isinstance(record, dict) and key in record, f"{key!r} is missing")
    require(type(record[key]) in kinds, f"{key!r} holds the wrong kind of value")
    return record[key]


def number(record: Any, key: str, least: float = -math.inf) -> float:
    value = field(record, key, int, float, type(None))
    require(value is None or value >= least, f"{key!r} is out of range")
    return math.inf if value is None else float(value)


def texts(record: Any, key: str) -> tuple[str, ...]:
    return tuple(field({key: item}, key, str) for item in field(record, key, list))


def covariance(rows: Any, key: str, count: int) -> Floats:
    square = type(rows) is list and len(rows) == count
    square = square and all(type(row) is list and len(row) == count for row in rows)
    require(square, f"{key!r} must have a row and a column for each fitted constant")
    cells = np.reshape([number({key: cell}, key) for row in rows for cell in row], (count, count))
    require(bool((np.diag(cells) >= 0).all()), f"{key!r} holds a negative variance")
    return cells


def as_json_data(value: Any) -> Any:
    """JSON has no spelling for infinity or NaN, so they become null."""
    return json.loads(json.dumps(value, default=_plain), parse_constant=lambda _: None)


def _plain(value: Any) -> Any:
    """Objects that are not data, such as a function or a random generator, are left out."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Path):
        return str(value)
    return sorted(value) if isinstance(value, set | frozenset) else None
