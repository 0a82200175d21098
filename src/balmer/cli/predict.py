"""`balmer predict`: a saved model's values on the rows of a file."""

import argparse
from typing import Any

from balmer.cli.saved import add_index, indices_for, system_of
from balmer.cli.searching import note
from balmer.cli.series import add_time_options

_EXAMPLES = """examples:
  balmer predict model.json new.csv
  balmer predict model.json new.xlsx --std --out predictions.csv
  balmer predict system.json start.csv --simulate

A model from balmer ode predicts each row's derivatives, and one from balmer map its next states."""

# A spreadsheet runs a cell that starts with one of these.
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "predict",
        help="apply a saved model to a table",
        description="Write CSV: the columns that the formulas use, then their predictions.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("model", metavar="MODEL.json", help="from --save")
    add("file", metavar="FILE", help="CSV, TSV, Excel or Parquet, or - for standard input")
    add("--out", metavar="OUT.csv", help="write to this file (default: standard output)")
    add("--simulate", action="store_true", help="run a system from the first row, over the times")
    add = parser.add_mutually_exclusive_group().add_argument
    add_index(add)
    add("--std", action="store_true", help="add the standard deviation of a new measurement")
    add_time_options(parser)


def run(options: argparse.Namespace) -> None:
    from balmer.formula.tree import per_group
    from balmer.io import predictions
    from balmer.io.dates import with_whole_dates
    from balmer.io.models import read_model
    from balmer.io.series import Roles
    from balmer.io.tables import read_table
    from balmer.io.writing import check_outputs, show, write_atomically

    check_outputs([options.out], [options.model, options.file])
    model = read_model(options.model)
    indices = indices_for(model, options.index)
    if model.kind == "table" and options.simulate:
        raise ValueError("--simulate needs a model from balmer ode or balmer map.")
    if model.kind != "table" and options.std:
        raise ValueError("--std needs a model from balmer fit.")
    picks = list(zip(model.results, indices, strict=True))
    is_grouped = any(per_group(result.formula(index)) for result, index in picks)
    table = read_table(options.file, model.results[0].names[-1] if is_grouped else None)
    if model.kind == "table":
        frame, notes = predictions.for_rows(picks, table, options.std)
    else:
        roles = Roles(**{name: vars(options).get(name) for name in Roles._fields})
        answer = predictions.simulated if options.simulate else predictions.for_states
        table = with_whole_dates(table)
        frame, notes = answer(system_of(model, indices), table, roles)
    for text in [*table.attrs.get("notes", []), *notes]:
        note(text)

    def as_text(cell: Any) -> Any:
        return "'" + cell if isinstance(cell, str) and cell.startswith(_FORMULA_SIGNS) else cell

    frame = frame.apply(lambda column: column if column.dtype.kind == "f" else column.map(as_text))
    text = frame.to_csv(header=list(map(as_text, frame.columns)), index=False, lineterminator="\n")
    if options.out:
        write_atomically(options.out, text)
    else:
        show(text.removesuffix("\n"))
