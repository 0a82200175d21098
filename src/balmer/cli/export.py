"""`balmer export`: a saved formula as LaTeX or code."""

import argparse
from typing import Any

_EXAMPLES = """languages:
  latex, latex-table (the whole front), python, jax, torch, c, julia, r, matlab,
  javascript, excel

examples:
  balmer export model.json --to latex
  balmer export model.json --to c --index 3 > formula.c"""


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
    add("model", metavar="MODEL.json", help="from balmer fit --save")
    add("--to", metavar="LANGUAGE", default="latex", help="see below (default: latex)")
    add("--index", metavar="N", type=int, help="another formula of the front, counted from 0")


def run(options: argparse.Namespace) -> None:
    from balmer.io.export import export
    from balmer.io.models import read_model
    from balmer.io.writing import show

    show(export(read_model(options.model).results[0], options.to, options.index))
