"""`balmer predict`: a saved formula's values on the rows of a file."""

import argparse
import sys
from typing import Any

_EXAMPLES = """examples:
  balmer predict model.json new.csv
  balmer predict model.json new.xlsx --std --out predictions.csv"""

# A spreadsheet runs a cell that starts with one of these.
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "predict",
        help="apply a saved formula to a table",
        description="Write CSV: the columns that the formula uses, then its prediction.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("model", metavar="MODEL.json", help="from balmer fit --save")
    add("file", metavar="FILE", help="CSV, TSV, Excel or Parquet, or - for standard input")
    add("--out", metavar="OUT.csv", help="write to this file (default: standard output)")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--index", metavar="N", type=int, help="another formula of the front, counted from 0")
    add("--std", action="store_true", help="add the standard deviation of a new measurement")


def run(options: argparse.Namespace) -> None:
    import numpy as np
    import pandas as pd

    from balmer.formula.arrays import evaluate
    from balmer.formula.tree import columns
    from balmer.io.columns import describe_rows, numeric_columns
    from balmer.io.models import read_model
    from balmer.io.tables import read_table
    from balmer.io.writing import check_outputs, show, write_atomically

    check_outputs([options.out], [options.model, options.file])
    result = read_model(options.model).results[0]
    formula, table = result.formula(options.index), read_table(options.file)
    used = columns(formula)
    inputs = numeric_columns(table, [result.names[column] for column in used])
    X = np.zeros((len(table), len(result.names)), order="F")
    X[:, used] = inputs.to_numpy()
    values = evaluate(formula, X)

    notes, gaps = list(table.attrs.get("notes", [])), np.isnan(X).any(axis=1)
    undefined = ~gaps & ~np.isfinite(values)
    for rows, reason in (gaps, "an input is missing"), (undefined, "the formula is undefined"):
        if rows.any():
            notes.append(f"No prediction in {describe_rows(table.index[rows].tolist())}: {reason}.")
    for note in notes:
        print(note, file=sys.stderr)

    outputs = {f"predicted {result.target}": values}
    if options.std:
        with np.errstate(all="ignore"):
            outputs["std"] = result.deviations(X)
    predictions = pd.DataFrame(outputs, index=table.index)
    predictions[gaps | undefined] = np.nan
    frame = pd.concat([inputs, predictions], axis=1)
    header = ["'" * name.startswith(_FORMULA_SIGNS) + name for name in frame.columns]
    text = frame.to_csv(header=header, index=False, lineterminator="\n")
    if options.out:
        write_atomically(options.out, text)
    else:
        show(text.removesuffix("\n"))
