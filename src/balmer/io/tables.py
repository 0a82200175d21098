"""Read a table from a file or standard input."""

import re
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from balmer.io.columns import describe_rows, find_column
from balmer.io.grid import Grid, text_grid, workbook_grid
from balmer.io.layout import find_layout
from balmer.io.numbers import CLOCK, DATE, parse

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|median|std\.? ?(dev)?|count):?", re.I)


def read_table(source: str | Path, labels: str | None = None) -> pd.DataFrame:
    """Read CSV, TSV, a whitespace table, a workbook or Parquet; "-" is standard input.

    The index holds each row's number in the file. A column is float64, with NaN for missing
    values, unless it holds words. `attrs["notes"]` says what was skipped or assumed.
    The column `labels` keeps its text, so that 007 is not 7.
    Raises ValueError, with one line that names the file, if it cannot be read for certain.
    """
    piped = str(source) == "-"
    try:
        data = sys.stdin.buffer.read() if piped else Path(source).read_bytes()
        # DuckDB reads a copy: it cannot seek in a pipe, and takes [ and * in a path as a pattern.
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder, "table")
            if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
                return _parquet(data, scratch)
            split = workbook_grid if data.startswith(_WORKBOOK_SIGNATURES) else text_grid
            grid = split(data, scratch)
            with grid.database:
                return _table(grid, labels)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ValueError(f"{'standard input' if piped else source}: {reason}") from None


def _parquet(data: bytes, scratch: Path) -> pd.DataFrame:
    scratch.write_bytes(data)
    try:
        with duckdb.connect() as database:
            table = database.read_parquet(str(scratch)).df()
    except duckdb.Error:
        raise ValueError("the Parquet file is damaged") from None
    table = table.drop(columns="__index_level_0__", errors="ignore")
    for name, column in table.items():
        if column.dtype.kind in "iuf":
            table[name] = column.astype(float)
        else:
            table[name] = column.astype(str).astype(object).where(column.notna())
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))


def _table(grid: Grid, labels: str | None) -> pd.DataFrame:
    header, start = find_layout(grid.head)
    table, notes = parse(grid.database, len(grid.head[0]), start, grid.delimiter)
    table, footer = _without_footer(table.dropna(how="all"))
    names = [] if header is None else [" ".join(name.split()) for name in grid.head[header]]
    if grid.delimiter == " ":
        names = _spaced_names(names, table, grid)
    above = [i + 1 for i in range(start) if any(grid.head[i]) and not (names and i == header)]
    if above:
        notes.append(f"Skipped {describe_rows(above)} above the data.")
    if footer:
        notes.append(f"Skipped {describe_rows(footer)} below the data.")

    if not names:
        table = table.dropna(axis=1, how="all")
        names = [f"x{i}" for i in range(table.shape[1])]
        notes.append("Found no header, so the columns are named x0, x1, ...")
    else:
        last = max(i for i, name in enumerate(names) if name)
        if (beyond := table[last + 1].dropna()).map(np.isreal).any():
            raise ValueError(
                f"row {beyond.index[0]} has more values than the header has names; "
                "name every column, and check for separators within numbers"
            )
        if table.iloc[:, last + 1 :].notna().any(axis=None):
            notes.append("Skipped the unnamed cells to the right of the table.")
        table = table[[i for i in range(last + 1) if names[i] or table[i].notna().any()]]
        names = _distinct([names[i] or f"Unnamed: {i}" for i in table])
    places, table = dict(zip(names, table, strict=True)), table.set_axis(names, axis=1)
    if labels:
        name = find_column(table, labels)
        cells = grid.database.execute(f"SELECT trim(c{places[name]}) FROM cells").df().iloc[:, 0]
        table[name] = pd.Series(cells.to_numpy(object)[table.index - 1], table.index, object).where(
            table[name].notna()
        )
    table.attrs["notes"] = grid.notes + notes
    return table


def _without_footer(table: pd.DataFrame) -> tuple[pd.DataFrame, list[int]]:
    """Split off the last rows while they are totals or hold no number, and give their numbers."""
    end = len(table)
    while end > 1:
        cells = table.iloc[end - 1].dropna().tolist()
        summary = isinstance(cells[0], str) and _SUMMARY.fullmatch(cells[0])
        if not summary and any(isinstance(cell, float) for cell in cells):
            break
        if not summary and (_holds_date(table.iloc[end - 1]) & _holds_date(table.iloc[0])).any():
            break  # a date to forecast for
        end -= 1
    body = table.iloc[:end].copy(deep=False)
    for i in body.select_dtypes(object):
        if not any(isinstance(cell, str) for cell in body[i].to_numpy()):
            body[i] = body[i].astype(float)
    return body, table.index[end:].tolist()


def _holds_date(row: pd.Series) -> pd.Series:
    return row.map(lambda cell: bool(DATE.match(str(cell)) or re.fullmatch(CLOCK, str(cell))))


def _spaced_names(names: list[str], table: pd.DataFrame, grid: Grid) -> list[str]:
    """Match names to the columns of a whitespace table, where a gap would shift the values."""
    count = " + ".join(f"(c{i} IS NOT NULL)::INT" for i in table)
    widths = grid.database.execute(f"SELECT {count} AS n FROM cells").fetchnumpy()["n"]
    widths = widths[table.index - 1]
    if (uneven := widths != widths[0]).any():
        raise ValueError(
            f"row {table.index[0]} has {widths[0]} values but row {table.index[uneven][0]} has "
            f"{widths[uneven][0]}; write nan for a missing value, and quote text with spaces"
        )
    names = [name for name in names if name]
    if len(names) > widths[0]:
        # A unit in brackets belongs to the name before it.
        names = re.split(r" (?![(\[])", " ".join(names))
    if len(names) == widths[0] - 1 and (table[0].dtype == object or (np.diff(table[0]) == 1).all()):
        # R and pandas print row labels with no name above them.
        return ["", *names]
    return names if len(names) == widths[0] else []


def _distinct(names: list[str]) -> list[str]:
    distinct: list[str] = []
    for name in names:
        unique, copy = name, 1
        while unique in distinct or (copy > 1 and unique in names):
            copy += 1
            unique = f"{name}_{copy}"
        distinct.append(unique)
    return distinct
