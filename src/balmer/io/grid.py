"""Split text or a workbook into a grid of cells, numbered as a spreadsheet would show them."""

import csv
import io
import re
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import chardet
import duckdb
from clevercsv import Detector

from balmer.io.numbers import DATE, looks_numeric

HEAD_ROWS = 1000
# A header has too few letters to tell more code pages apart.
_detect = partial(chardet.detect, include_encodings=("utf-8", "utf-8-sig", "utf-16", "cp1252"))
# A spreadsheet's error values, such as #N/A, start with # too.
COMMENT = r"(?:#(?!N/A|[A-Z/0]+[!?])|%|//|```)"
# Split at its decimal commas, the row 1,5 2,5 leaves a cell with two numbers in it.
_GLUED = re.compile(r"(^|[, ])-?\d[-+\deE]*([ ;\t]+-?\d[-+\deE]*)+(,|$)")


class Grid(NamedTuple):
    """The table `cells` in `database`, with text columns c0, c1, ..., and its first rows."""

    database: duckdb.DuckDBPyConnection
    head: list[list[str]]
    delimiter: str
    notes: list[str]


def text_grid(data: bytes, scratch: Path) -> Grid:
    encoding = "ascii" if data.isascii() else _detect(data, max_bytes=len(data))["encoding"]
    text = data.decode(encoding or "utf-8", errors="replace")
    if "\0" in text:
        raise ValueError("the file is not text, a workbook or Parquet")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    top = _top(text)
    # Patterns that begin with a line break are searched for far faster than those with ^.
    text, comments = re.subn(rf"\n[ \t]*{COMMENT}.*", "\n", "\n" + text)
    delimiter = _delimiter(_top(text))
    if header := _commented_header(top, delimiter):
        lines = text.split("\n", max(header) + 2)
        text = "\n".join(header.get(row - 1, line) for row, line in enumerate(lines))
    if delimiter == " ":
        text = re.sub(r"# .*", "", text)
        text = "\n".join([" ".join(line.split()) for line in text.split("\n")])
    grid = _load(text, delimiter, scratch)
    if skipped := comments - len(header):
        grid.notes.append(f"Skipped {skipped} comment line{'s' if skipped > 1 else ''}.")
    return grid


def workbook_grid(data: bytes, scratch: Path) -> Grid:
    """Read the first visible sheet that holds a number."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for sheet in book.sheets_metadata:
            page = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            rows = page.to_python(skip_empty_area=False)
            cells = (str(cell) for row in rows for cell in row)
            if sheet.visible == SheetVisibleEnum.Visible and any(map(looks_numeric, cells)):
                break
        else:
            raise ValueError("no sheet holds any numbers")
    except CalamineError as error:
        raise ValueError(f"not a workbook that can be read ({error})") from None
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [] if row and re.match(rf"{COMMENT} ", str(row[0])) and not any(row[1:]) else row
        for row in rows
    )
    grid = _load("\n" + text.getvalue(), ",", scratch)
    if len(book.sheet_names) > 1:
        grid.notes.append(f"Read sheet {sheet.name!r}, the first that holds numbers.")
    return grid


def _top(text: str) -> list[str]:
    return [line[1] for line in islice(re.finditer(r"(.*)\n?", text), HEAD_ROWS)]


def _delimiter(lines: list[str]) -> str:
    if not any(map(str.strip, lines)):
        raise ValueError("the file is empty")
    # Titles, names and footnotes hold stray commas and spaces, so the detector is shown data.
    lines = [re.sub(" +", " ", line.strip(" ")) for line in lines if re.search(r"\d", line)]
    if not lines:
        raise ValueError("the file holds no rows of numbers")
    sample = [DATE.sub("date", line) for line in lines[len(lines) // 2 :][:30]]
    for candidates in (",;\t| ", ",;\t|", ";\t| "):
        if dialect := Detector().detect("\n".join(sample), delimiters=list(candidates)):
            delimiter = dialect.delimiter or candidates[0]
            if delimiter != "," or 2 * sum(map(bool, map(_GLUED.search, sample))) <= len(sample):
                return delimiter
    raise ValueError("cannot tell what separates the columns; save the file as CSV")


def _fields(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = " ".join(line.split())
    return next(csv.reader([line], delimiter=delimiter))


def _commented_header(lines: list[str], delimiter: str) -> dict[int, str]:
    """The comments, by row, that could name the columns of a table with no other header."""
    comments = {}
    for row, line in enumerate(lines):
        if mark := re.match(rf"[ \t]*{COMMENT}+ *", line):
            comment = line[mark.end() :]
            spaced = delimiter == "\t" and delimiter not in comment
            comments[row] = delimiter.join(comment.split()) if spaced else comment
        elif line.strip():
            break
    first = _fields(line, delimiter)
    if not any(map(looks_numeric, first)):
        return {}
    return {
        row: comment
        for row, comment in comments.items()
        for names in [_fields(re.sub(r"\s+(?=[(\[])", "", comment), delimiter)]
        if len(names) == len(first) and not any(map(looks_numeric, names))
    }


def _load(text: str, delimiter: str, scratch: Path) -> Grid:
    """Load `text`, in which a line break comes before every row, the first included."""
    # The spare column catches a later row that is too long.
    width = max(line.count(delimiter) for line in _top(text)) + 2
    # DuckDB skips empty lines, which would shift the row numbers.
    text = re.sub(r"\n(?=\n)", "\n" + delimiter, text)
    scratch.write_bytes(memoryview(text.encode())[1:])
    quotes = text.count('"') if '"' in text else 0
    database = duckdb.connect()
    database.execute("SET enable_progress_bar = false")
    columns = ", ".join(f"c{i}: 'VARCHAR'" for i in range(width))
    try:
        # Padding short rows in parallel fails on a line break within quotes.
        database.execute(
            f"""CREATE TABLE cells AS FROM read_csv(?, columns = {{{columns}}}, delim = ?,
                quote = '"', escape = '"', header = false, auto_detect = false,
                null_padding = true, parallel = ?)""",
            [str(scratch), delimiter, not quotes],
        )
    except duckdb.Error as error:
        row = re.search(r"Line: (\d+)", str(error))
        where = f"row {row[1]}" if row else "a row"
        raise ValueError(f"{where} has too many cells or a misplaced quotation mark") from None
    # DuckDB lets a quotation that is never closed take in the rest of the file.
    [(count,)] = database.execute("SELECT count(*) FROM cells").fetchall()
    if quotes % 2 and count < text.rstrip("\n").count("\n"):
        raise ValueError(f"a quotation mark in or before row {count} is never closed")
    rows = database.execute(f"FROM cells LIMIT {HEAD_ROWS}").fetchall()
    return Grid(database, [[(cell or "").strip() for cell in row] for row in rows], delimiter, [])
