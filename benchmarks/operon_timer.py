"""Time pyoperon's evaluator. This runs in Operon's environment, on a job from standard input."""

import json
import sys
import time
import timeit

import numpy as np
import pyoperon as operon


def main():
    job = json.load(sys.stdin)
    table = np.asfortranarray(job["table"], dtype=np.float32)
    data, rows = operon.Dataset(table), operon.Range(0, len(table))
    inputs = sorted(data.Variables, key=lambda variable: variable.Index)

    def node(token):
        if isinstance(token, str):
            return getattr(operon.Node, token.capitalize())()
        if isinstance(token, float):
            return operon.Node.Constant(token)
        leaf = operon.Node.Variable(1.0)
        leaf.HashValue = inputs[token].Hash
        return leaf

    trees = [operon.Tree(list(map(node, tokens))).UpdateNodes() for tokens in job["trees"]]
    repeated, dispatch = trees * job["repeats"], operon.DispatchTable()
    values = np.zeros(len(repeated) * len(table), dtype=np.float32)

    def together():
        operon.EvaluateTrees(repeated, data, rows, values, 1)

    def one_by_one():
        for tree in repeated:
            operon.Evaluate(dispatch, tree, data, rows)

    # CalculateFitness aborts in 0.6.2, so the errors are summed off the clock.
    seconds = min(
        min(timeit.repeat(way, timer=time.process_time, repeat=job["trials"], number=1))
        for way in (together, one_by_one)
    )
    residuals = values.reshape(len(repeated), -1)[: len(trees)] - table[:, -1].astype(float)
    json.dump({"seconds": seconds, "errors": np.mean(residuals**2, axis=1).tolist()}, sys.stdout)


if __name__ == "__main__":
    main()
