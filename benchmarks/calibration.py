"""Whether balmer is as sure as it should be: verdicts on pure noise, and coverage of intervals."""

import argparse
import itertools

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from balmer import SymbolicRegressor
from balmer.formula.arrays import constant_slopes, evaluate
from balmer.formula.text import parse
from balmer.formula.tree import free_constants, with_constants

NOISE_ROWS, NOISE_COLUMNS = (10, 30, 100, 1000, 10_000), (1, 3, 10)
LAW_ROWS, LEVEL = (30, 300), 0.01
LAWS = ("{}*a*b", "{}*a + {}*b", "{}*a**{}", "{}*exp(-{}*a)", "{}*a/(b + {})")
NORMAL_95 = 1.96


def search(X, y, seed, limits):
    return SymbolicRegressor(random_state=seed, n_jobs=1, **limits).fit(X, y)


def pure_noise(runs, limits):
    records = []
    for rows, columns, seed in itertools.product(NOISE_ROWS, NOISE_COLUMNS, range(runs)):
        rng = np.random.default_rng([rows, columns, seed])
        # Every other table has a mean far from zero, as most measurements do.
        X, y = rng.uniform(1, 5, (rows, columns)), 10 * (seed % 2) + rng.standard_normal(rows)
        nothing = search(X, y, seed, limits).verdict_ == "nothing found"
        records.append({"rows": rows, "columns": columns, "nothing found": nothing})
    return pd.DataFrame(records)


def true_constants(formula, law, X):
    """The constants with which the formula is the law, or None if it has another form.

    The search may write a law in its own way, so its constants need not be those of `law`.
    """
    start, truth = free_constants(formula), evaluate(law, X)
    if len(start) != len(free_constants(law)):
        return None
    fit = least_squares(
        lambda values: evaluate(with_constants(formula, values), X) / truth - 1,
        start,
        lambda values: constant_slopes(with_constants(formula, values), X) / truth[:, None],
        x_scale="jac",
        xtol=1e-14,
        ftol=None,
        gtol=None,
    )
    return fit.x if np.abs(fit.fun).max() < 1e-9 else None


def intervals(runs, limits):
    records = []
    cases = itertools.product(LAWS, ("additive", "relative"), LAW_ROWS, range(runs))
    for case, (form, kind, rows, seed) in enumerate(cases):
        rng = np.random.default_rng(case)
        law = parse(form.format(*rng.uniform(0.5, 2, 2)), "ab")
        X = rng.uniform(1, 5, (rows, 2))
        truth = evaluate(law, X)
        scale = truth if kind == "relative" else np.sqrt(np.mean(truth**2))
        model = search(X, truth + LEVEL * scale * rng.standard_normal(rows), seed, limits)
        expected = true_constants(model.results_[0].formula(), law, X)
        record = {"noise": kind, "rows": rows, "runs": 1, "right form": int(expected is not None)}
        if expected is not None:
            distances = np.abs(model.constants_.value - expected) / model.constants_.stderr
            record |= {"constants": len(distances), "covered": (distances < NORMAL_95).sum()}
        records.append(record)
    return pd.DataFrame(
        records, columns=["noise", "rows", "runs", "right form", "constants", "covered"]
    )


def report(runs, limits):
    verdicts = pure_noise(runs, limits)
    print(verdicts.pivot_table("nothing found", "rows", "columns").round(2))
    print(f"Nothing found in {verdicts['nothing found'].mean():.1%} of {len(verdicts)} tables.\n")
    counts = intervals(runs, limits).groupby(["noise", "rows"]).sum().astype(int)
    covered, constants = counts.covered.sum(), counts.constants.sum()
    print(counts)
    print(f"95% intervals cover {covered / constants:.1%} of {constants} constants.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10, help="for each of the 35 kinds of table")
    parser.add_argument("--time-limit", type=float, default=10, metavar="SECONDS")
    parser.add_argument("--max-evals", type=int, metavar="N")
    args = parser.parse_args()
    report(args.runs, {"time_limit": args.time_limit, "max_evals": args.max_evals})
