"""Find the header and the first row of data among a grid's titles, units and notes."""

import re
from typing import NamedTuple

from balmer.io.numbers import CLOCK, DATE, MISSING, looks_numeric

_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/%°^²³].*|-*|[kMGcmµμun]?(m|s|g|A|K|V|W|J|N|L|Pa|Hz|eV|mol|bar|rad)"
    r"|h|min|sec|deg|days?|years?"
)


class Layout(NamedTuple):
    """Rows, counted from 0. `header` is None where the columns have no names."""

    header: int | None
    start: int


def find_layout(rows: list[list[str]]) -> Layout:
    rows = _dates_as_numbers(rows)
    numeric = [{i for i, cell in enumerate(row) if looks_numeric(cell)} for row in rows]
    sample = [found for found in numeric if found]
    if not sample:
        raise ValueError("the file holds no rows of numbers")
    sample = sample[len(sample) // 2 :]
    columns = {i for i in set().union(*sample) if 2 * sum(i in s for s in sample) > len(sample)}
    columns = columns or sample[0]
    counts = [len(found & columns) for found in numeric]
    first = counts.index(max(counts))
    top = next(row for row, found in enumerate(numeric) if found)
    if not any(map(any, rows[:top])) and _is_numbered_header(rows[top], rows[top + 1 :]):
        return Layout(top, top + 1)
    header = _header(rows[:first], sorted(columns))
    below = 0 if header is None else header + 1
    return Layout(header, next(row for row in range(below, first + 1) if numeric[row]))


def _dates_as_numbers(rows: list[list[str]]) -> list[list[str]]:
    """In a column of dates, a date marks a row of data as a number would."""

    def is_date(cell: str) -> bool:
        return bool(DATE.match(cell) or re.fullmatch(CLOCK, cell))

    filled = [row for row in rows if any(map(looks_numeric, row))]
    dated = {
        i for i, cell in enumerate(filled[len(filled) // 2] if filled else ()) if is_date(cell)
    }
    return [["0.0" if i in dated and is_date(c) else c for i, c in enumerate(row)] for row in rows]


def _header(rows: list[list[str]], columns: list[int]) -> int | None:
    """The last of the rows that best name the numeric columns, or the one above if it has units."""

    def merit(row: list[str]) -> int:
        # A title fills the first column only, and a row counter's name is often blank.
        cells = [row[i] for i in columns[1:] or columns]
        lead = next((row[i] for i in columns if row[i]), "")
        if not any(cells) or looks_numeric(lead):
            return 0
        if any(map(looks_numeric, cells)) and MISSING.fullmatch(lead):
            return 0
        return sum(bool(row[i]) + (bool(row[i]) and not looks_numeric(row[i])) for i in columns)

    # A row of data with every value missing is no header, though its cells are words.
    merits = [0 if all(MISSING.fullmatch(r[i]) for i in columns) else merit(r) for r in rows]
    if not any(merits):
        return None
    best = max(range(len(rows)), key=lambda row: (merits[row], row))
    units = sum(bool(_UNIT.fullmatch(rows[best][i])) for i in columns)
    return best - 1 if best and merits[best - 1] and 2 * units > len(columns) else best


def _is_numbered_header(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row is the 0, 1, 2, ... that pandas writes over unnamed columns."""
    names = [cell for cell in row if cell]
    if len(names) + (not row[0]) < 3 or names != [str(i) for i in range(len(names))]:
        return False
    return not any(cell.isdigit() for other in below for cell in other[not row[0] :])
