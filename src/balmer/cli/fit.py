"""`balmer fit`: from a file to a formula."""

import argparse
from typing import TYPE_CHECKING, Any

from balmer.cli import searching
from balmer.cli.searching import NAMES, note

if TYPE_CHECKING:
    import pandas as pd

    from balmer.discovery import Table
    from balmer.formula.arrays import Floats

_EXAMPLES = """examples:
  balmer fit examples/hydrogen.csv
  balmer fit runs.xlsx --target yield --time-limit 30
  balmer fit runs.xlsx --save model.json --report report.html
  balmer fit decay.csv --sigma error --operators '+,*,exp' --json
  balmer fit decay.csv --groups sample --template 'a[group]*exp(-t/tau) + b'"""


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "fit",
        help="find a formula for a column of a table",
        description="Find a formula for a column of a table. The search stops by itself.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("file", metavar="FILE", help="CSV, TSV, Excel or Parquet, or - for standard input")
    add("--target", metavar="NAME", action="append", help="what to explain (default: the last)")
    add("--inputs", metavar="A,B", **NAMES, help="the columns to use (default: all others)")
    add("--sigma", metavar="NAME", help="the column of the target's standard errors")
    add("--groups", metavar="NAME", help="the column that names each row's experiment")
    add("--units", metavar="A=m,…", **NAMES, help="for columns not headed like 'speed [m/s]'")
    searching.add_search_options(parser)


def run(options: argparse.Namespace) -> None:
    from balmer.io.writing import check_outputs

    check_outputs([options.save, options.report, options.checkpoint], [options.file])

    from balmer.discovery import discover
    from balmer.io.models import Model
    from balmer.settings import Settings

    given = searching.estimator_options(options)
    settings = Settings(**given)
    table, notes = _read(options)
    with searching.progress() as progress:
        results = discover(table, settings, progress, lambda: note("\n".join(notes)))

    def page(again: str) -> str:
        from balmer.report.page import report_page

        return report_page(results, table, notes, again)

    searching.deliver(
        Model(results, "SymbolicRegressor", given), ["fit", options.file], options, page
    )


def _read(options: argparse.Namespace) -> tuple["Table", list[str]]:
    from balmer.discovery import Table
    from balmer.io.columns import find_column, numeric_columns, select
    from balmer.io.tables import read_table

    frame = read_table(options.file, options.groups)
    first, *others = options.target or [None]
    extra = [name for name in (*others, options.sigma, options.groups) if name]
    X, y, columns, notes = select(frame, first, options.inputs, extra)
    if twice := {find_column(frame, name) for name in others}.intersection([*X, y.name]):
        raise ValueError(f"column {twice.pop()!r} is asked for twice")
    used = frame.loc[y.index] if extra else frame
    more = numeric_columns(used, [find_column(frame, name) for name in others])
    targets = {str(name): values.to_numpy() for name, values in [(y.name, y), *more.items()]}
    units = {}
    for item in options.units or ():
        name, sign, unit = item.rpartition("=")
        if not sign:
            raise ValueError(f"Write a unit as in speed=m/s, not {item!r}.")
        units[find_column(frame, name.strip())] = unit
    table = Table(
        X.to_numpy(),
        targets,
        tuple(X.columns),
        sigma=_sigma(used, options.sigma) if options.sigma else None,
        groups=columns[options.groups] if options.groups else None,
        X_units={name: units[name] for name in X if name in units} or None,
        y_units={name: units[name] for name in targets if name in units} or None,
    )
    return table, notes


def _sigma(table: "pd.DataFrame", name: str) -> "Floats":
    """A bad value is refused here, where its row can be named as the file numbers it."""
    from balmer.io.columns import numeric_columns

    sigma = numeric_columns(table, [name]).iloc[:, 0]
    if len(wrong := sigma[sigma <= 0]):
        place = f"{wrong.iloc[0]:g} in row {wrong.index[0]}"
        raise ValueError(f"Column {sigma.name!r} holds {place}, but an error must be positive.")
    return sigma.to_numpy()
