import io
import re
import sys
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from balmer.io.tables import read_table

HYDROGEN = Path(__file__).parents[2] / "examples" / "hydrogen.csv"
CLEAN = HYDROGEN.read_text()
HEADER, BODY = CLEAN.split("\n", 1)
NAMES = HEADER.split(",")
ROWS = [[float(cell) for cell in line.split(",")] for line in BODY.splitlines()]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "lines [1].csv"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path)

    return read


def assert_hydrogen(table, names=NAMES):
    assert list(table) == names
    assert (table.dtypes == np.float64).all()
    assert table.to_numpy().tolist() == ROWS


SAME = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "padded": CLEAN.replace(",", " , "),
    "aligned": re.sub(r"([\w.]+),?", lambda cell: cell[1].rjust(12), CLEAN),
    "quoted": re.sub(r"[\w.]+", r'"\g<0>"', CLEAN),
    "decimal commas": GERMAN,
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "thousands commas": re.sub(r"(\d)(\d{3}\.\d+)", r'"\1,\2"', CLEAN),
    "thousands points": re.sub(r"(\d)(\d{3},)", r"\1.\2", GERMAN),
    "thousands spaces": re.sub(r"(\d)(\d{3},)", "\\1\u00a0\\2", GERMAN),
    "titles": "Hydrogen, in vacuum, 2 series\nTemperature;25\n;;\n" + GERMAN,
    "group names": "Levels,,Light\n" + CLEAN,
    "units": f"{HEADER}\n-,-,nm\n{BODY}",
    "comments": "# a, b, c\n" + CLEAN.replace("\n2,3,", "\n# 9,9,9\n2,3,"),
    "commented header": "# " + CLEAN.replace(",", " "),
    "empty rows": "\n" + CLEAN.replace("\n3,", "\n\n  \n,,\n3,"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "footer": CLEAN + "Total,104,30000\n\nSource: a spectrometer\n",
    "markdown": re.sub(r".+", r"|\g<0>|", f"{HEADER}\n--,--,--\n{BODY}").replace(",", "|"),
}


@pytest.mark.parametrize("variant", SAME)
def test_a_variant_reads_as_the_clean_file(read, variant):
    assert_hydrogen(read(SAME[variant]))


def test_columns_without_a_header_are_numbered(read):
    assert_hydrogen(read("Hydrogen\n" + BODY), ["x0", "x1", "x2"])


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("T (K)  p [Pa]\n1 2D+01\n3 −4\n", {"T (K)": [1, 3], "p [Pa]": [20, -4]}),
        ("x y\n1 5 6\n2 7 8\n", {"Unnamed: 0": [1, 2], "x": [5, 7], "y": [6, 8]}),
        (",0,1\n0,.5,1.5\n1,2.5,.0\n", {"Unnamed: 0": [0, 1], "0": [0.5, 2.5], "1": [1.5, 0]}),
        ("t, s;v, m/s\n1,5;2,5\n2,5;3,5\n", {"t, s": [1.5, 2.5], "v, m/s": [2.5, 3.5]}),
        ("x,x,run\n1,2,1_2\n3,4,1_3\n", {"x": [1, 3], "x_2": [2, 4], "run": ["1_2", "1_3"]}),
        ("x;y\n1;1,234\n2;2,345\n", {"x": [1, 2], "y": [1.234, 2.345]}),
        ("el n E\nNa 1 3,5\nFe 2 4,5\n", {"el": ["Na", "Fe"], "n": [1, 2], "E": [3.5, 4.5]}),
        ("温度,</script>\n1,2\n", {"温度": [1], "</script>": [2]}),
        ("T (°C),y\n1,2\n".encode("cp1252"), {"T (°C)": [1], "y": [2]}),
        ("Δt\ty\r\n1\t2\r\n".encode("utf-16"), {"Δt": [1], "y": [2]}),
    ],
)
def test_names_and_values(read, text, columns):
    assert read(text).to_dict("list") == columns


def test_rows_keep_their_numbers_and_skipped_ones_are_reported(read):
    table = read("Title\n\nx,y\n1,2\n# remark\n\n#N/A,4\n5,n/a\nEnd\n")
    assert table.index.tolist() == [4, 7, 8]
    assert table.isna().sum().tolist() == [1, 1]
    assert table.attrs["notes"] == [
        "Skipped 1 comment line.",
        "Skipped row 1 above the data.",
        "Skipped row 9 below the data.",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows of numbers"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        (b"PK\x03\x04 cut short", "not a workbook"),
        (b"PAR1 cut short PAR1", "damaged"),
        ("x\ty\n1\t1,234\n2\t2,345\n", "'1,234' in row 2, column 2 could be 1.234 or 1234"),
        ("x;y\n1;121.567\n2;97,25\n", "'121.567' in row 2"),
        ("x,y\n1,5,2,5\n2,5,3,5\n", "row 2 has more values"),
        ("x,y\n" + "1,2\n" * 1500 + "1,2,3,4,5\n", "row 1502 has too many"),
        ("x y z\n1 2 3\n4 6\n7 8 9\n", "row 3 has 2"),
        ('x,y,note\n1,2,a\n3,4,"b\n5,6,c\n', "quotation mark"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_an_unclear_file_is_refused_in_one_line(read, content, message):
    with pytest.raises(ValueError, match=rf"^[^\n]*\.csv: [^\n]*{message}[^\n]*$"):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(GERMAN.encode())))
    assert_hydrogen(read_table("-"))


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "See the next sheet"
    sheet = book.create_sheet("Lines")
    for row in [["Hydrogen"], [], NAMES, *ROWS]:
        sheet.append([None, *row])
    book.save(tmp_path / "lines.xlsx")
    table = read_table(tmp_path / "lines.xlsx")
    assert_hydrogen(table)
    assert table.index[0] == 4
    assert "'Lines'" in table.attrs["notes"][0]


def test_parquet(tmp_path):
    path = tmp_path / "lines.parquet"
    duckdb.read_csv(str(HYDROGEN)).select("*, 'H' AS element").write_parquet(str(path))
    table = read_table(path)
    assert_hydrogen(table.drop(columns="element"))
    assert set(table["element"]) == {"H"}


@settings(max_examples=50)
@given(
    rows=st.integers(2, 4).flatmap(
        lambda width: st.lists(
            st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * width),
            min_size=2,
            max_size=6,
        )
    ),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    header=st.booleans(),
)
def test_any_float_comes_back_exactly(read, rows, marks, header):
    delimiter, decimal = marks
    lines = [[f"{value:.16e}".replace(".", decimal) for value in row] for row in rows]
    names = [list("abcd"[: len(rows[0])])] if header else []
    table = read("\n".join(map(delimiter.join, names + lines)))
    assert list(map(tuple, table.to_numpy().tolist())) == rows
