"""Measure GeneticRegressor: its speed beside gplearn, its memory, and what online learning gains.

Each timed fit runs in a fresh process on one core. gplearn imports this file in its own
environment, so balmer is imported only inside functions.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.worker import ONE_CORE

# gplearn's defaults, but with full initial trees, the RMSE, and balmer's rate of point mutation.
POPULATION, GENERATIONS, TOURNAMENT, PENALTY = 1000, 20, 20, 0.001
SHARES = {"crossover": 0.9, "subtree": 0.01, "hoist": 0.01, "point": 0.01, "reproduction": 0.07}
OPERATORS = ("add", "sub", "mul", "div")

# The second has nothing to hold its trees back, so they grow to the limit on size.
CROWDS = {
    "defaults": {"generations": 30},
    "plain selection": {"generations": 30, "tournament_size": 20, "selection": "plain"},
}


def table(rows):
    X = np.random.default_rng(0).uniform(-1, 1, (rows, 4))
    return X, X[:, 0] ** 2 - np.sin(3 * X[:, 1]) + X[:, 2] * X[:, 3] + 0.7


def _balmer(rows, seed):
    from balmer import GeneticRegressor

    model = GeneticRegressor(
        population_size=POPULATION,
        generations=GENERATIONS - 1,  # gplearn counts the random generation too.
        tournament_size=TOURNAMENT,
        selection="plain",
        patience=None,
        shares=SHARES,
        operators=OPERATORS,
        constant_range=(-1, 1),
        initial_depth=(2, 6),
        max_size=200,
        size_penalty=PENALTY,
        random_state=seed,
    )
    GeneticRegressor(generations=1).fit(*table(20))
    return _timed(model, rows) | {"size": model.history_["mean_size"].mean()}


def _gplearn(rows, seed):
    from gplearn.genetic import SymbolicRegressor

    model = SymbolicRegressor(
        population_size=POPULATION,
        generations=GENERATIONS,
        tournament_size=TOURNAMENT,
        p_crossover=SHARES["crossover"],
        p_subtree_mutation=SHARES["subtree"],
        p_hoist_mutation=SHARES["hoist"],
        p_point_mutation=SHARES["point"],
        p_point_replace=0.2,
        function_set=OPERATORS,
        const_range=(-1, 1),
        init_depth=(2, 6),
        init_method="full",
        metric="rmse",
        parsimony_coefficient=PENALTY,
        random_state=seed,
    )
    return _timed(model, rows) | {"size": np.mean(model.run_details_["average_length"])}


def _timed(model, rows):
    X, y = table(rows)
    started = time.process_time()
    model.fit(X, y)
    return {"seconds": time.process_time() - started, "r2": model.score(X, y)}


def _crowd(name, population):
    from balmer import GeneticRegressor

    model = GeneticRegressor(population_size=population, random_state=0, **CROWDS[name])
    record = _timed(model, 64) | {"size": model.history_["mean_size"].max()}
    unit = 1 if sys.platform == "darwin" else 1024
    return record | {"bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit}


FITS = {"balmer": _balmer, "gplearn": _gplearn, "crowd": _crowd}


def in_process(fit, *arguments):
    """The record of one of FITS, from a process of its own."""
    command = [*peers.python(fit), "-m", "benchmarks.genetic", "fit", json.dumps([fit, *arguments])]
    root, environment = Path(__file__).parent.parent, os.environ | ONE_CORE
    done = subprocess.run(command, cwd=root, env=environment, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def speed(args):
    print(
        "rows   seconds: balmer  gplearn   ratio   mean size: balmer  gplearn   R²: balmer  gplearn"
    )
    for rows in args.rows:
        ours, theirs = (
            [in_process(system, rows, seed) for seed in range(args.seeds)]
            for system in ("balmer", "gplearn")
        )
        seconds, size, r2 = (
            [np.mean([run[key] for run in runs]) for runs in (ours, theirs)]
            for key in ("seconds", "size", "r2")
        )
        print(
            f"{rows:<7}{seconds[0]:15.3f}{seconds[1]:9.1f}{seconds[1] / seconds[0]:8.0f}"
            f"{size[0]:20.0f}{size[1]:9.0f}{r2[0]:13.3f}{r2[1]:9.3f}",
            flush=True,
        )


def memory(args):
    for name in CROWDS:
        run = in_process("crowd", name, args.population)
        print(
            f"{name}: {run['bytes'] / 1e9:.2f} GB at the peak, {run['seconds']:.0f} s, "
            f"up to {run['size']:.0f} nodes a tree on average",
            flush=True,
        )


def learning(args):
    import pandas as pd

    from balmer.evolution.plan import CAO_ONLINE
    from balmer.papers.yacht import Table
    from benchmarks.measured import tables

    options = {"plain": {}, "online": CAO_ONLINE, "control": CAO_ONLINE | {"dpmogp": None}}
    rows = {}
    for name, path in tables(args.data).items():
        cells = pd.read_csv(path).to_numpy(float)
        data = Table(cells[:, :-1], cells[:, -1])
        arms = {arm: data.arm(each) for arm, each in options.items()}
        rows[name] = {arm: each.median for arm, each in arms.items()}
        rows[name] |= {f"p {arm}": arms["online"].p(arms[arm]) for arm in ("plain", "control")}
    results = pd.DataFrame(rows).T
    print(results.to_string(float_format="{:.3g}".format))
    for arm in ("plain", "control"):
        clear, ahead = results[f"p {arm}"] < 0.05, results["online"] > results[arm]
        wins, losses = (clear & ahead).sum(), (clear & ~ahead).sum()
        print(f"online against {arm}: {wins} wins and {losses} losses in {len(results)} tables")


def _fit(args):
    name, *arguments = json.loads(args.request)
    print(json.dumps(FITS[name](*arguments)))


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True, metavar="{speed,memory,learning}")

    def command(name, run, **options):
        subparser = commands.add_parser(name, **options)
        subparser.set_defaults(run=run)
        return subparser.add_argument

    add = command("speed", speed, help="CPU time beside gplearn, at equal settings")
    add("--rows", type=int, nargs="+", default=[20, 500, 5000])
    add("--seeds", type=int, default=2)
    add = command("memory", memory, help="the peak memory of a large population")
    add("--population", type=int, default=1_000_000)
    add = command("learning", learning, help="online learning against plain GP and a control")
    add("--data", type=Path, required=True, metavar="DIR", help="the folder of benchmark data")
    command("fit", _fit)("request")
    args = parser.parse_args(argv)
    try:
        args.run(args)
    except (ValueError, OSError) as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
