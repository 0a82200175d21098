"""A hash of a problem that is the same in every process, and for every layout of its arrays."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping
from types import CodeType
from typing import Any

import numpy as np

_CELLS = 1 << 17


def digest(*values: Any) -> str:
    total = hashlib.sha256()
    for piece in _pieces(values):
        total.update(piece.encode() if isinstance(piece, str) else piece)
    return total.hexdigest()


def _pieces(value: Any) -> Iterator[Any]:
    if isinstance(value, np.ndarray) and value.ndim and value.dtype != object:
        yield f"{value.dtype}{value.shape}"
        step = _CELLS * len(value) // max(value.size, 1) + 1
        for start in range(0, len(value), step):
            yield np.ascontiguousarray(value[start : start + step])
    elif isinstance(value, tuple | list):
        yield f"[{len(value)}"
        for item in value:
            yield from _pieces(item)
    elif (parts := _parts(value)) is not None:
        yield from _pieces(parts)
    else:
        yield f"{value!r},"


def _parts(value: Any) -> list[Any] | None:
    """Of a value whose `repr` is cut short, is unordered or holds an address."""
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, np.ndarray):
        return [value.tolist()]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, Mapping):
        return list(value.items())
    if hasattr(value, "tocoo"):
        entries = value.tocoo()
        return [value.shape, entries.row, entries.col, entries.data]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if callable(value):
        return [getattr(value, name, None) for name in ("__name__", "__code__")]
    return None
