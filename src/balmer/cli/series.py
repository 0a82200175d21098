"""`balmer ode` and `balmer map`: from time series to their law."""

import argparse
from functools import partial
from typing import Any

from balmer.cli import searching
from balmer.cli.searching import NAMES, note

_COMMANDS = {
    "ode": (
        "find differential equations for time series",
        """examples:
  balmer ode populations.csv
  balmer ode run1.csv run2.csv --time seconds --inputs voltage
  balmer ode pendulum.xlsx --states angle --order 2 --report report.html""",
    ),
    "map": (
        "find the rule from one step of a time series to the next",
        """examples:
  balmer map generations.csv
  balmer map orbits.csv --trajectory run --inputs r
  balmer map census.csv --states count --lags 2 --save model.json""",
    ),
}


def register(commands: Any) -> None:
    for kind, (purpose, examples) in _COMMANDS.items():
        parser = commands.add_parser(
            kind,
            help=purpose,
            description=f"{purpose.capitalize()}. The search stops by itself.",
            epilog=examples,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        parser.set_defaults(run=partial(run, kind))
        add = parser.add_argument
        add("files", metavar="FILE", nargs="+", help="a table for each trajectory, or - for a pipe")
        add("--states", metavar="A,B", **NAMES, help="what to explain (default: all the rest)")
        add("--inputs", metavar="A,B", **NAMES, help="what drives them, or each run's parameters")
        if kind == "ode":
            add("--order", metavar="N", type=int, help="of the equations (default: 1)")
        else:
            add("--lags", metavar="N", type=int, help="steps to look back on (default: 1)")
        add_time_options(parser)
        searching.add_search_options(parser)


def add_time_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("time")
    add = group.add_mutually_exclusive_group().add_argument
    add("--time", metavar="NAME", help="its column (default: found by its name or its dates)")
    add("--step", metavar="DT", type=float, help="between rows, if it has no column")
    add = group.add_argument
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y, if the dates leave it open")
    add("--trajectory", metavar="NAME", help="the column that tells separate runs apart")


def run(kind: str, options: argparse.Namespace) -> None:
    from balmer.io.writing import check_outputs

    check_outputs([options.save, options.report, options.checkpoint], options.files)

    from balmer.dynamics.maps import discover_map
    from balmer.dynamics.odes.rounds import discover_ode
    from balmer.io.models import Model
    from balmer.io.series import Roles, read_series
    from balmer.settings import Settings

    option, estimator = ("order", "SymbolicODE") if kind == "ode" else ("lags", "SymbolicMap")
    order = 1 if vars(options)[option] is None else vars(options)[option]
    given = searching.estimator_options(options)
    settings, roles = Settings(**given), Roles(*(vars(options)[name] for name in Roles._fields))
    series, notes = read_series(options.files, kind, roles)
    series.check(kind, order)
    note("\n".join(notes))
    with searching.progress() as progress:
        discover = discover_ode if kind == "ode" else discover_map
        system = discover(series, order, settings, progress)

    def page(again: str) -> str:
        from balmer.report.page import system_page

        return system_page(system, series, notes, again)

    model = Model(system.results, estimator, given | {option: order}, kind=kind, order=order)
    searching.deliver(model, [kind, *options.files], options, page)
