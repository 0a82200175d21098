"""Turn columns of cells into numbers, whichever mark they use for decimals."""

import re

import duckdb
import numpy as np
import pandas as pd

# Na is sodium.
MISSING = re.compile(
    r"|(?-i:NA|na)|#?n/a|n\.a\.|<na>|nan|null|none|missing|[-–—.?]+|#[a-z/0]+[!?]", re.I
)
_NUMERIC = re.compile(r"[-+−]?([.,]?\d[\d.,'’\s]*([ed][-+−]?\d+)?|inf(inity)?)", re.I)

_SETTLING_ROWS = 1000
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
CLOCK = r"\d+:\d\d(:\d\d([.,]\d+)?)?"
# Only the shape of one, to tell data from names and to keep its spaces from passing for separators.
DATE = re.compile(
    rf"(\d{{1,4}}(?P<sign>[-/.])\w{{1,3}}(?P=sign)\d{{1,4}}|\d\d? {_MONTH} \d{{4}}|"
    rf"{_MONTH} \d\d?,? \d{{4}})([ T]\d+:\d\d(:\d\d)?( [ap]m)?)?",
    re.I,
)

# DuckDB's cast rounds correctly, but it would read the label 1_2 as 12.
_MACROS = r"""
CREATE MACRO plain(cell) AS CASE WHEN NOT contains(cell, '_') THEN try_cast(cell AS DOUBLE) END;
CREATE MACRO ungrouped(cell) AS CASE
    WHEN regexp_full_match(cell, '[-+]?[1-9]\d{0,2}([,''’\pZ]\d{3})+(\.\d*)?')
    THEN regexp_replace(cell, '[,''’\pZ]', '', 'g')
    ELSE regexp_replace(cell, '[dD]([-+])', 'e\1') END;
CREATE MACRO with_point(cell) AS CASE WHEN cell NOT NULL THEN coalesce(plain(cell), CASE
    -- Rule out most decimal commas before the slow patterns.
    WHEN contains(cell, '.') OR NOT contains(cell, ',') OR rtrim(cell) LIKE '%,___'
    THEN plain(ungrouped(regexp_replace(replace(cell, '−', '-'), '^\pZ+|\pZ+$', '', 'g')))
    END) END;
CREATE MACRO with_comma(cell) AS CASE WHEN cell NOT NULL THEN coalesce(
    CASE WHEN NOT (contains(cell, '.') OR contains(cell, '_'))
    THEN try_cast(replace(cell, ',', '.') AS DOUBLE) END,
    with_point(replace(replace(replace(cell, ',', chr(1)), '.', ','), chr(1), '.'))) END;
CREATE MACRO without_comma(cell) AS CASE WHEN NOT contains(cell, ',') THEN with_point(cell) END;
"""


def looks_numeric(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell.strip()) is not None


def parse(
    database: duckdb.DuckDBPyConnection, width: int, start: int, delimiter: str
) -> tuple[pd.DataFrame, list[str]]:
    """Read `width` columns of `cells` from row `start`, counted from 0, with notes.

    A column is float64 unless it holds words, which then stay beside its numbers.
    """
    database.execute(_MACROS)

    def fetch(*expressions: str) -> list[np.ndarray]:
        listed = ", ".join(f"{expression} AS v{i}" for i, expression in enumerate(expressions))
        arrays = database.sql(f"SELECT {listed} FROM cells").fetchnumpy()
        return [np.asanyarray(array)[start:] for array in arrays.values()]

    def read(macros: list[str]) -> list[np.ndarray]:
        return fetch(*(f"coalesce({macro}(c{i}), 'nan'::DOUBLE)" for i, macro in enumerate(macros)))

    commas = " OR ".join(
        f"CASE WHEN contains(c{i}, ',') THEN with_comma(c{i}) IS NOT NULL END" for i in range(width)
    )
    query = f"FROM cells WHERE rowid >= {start} AND ({commas}) LIMIT 1"
    has_commas = bool(database.execute(query).fetchall())
    # Where the first rows show decimal commas, the slow reading of them as thousands is spared.
    settled = _show_decimal_commas(database, width, start) if has_commas else [False] * width
    columns, notes = read(["without_comma" if each else "with_point" for each in settled]), []
    if has_commas:
        readings = list(zip(columns, read(["with_comma"] * width), strict=True))
        # Positive where more cells can be read with a comma than with a point.
        leanings = [np.isnan(point).sum() - np.isnan(comma).sum() for point, comma in readings]
        usual = sum(leanings) or int(delimiter == ";")
        for i, (point, comma) in enumerate(readings):
            leaning = leanings[i] or usual
            columns[i], other = (comma, point) if leaning > 0 else (point, comma)
            # Cells such as 1,234 and 1.234, here taken for thousands.
            grouped = np.abs(columns[i]) > np.abs(other)
            plausible = (leaning < 0 or delimiter == ";") and not (columns[i] % 1 > 0).any()
            if grouped.any():
                row = int(grouped.argmax())
                where = f"{fetch(f'c{i}')[0][row]!r} in row {start + row + 1}, column {i + 1}"
                if not plausible:
                    raise ValueError(
                        f"{where} could be {other[row]:g} or {columns[i][row]:g}; "
                        "save the file with decimal points and no thousands separators"
                    )
                notes.append(f"Read {where} as {columns[i][row]:g}, and others like it.")
        if max(leanings) > 0 or usual > 0:
            notes.append("Read commas as decimal marks.")

    for i, values in enumerate(columns):
        gaps = np.isnan(values)
        if gaps.any() and database.sql(f"FROM cells WHERE c{i} NOT NULL LIMIT 1").fetchall():
            [unread] = fetch(f"CASE WHEN plain(c{i}) IS NULL OR {has_commas} THEN c{i} END")
            codes, cells = pd.factorize(np.ma.filled(unread, "")[gaps])
            words = [np.nan if MISSING.fullmatch(c.strip()) else " ".join(c.split()) for c in cells]
            if any(isinstance(word, str) for word in words):
                columns[i] = values.astype(object)
                columns[i][gaps] = np.array(words, dtype=object)[codes]
    rows = pd.RangeIndex(start + 1, start + 1 + len(columns[0]), name="row")
    series = [pd.Series(values, rows, dtype=values.dtype, copy=False) for values in columns]
    return pd.concat(series, axis=1), notes


def _show_decimal_commas(database: duckdb.DuckDBPyConnection, width: int, start: int) -> list[bool]:
    tests = ", ".join(f"count(with_comma(c{i})) > count(with_point(c{i}))" for i in range(width))
    head = f"FROM cells LIMIT {_SETTLING_ROWS} OFFSET {start}"
    return list(database.execute(f"SELECT {tests} FROM ({head})").fetchall()[0])
