"""Plot laws recovered against CPU seconds per law, one line for each system."""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from benchmarks import peers, recovery, runner

POINT = ["system", "time_limit"]


def curves(records, suite):
    """Mean `cpu` and `recovered` by system and time limit, and the number of laws behind them.

    Only plain tables count, and only the laws that every point has run, so points compare.
    """
    runs = pd.DataFrame(
        record["trial"] | {"cpu": record["cpu"], "recovered": not recovery.cause_of_miss(record)}
        for record in records
        if record["trial"]["suite"] == suite and record["trial"].get("variant") == {}
    )
    if runs.empty:
        raise ValueError(f"the files hold no plain runs of {suite}")
    runs = runs.drop_duplicates([*POINT, "name", "seed"], keep="last")
    shared = set.intersection(*(set(names) for _, names in runs.groupby(POINT)["name"]))
    if not shared:
        raise ValueError("no law was run by every system at every time limit")
    by_law = runs[runs["name"].isin(shared)].groupby([*POINT, "name"])[["cpu", "recovered"]].mean()
    return by_law.groupby(POINT).mean(), len(shared)


def draw(points, title):
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for system, line in points.groupby("system"):
        style = {"color": "black", "linewidth": 2.5} if system == "balmer" else {}
        label = peers.LABELS.get(system, system)
        axes.plot(line["cpu"], 100 * line["recovered"], "o-", label=label, clip_on=False, **style)
    axes.set(xscale="log", ylim=(0, 100), title=title)
    axes.set(xlabel="CPU seconds per law", ylabel="Laws recovered (%)")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="results of benchmarks.recovery")
    parser.add_argument("--suite", default="feynman")
    parser.add_argument("--output", type=Path, default=runner.RESULTS / "recovery.svg")
    args = parser.parse_args(argv)
    if missing := [str(path) for path in args.files if not path.is_file()]:
        parser.error(f"no such file: {', '.join(missing)}")
    try:
        points, count = curves([r for path in args.files for r in runner.read(path)], args.suite)
    except ValueError as error:
        parser.exit(2, f"{error}\n")
    args.output.parent.mkdir(parents=True, exist_ok=True)
    draw(points, f"{count} {args.suite.capitalize()} laws, one core").savefig(args.output)
    print(points.round(3).to_string())


if __name__ == "__main__":
    main()
