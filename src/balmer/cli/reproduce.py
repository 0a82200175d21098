"""`balmer reproduce`: rerun the papers' experiments."""

import argparse
import sys
from pathlib import Path
from typing import Any

_EXAMPLES = """experiments:
  E1 to E14   Gong et al.: densities, constant mutation, the logistic map and Lorenz
  E15 to E18  Cao et al.: random sources and learned operators; E16 to E18 need yacht.csv
  Q1 to Q5    the questions that they leave open; Q4 and Q5 need yacht.csv

examples:
  balmer reproduce --out figures --data tables
  balmer reproduce E5 E10 --out figures"""


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "reproduce",
        help="rerun the experiments of the two papers",
        description="Rerun the papers' experiments, and write their figures and results.json.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("ids", metavar="ID", nargs="*", help="the experiments to run (default: all)")
    add("--out", metavar="DIR", type=Path, required=True, help="the folder for the results")
    add("--data", metavar="DIR", type=Path, help="the folder that holds yacht.csv")


def run(options: argparse.Namespace) -> None:
    from balmer.io.writing import show
    from balmer.papers import reproduce

    def announce(experiment: Any) -> None:
        print(f"{experiment.id}. {experiment.title}", file=sys.stderr)

    rows = reproduce(options.ids, options.out, options.data, announce)
    lines = [
        f"{name:<4}{_outcome([row for row in rows if row['id'] == name])}"
        for name in dict.fromkeys(row["id"] for row in rows)
    ]
    show("\n".join([*lines, f"Wrote the figures and results.json to {options.out}"]))


def _outcome(rows: list[dict[str, Any]]) -> str:
    if rows[0]["quantity"].startswith("skipped:"):
        return rows[0]["quantity"]
    checked = [row for row in rows if row["agrees"] is not None]
    if not checked:
        return f"{len(rows)} results, with no reference to compare"
    differing = "".join(
        f"\n      differs: {row['quantity']}" for row in checked if not row["agrees"]
    )
    return f"{sum(row['agrees'] for row in checked)} of {len(checked)} agree{differing}"
