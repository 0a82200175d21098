"""The evaluator against pyoperon's: mean squared errors of the same trees on the same rows.

balmer computes in float64, and pyoperon's wheels in float32. Operon is timed on values alone,
without the sum, and by the faster of its two calls.
"""

import json
import subprocess
import time
from pathlib import Path

import numpy as np

from balmer.formula.arrays import evaluate
from balmer.formula.tree import Constant, Variable, call, fold, size
from balmer.numeric.evaluator import new_evaluator
from balmer.numeric.structs import view
from balmer.numeric.trees import Node, pack
from benchmarks import peers
from benchmarks.batch import Batch, score

ROWS = (256, 1000, 10_000, 100_000)
FUNCTIONS = {"arithmetic": (), "transcendental": ("exp", "log", "sin", "cos", "tanh")}
TREES, COLUMNS, TRIALS = 100, 5, 3
ROWS_PER_TRIAL = 100_000


def random_tree(rng, nodes, functions):
    if nodes < 3:
        column = Variable(int(rng.integers(COLUMNS)))
        return Constant(rng.uniform(0.5, 2)) if rng.random() < 0.3 else column
    if functions and rng.random() < 0.35:
        return call(rng.choice(functions), random_tree(rng, nodes - 1, functions))
    left = rng.integers(1, nodes - 1)
    operands = (random_tree(rng, part, functions) for part in (left, nodes - 1 - left))
    return call(rng.choice(["add", "sub", "mul", "div"]), *operands)


def tame_trees(rng, X, functions):
    """Trees that float32 can evaluate too, so that the two results can be compared."""
    trees = []
    while len(trees) < TREES:
        tree = random_tree(rng, rng.integers(10, 51), functions)
        if all((np.abs(evaluate(tree, rows)) < 1e4).all() for rows in (X[:256], X)):
            trees.append(tree)
    return trees


def time_balmer(trees, X, y, repeats):
    nodes, errors = [node for tree in trees for node in pack(tree)], np.empty(len(trees))
    batch = Batch(view((Node * len(nodes))(*nodes)), view(errors))
    machine, seconds = new_evaluator(X, y), []
    score.prepare()
    for _ in range(TRIALS):
        started = time.process_time()
        score(machine, batch, repeats)
        seconds.append(time.process_time() - started)
    return min(seconds), errors


def _postfix(tree):
    """Operon's order has the last operand first."""
    return fold(
        tree,
        lambda leaf: [leaf.column],
        lambda leaf: [leaf.value],
        lambda op, operands: [*(token for part in operands[::-1] for token in part), op.name],
    )


def time_operon(trees, X, y, repeats):
    table, tokens = np.column_stack([X, y]).tolist(), list(map(_postfix, trees))
    job = {"table": table, "trees": tokens, "repeats": repeats, "trials": TRIALS}
    command = [*peers.python("operon"), "-P", Path(__file__).with_name("operon_timer.py")]
    reply = json.loads(subprocess.check_output(command, input=json.dumps(job), text=True))
    return reply["seconds"], np.array(reply["errors"])


def report():
    rng = np.random.default_rng(0)
    X, y = rng.uniform(1, 5, (max(ROWS), COLUMNS)), rng.standard_normal(max(ROWS))
    print("Billions of node evaluations a CPU second")
    print(f"{'trees':<16}{'rows':>8}{'balmer':>8}{'Operon':>8}{'ratio':>7}")
    for kind, functions in FUNCTIONS.items():
        trees = tame_trees(rng, X, functions)
        for rows in ROWS:
            job = trees, X[:rows], y[:rows], (repeats := ROWS_PER_TRIAL // rows)
            (ours, errors), (theirs, expected) = time_balmer(*job), time_operon(*job)
            if np.isclose(errors, expected, rtol=0.01).mean() < 0.9:
                raise RuntimeError("The two evaluators disagree, so their times do not compare.")
            work = sum(map(size, trees)) * rows * repeats / 1e9
            print(
                f"{kind:<16}{rows:>8}{work / ours:>8.2f}{work / theirs:>8.2f}{theirs / ours:>7.1f}"
            )


if __name__ == "__main__":
    report()
