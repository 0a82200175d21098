"""Sort balmer's misses on noisy data: did the search fail, or does the law lose on the criterion?

A law is not identifiable if its description is longer than that of the formula returned, or if
tightening it on the same table already takes a part away. No search could then have chosen it.
"""

import argparse
import math
from collections import Counter
from pathlib import Path

import numpy as np
import sympy

from balmer.formula.operators import OPCODES, operators_named
from balmer.formula.symbolic import to_sympy
from balmer.numeric.trees import VARIABLE, Node
from balmer.search.archive import entries, new_front
from balmer.search.epoch import Island, run_epoch
from balmer.search.form import MAX_SIZE, PRODUCT, SUM
from balmer.search.noise import MODELS, Rows, likeliest
from balmer.search.problem import DEFAULT_OPERATORS, new_grammar, new_sample
from balmer.search.spelling import spell
from balmer.search.workspace import new_workspace
from benchmarks import laws, runner
from benchmarks.parametric import evaluate


def _node(op, value, free, children=(), column=0):
    below = [node for child in children for node in child]
    return [Node(value, column, 1 + len(below), op, free), *below]


def _group(op, exponent, expression):
    terms = map(_product, sympy.Add.make_args(expression))
    return _node(op, float(exponent), not exponent.is_Rational, terms)


def _product(expression):
    number, rest = expression.as_independent(*expression.free_symbols, as_Add=False)
    factors = [] if rest == 1 else map(_factor, sympy.Mul.make_args(rest))
    return _node(PRODUCT, float(number), True, factors)


def _factor(expression):
    base, exponent = expression.args if expression.is_Pow else (expression, sympy.S.One)
    if exponent.free_symbols:
        return _group(OPCODES["exp"], sympy.S.One, exponent * sympy.log(base))
    if base.is_Symbol:
        column = int(base.name[1:])
        return _node(VARIABLE, float(exponent), not exponent.is_Rational, column=column)
    if base.is_Function:
        return _group(OPCODES[base.func.__name__.lower()], exponent, base.args[0])
    return _group(SUM, exponent, base)


def refereed(expression, X, sample):
    """The description length that the search's referee gives a formula, and what it made of it."""
    island, front = Island(front=new_front()), new_front()
    entrant = island.front.by_size[1]
    for index, node in enumerate(_group(SUM, sympy.S.One, expression)):
        entrant.tree[index] = node
    entrant.length, entrant.loss, entrant.news = 0.0, 1.0, True
    grammar = new_grammar(X, operators_named(DEFAULT_OPERATORS), MAX_SIZE)
    run_epoch(new_workspace(len(X), 1), island, grammar, sample, sample, front, 0)
    for entry in entries(front):
        names = [f"x{i}" for i in range(X.shape[1])]
        return entry.length, to_sympy(spell(entry.tree, DEFAULT_OPERATORS), names)
    return math.inf, expression


def is_identifiable(table, returned):
    rows = Rows(table.X, table.y, np.ones(len(table.y)))
    truth = evaluate(table.law.formula, table.X)
    sample = new_sample(table.X, table.y, likeliest(MODELS, rows, truth).weights(rows, truth))
    length, tightened = refereed(table.law.formula, table.X, sample)
    survives = table.judge(tightened, as_returned=False) is None
    return survives and length < refereed(returned, table.X, sample)[0]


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
