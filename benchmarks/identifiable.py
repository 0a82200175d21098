"""Sort balmer's misses on noisy data: did the search fail, or does the law lose on the criterion?

A law is not identifiable if its description is longer than that of the formula returned, or if
tightening it on the same table already takes a part away. No search could then have chosen it.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import sympy

from balmer.formula.operators import operators_named
from balmer.formula.symbolic import to_sympy
from balmer.formula.text import parse
from balmer.problem.noise import MODELS, NoiseModel, likeliest
from balmer.problem.rows import Rows
from balmer.problem.statement import DEFAULT_OPERATORS, Problem
from balmer.search.candidates.form import MAX_SIZE
from balmer.search.run import Search
from benchmarks import laws, runner
from benchmarks.parametric import evaluate


def refereed(expression, rows, noise):
    """The description length that the search's referee gives a formula, and what it made of it."""
    names = tuple(f"x{i}" for i in range(rows.X.shape[1]))
    problem = Problem(names, "y", rows, (noise,), operators_named(DEFAULT_OPERATORS), MAX_SIZE)
    formula = parse(str(expression.replace(sympy.E, sympy.E.evalf())), names)
    search = Search(problem, 0, [formula])
    return search.entries[-1].length, to_sympy(search.formula(search.entries[-1]), names)


def is_identifiable(table, returned):
    rows = Rows(table.X, table.y, np.ones(len(table.y)))
    truth = evaluate(table.law.formula, table.X)
    weights = likeliest(MODELS, rows, truth).weights(rows, truth)
    rows, noise = rows._replace(prior=weights), NoiseModel("additive")
    length, tightened = refereed(table.law.formula, rows, noise)
    survives = table.judge(tightened, as_returned=False) is None
    return survives and length < refereed(returned, rows, noise)[0]


def report(path, data):
    records, counts = runner.read(path), Counter()
    suites = {record["trial"]["suite"] for record in records}
    by_name = {law.name: law for suite in suites for law in laws.load(suite, data)}
    for record in records:
        trial, outcome = record["trial"], "recovered"
        if record["failed"]:
            table = laws.sample(by_name[trial["name"]], trial["seed"], **trial["variant"])
            returned = sympy.sympify(record.get("formula", 0))
            outcome = "missed" if is_identifiable(table, returned) else "not identifiable"
        counts[outcome] += 1
    print(f"{path.name}: " + ", ".join(f"{count} {name}" for name, count in counts.most_common()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="results of benchmarks.recovery")
    parser.add_argument("--data", type=Path, help="the folder of benchmark data")
    args = parser.parse_args()
    for file in args.files:
        report(file, args.data)
