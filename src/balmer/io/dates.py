"""A file's column of times: numbers, dates in the usual spellings, or clock times."""

import re
import warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from balmer.io.columns import is_text, numeric_columns
from balmer.io.numbers import CLOCK

_UNHEARD_OF = ("%Y-%d", "%Y/%d", "%Y.%d", "%m.%d")
_SAMPLED = 50  # cells whose spellings are tried on the whole column
# pandas guesses no year of two digits, as spreadsheets show them, and not every time of day.
_SHORT_YEARS = ("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y", "%m-%d-%y", "%d-%b-%y", "%b-%y")
_TIMES_OF_DAY = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")


def read_times(column: pd.Series, spelling: str | None = None) -> tuple[pd.Index, list[str]]:
    """With notes. `spelling` is as for `strptime`."""
    spelling = spelling or _packed_spelling(column)
    if not (spelling or is_text(column)):
        return pd.Index(numeric_columns(column.to_frame(), [column.name]).iloc[:, 0]), []
    cells = _as_text(column)
    if not spelling and cells.dropna().str.fullmatch(CLOCK).all():
        whole = cells.where(cells.str.count(":") > 1, cells + ":00").str.replace(",", ".")
        short = (cells.str.count(":") == 1).any()
        return pd.Index(pd.to_timedelta(whole)), ["Read times as hours:minutes."] * int(short)
    readings = {each: _read(cells, each) for each in ([spelling] if spelling else ["ISO8601"])}
    if not spelling and readings["ISO8601"].count() < cells.count():
        readings |= {each: _read(cells, each) for each in _spellings(cells)}
    best = max(readings.values(), key=pd.Series.count)
    if len(unread := cells[best.isna()].dropna()):
        raise ValueError(
            f"column {column.name!r} has {unread.iloc[0][:30]!r} in row {unread.index[0]}, which "
            "is not a number, or a date like the others; give --date-format, such as %d/%m/%Y"
        )
    whole = {each: dates for each, dates in readings.items() if dates.count() == best.count()}
    # Of two readings, the one that runs backwards more often is the wrong one.
    falls = {each: (dates.dropna().diff() < pd.Timedelta(0)).sum() for each, dates in whole.items()}
    chosen, *rivals = [each for each in whole if falls[each] == min(falls.values())]
    for rival in rivals:
        if len(unlike := cells[whole[rival] != whole[chosen]].dropna()):
            raise ValueError(
                f"{unlike.iloc[0]!r} in row {unlike.index[0]} may have the day or the month first; "
                f"give --date-format {chosen!r} or --date-format {rival!r}"
            )
    return pd.Index(whole[chosen]), [f"Read dates as {chosen}."] * (chosen != "ISO8601")


def _packed_spelling(column: pd.Series) -> str | None:
    """For 20240301 or 202403 in a column that is named for dates."""
    if is_text(column) or not re.search(r"dat[eu]|day|month|period", str(column.name), re.I):
        return None
    numbers = pd.to_numeric(column, errors="coerce").dropna()
    for spelling, scale in ("%Y%m%d", 10_000), ("%Y%m", 100):
        is_recent = (numbers // scale).between(1600, 2300).all()
        if is_recent and _read(_as_text(column), spelling).count() == column.count():
            return spelling
    return None


def holds_dates(column: pd.Series) -> bool:
    first = _as_text(column.dropna().iloc[:1])
    return is_text(column) and bool(_spellings(first) or first.str.fullmatch(CLOCK).all())


def with_whole_dates(table: pd.DataFrame) -> pd.DataFrame:
    """A logger's columns for the date and for the time of day become one, under the date's name."""
    first = {
        name: str(column.dropna().iloc[0]) for name, column in table.items() if holds_dates(column)
    }
    clocks = [name for name, cell in first.items() if re.fullmatch(CLOCK, cell)]
    days = [name for name, cell in first.items() if ":" not in cell]
    if len(clocks) != 1 or len(days) != 1:
        return table
    joined = table.drop(columns=clocks)
    whole = _as_text(table[days[0]]) + " " + _as_text(table[clocks[0]])
    joined[days[0]] = whole.astype(object).where(whole.notna(), float("nan"))
    note = f"Joined the times of day in {clocks[0]!r} to {days[0]!r}."
    joined.attrs["notes"] = [*table.attrs.get("notes", []), note]
    return joined


def _as_text(column: pd.Series) -> pd.Series:
    return column.map(lambda cell: str(cell).removesuffix(".0"), na_action="ignore").astype(
        "string"
    )


def _spellings(cells: pd.Series) -> list[str]:
    """Those that fit the first cell."""
    first = cells.dropna().iloc[:1]
    with warnings.catch_warnings(action="ignore"):
        guesses = [
            guess_datetime_format(text, dayfirst=day_first)
            for cell in cells.dropna().iloc[:: cells.count() // _SAMPLED + 1]
            for text in (cell, re.sub(rf" {CLOCK}.*", "", cell))
            for day_first in (True, False)
        ]
    days = [each for each in dict.fromkeys(guesses) if each and not each.startswith(_UNHEARD_OF)]
    timed = [
        day + time for day in (*days, *_SHORT_YEARS) if "%M" not in day for time in _TIMES_OF_DAY
    ]
    return [each for each in dict.fromkeys(days + timed) if _read(first, each).count()]


def _read(cells: pd.Series, spelling: str) -> pd.Series:
    return pd.to_datetime(cells, format=spelling, errors="coerce", utc=True).dt.tz_localize(None)
