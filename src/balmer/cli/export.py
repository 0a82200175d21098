"""`balmer export`: a saved formula as LaTeX or code."""

import argparse
from typing import Any

from balmer.cli.saved import add_index, indices_for, system_of

_EXAMPLES = """languages:
  latex, latex-table (the whole front), python, jax, torch, c, julia, r, matlab,
  javascript, excel

examples:
  balmer export model.json --to latex
  balmer export model.json --to c --index 3 > formula.c

A system from balmer ode or balmer map is written whole, as one function for a solver."""


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "export",
        help="print a saved formula as LaTeX or code",
        description="Print a saved formula as LaTeX or code.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("model", metavar="MODEL.json", help="from --save")
    add("--to", metavar="LANGUAGE", default="latex", help="see below (default: latex)")
    add_index(add)


def run(options: argparse.Namespace) -> None:
    from balmer.io.export import export_all, export_system
    from balmer.io.models import read_model
    from balmer.io.writing import show

    model = read_model(options.model)
    indices = indices_for(model, options.index)
    if model.kind == "table":
        show(export_all(list(zip(model.results, indices, strict=True)), options.to))
    else:
        show(export_system(system_of(model, indices), options.to))
