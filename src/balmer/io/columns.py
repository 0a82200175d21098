"""Choose a table's target, inputs and rows, and say what was left out."""

import difflib
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from balmer.io.numbers import DATE

_IDENTIFIER = re.compile(r"(.*[ _.])?id|unnamed: \d+", re.I)
_COUNTER = re.compile(r"#|index|idx|row([ _.]?(number|no))?|n[or]\.?", re.I)
_DRESSED_NUMBER = re.compile(r"[^\w#]*\d+([.,]\d+)?\W*")
_QUANTITY = re.compile(r"\W*\d")


class Selection(NamedTuple):
    """Complete rows, indexed by their numbers in the file. `extra` is keyed as it was asked for."""

    X: pd.DataFrame
    y: pd.Series
    extra: dict[str, pd.Series]
    notes: list[str]


def find_column(table: pd.DataFrame, name: str) -> str:
    """The table's own spelling of `name`, which may be in any letter case."""
    if name in table.columns:
        return name
    wanted = " ".join(name.split()).casefold()
    matches = [column for column in table.columns if column.casefold() == wanted]
    matches = matches or [c for c in table.columns if c.casefold().startswith(f"{wanted} [")]
    if len(matches) == 1:
        return matches[0]
    folded = {column.casefold(): column for column in table.columns}
    close = matches or [folded[match] for match in difflib.get_close_matches(wanted, folded)]
    if close:
        raise ValueError(f"no column is named {name!r}; did you mean {listed(close, ' or ')}?")
    raise ValueError(f"no column is named {name!r}; the columns are {listed(list(table))}")


def numeric_columns(
    table: pd.DataFrame, names: Sequence[str], may_be_empty: bool = False
) -> pd.DataFrame:
    """The named columns as float64, labelled as asked, with every row: a missing value is NaN."""
    found = [find_column(table, name) for name in names]
    _require_distinct(found)
    columns = {n: _numbers(table[own], may_be_empty) for n, own in zip(names, found, strict=True)}
    return pd.DataFrame(columns, index=table.index)


def select(
    table: pd.DataFrame,
    target: str | None = None,
    inputs: Sequence[str] | None = None,
    extra: Sequence[str] = (),
) -> Selection:
    """Choose the data to fit. Extra columns, such as errors or groups, may hold text.

    The target defaults to the last column that is not a remark, an identifier or otherwise
    named, and the inputs to all the numeric columns that remain.
    """
    extras = {name: find_column(table, name) for name in extra}
    chosen = [find_column(table, name) for name in inputs or ()]
    free = [name for name in table if name not in (*chosen, *extras.values())]
    target = _default_target(table, free) if target is None else find_column(table, target)
    _require_distinct([*chosen, target])
    y = _numbers(table[target])

    unused = {
        name: why_unusable(table[name]) if inputs is None else "not asked for"
        for name in free
        if name != target
    }
    if inputs is None:
        chosen = [name for name, reason in unused.items() if not reason]
        # With nothing else to depend on, a counter is the variable.
        chosen = chosen or [name for name in unused if _is_identifier(table[name])][-1:]
    if not chosen:
        raise ValueError(f"there is no numeric column besides {target!r} to use as an input")
    X = numeric_columns(table, chosen)
    others = {
        name: table[own] if is_text(table[own]) else _numbers(table[own])
        for name, own in extras.items()
    }

    gaps = table[list(dict.fromkeys([*chosen, target, *extras.values()]))].isna()
    keep = ~gaps.any(axis=1)
    gappy = listed(list(gaps.columns[gaps.any()]))
    if not keep.any():
        raise ValueError(f"no row is complete: values are missing in {gappy}")
    notes = [f"Fitting {target!r} from {listed(chosen)} on {keep.sum()} rows."]
    notes += table.attrs.get("notes", [])
    notes += [f"Left out column {name!r}: {unused[name]}." for name in unused if name not in chosen]
    if gappy:
        rows = describe_rows(table.index[~keep].tolist())
        notes.append(f"Left out {rows}: missing values in {gappy}.")
    return Selection(X[keep], y[keep], {name: c[keep] for name, c in others.items()}, notes)


def describe_rows(rows: list[int]) -> str:
    listed = ", ".join(map(str, rows[:5])) + (f" and {len(rows) - 5} more" if rows[5:] else "")
    return f"row{'s' if rows[1:] else ''} {listed}"


def _default_target(table: pd.DataFrame, names: list[str]) -> str:
    for name in reversed(names):
        column = table[name]
        # Text such as "12 kg" was meant as the target, and must be refused, not passed over.
        word = _words(column).iloc[0] if is_text(column) else None
        remark = word is not None and (DATE.match(word) or not _QUANTITY.match(word))
        if not remark and not _is_identifier(column):
            return name
    raise ValueError("no numeric column is left to be the target")


def why_unusable(column: pd.Series) -> str:
    if column.isna().all():
        return "it is empty"
    # A column of (2.3), 12% or <0.1 is a variable, so it is refused later and not left out.
    if is_text(column) and not all(map(_DRESSED_NUMBER.fullmatch, _words(column))):
        return f"it holds text, such as {_words(column).iloc[0][:30]!r}"
    return "it identifies the rows" if _is_identifier(column) else ""


def _is_identifier(column: pd.Series) -> bool:
    """Name and values must agree: n = 1, 2, 3 is a variable, and so is a refractive index."""
    if column.dtype.kind not in "iuf":
        return False
    if _IDENTIFIER.fullmatch(str(column.name)):
        return column.is_unique and bool((column % 1 == 0).all())
    return bool(_COUNTER.fullmatch(str(column.name)) and (np.diff(column) == 1).all())


def _words(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "iuf":
        return column.iloc[:0]
    return column[[isinstance(cell, str) for cell in column.to_numpy()]]


def is_text(column: pd.Series) -> bool:
    return 2 * len(_words(column)) > column.count()


def _numbers(column: pd.Series, may_be_empty: bool = False) -> pd.Series:
    if not may_be_empty and column.isna().all():
        raise ValueError(f"column {column.name!r} has no values")
    if len(words := _words(column)):
        raise ValueError(
            f"column {column.name!r} has {words.iloc[0][:30]!r} in row {words.index[0]}, "
            "which is not a number"
        )
    numbers = column.astype(np.float64)
    if (infinite := np.isinf(numbers)).any():
        raise ValueError(f"column {column.name!r} is infinite in row {infinite.idxmax()}")
    return numbers


def _require_distinct(names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"column {name!r} is asked for twice")


def listed(names: list[str], separator: str = ", ") -> str:
    more = f" and {len(names) - 12} more" if names[12:] else ""
    return separator.join(map(repr, names[:12])) + more
