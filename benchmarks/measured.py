"""Score a system on held-out rows of measured tables, beside a line and gradient boosting."""

import numpy as np
import pandas as pd
import sympy

from benchmarks import runner
from benchmarks.parametric import size
from benchmarks.worker import WorkerLost

BASELINES = ("linear", "boosting")


def tables(data):
    """Each table's file, by name. The last column is the target."""
    return {path.stem: path for path in [*sorted(data.glob("real/*.csv")), data / "yacht.csv"]}


def split(rows, seed):
    """The training rows and the held-out quarter."""
    order = np.random.default_rng(seed).permutation(rows)
    return order[rows // 4 :], order[: rows // 4]


def score(y, predictions):
    """R², floored at 0. One prediction that is not finite scores 0."""
    with np.errstate(all="ignore"):
        r2 = 1 - np.mean((y - predictions) ** 2) / np.var(y)
    return float(r2) if r2 > 0 else 0.0


def perform(trial, path, worker):
    table = pd.read_csv(path).to_numpy(float)
    X, y = table[:, :-1], table[:, -1]
    train, test = split(len(y), trial["seed"])
    record = worker.fit(X[train], y[train], trial["time_limit"], trial["seed"], X[test])
    record["r2"] = score(y[test], np.array(record.pop("predictions", np.nan)))
    if "formula" in record:
        formula = sympy.sympify(record["formula"])
        record |= {"formula": str(formula), "size": size(formula)}
    return record


def report(system, records):
    """A row for each table and a summary, from {system or baseline: records in one order}."""
    own = pd.DataFrame(records[system]).reindex(columns=["trial", "size", "error"])
    r2 = pd.DataFrame({name: [run["r2"] for run in runs] for name, runs in records.items()})
    names = own["trial"].str["name"].rename("table")
    rows = r2.groupby(names, sort=False).mean().round(3)
    rows["size"] = own["size"].groupby(names).median()
    poor = r2[system] < r2["linear"] - 0.1
    means = ", ".join(f"{name} {mean:.3f}" for name, mean in r2.mean().items())
    lines = [
        rows.to_string(),
        f"mean test R²: {means}",
        f"median size: {own['size'].median():g}",
        f"more than 0.1 below linear regression: {poor.sum()} of {len(poor)} ({poor.mean():.1%})",
        *(f"error on {names[i]}: {error}" for i, error in own["error"].dropna().items()),
    ]
    return "\n".join(lines)


def main(argv=None):
    parser = runner.argument_parser(__doc__, seeds=5)
    args = parser.parse_args(argv)
    if args.data is None:
        parser.error("the measured tables need the data folder: pass --data DIR")
    paths = tables(args.data)

    def run(system, limit):
        common = {"system": system, "suite": "measured", "time_limit": limit}
        trials = [
            common | {"seed": seed, "name": name}
            for seed in range(args.first_seed, args.first_seed + args.seeds)
            for name in runner.select(list(paths), args)
        ]
        return runner.run(
            trials, lambda trial, worker: perform(trial, paths[trial["name"]], worker), args
        )

    try:
        for limit in args.time_limit:
            records = {system: run(system, limit) for system in (args.system, *BASELINES)}
            print(f"{args.system}, {limit:g} s\n{report(args.system, records)}")
    except (ValueError, OSError, WorkerLost) as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
