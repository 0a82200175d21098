"""NIST's 27 certified nonlinear fits: as templates, and from both starts beside SciPy."""

import argparse
import json
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from balmer import SymbolicRegressor
from balmer.formula.arrays import constant_slopes, evaluate
from balmer.formula.tree import Formula, fitted, free_constants, with_constants
from balmer.knowledge.reading import Vocabulary, read_template
from balmer.knowledge.units import spellings
from benchmarks.fitting import fit_constants

DIGITS = 6
_TIGHT = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15, "max_nfev": 10_000}
# Lanczos1's certified sum of squares is its data's rounding to 13 digits.
_ROUNDING = 1e-24


class Fit(NamedTuple):
    name: str
    formula: Formula
    X: np.ndarray
    y: np.ndarray
    start: np.ndarray
    certified: np.ndarray

    def at(self, parameters):
        return with_constants(self.formula, parameters)


def models(data):
    for line in (data / "nist" / "models.jsonl").read_text().splitlines():
        record = json.loads(line)
        X = pd.read_csv(data / "nist" / record["file"])
        y = X.pop("y").to_numpy(float)
        yield record, X, np.log(y) if record["response"] == "log(y)" else y


def fits(data):
    for record, X, y in models(data):
        formula = read_template(record["model"], Vocabulary(spellings(X), (), "", 0, 0)).skeleton
        order = [record["parameters"].index(leaf.name) for leaf in fitted(formula)]
        for start in ("start1", "start2"):
            values = np.array(record[start])[order], np.array(record["certified"])[order]
            yield Fit(f"{record['name']} {start}", formula, X.to_numpy(float), y, *values)


def as_template(record, X, y, seed):
    """Whether a fit with no starts has the certified residual, and standard errors to 3 digits.

    Like terms may change places, so the errors are compared in sorted order.
    """
    model = SymbolicRegressor(template=record["model"], random_state=seed, n_jobs=1).fit(X, y)
    minimal = np.sum((model.predict(X) - y) ** 2) <= (1 + 1e-6) * record["rss"] + _ROUNDING
    errors = np.sort(model.constants_.stderr) / np.sort(record["certified_sd"])
    return bool(minimal), bool(np.abs(errors - 1).max() < 1e-3)


def report_templates(data, seeds):
    as_template(*next(models(data)), 0)  # compiles
    for seed in range(seeds):
        outcomes, seconds = {}, []
        for record, X, y in models(data):
            started = time.process_time()
            outcomes[record["name"]] = as_template(record, X, y, seed)
            seconds.append(time.process_time() - started)
        minimal, precise = np.sum(list(outcomes.values()), axis=0)
        print(
            f"templates, seed {seed}: {minimal} of {len(outcomes)} reach the residual, {precise} "
            f"the errors; CPU seconds: median {np.median(seconds):.2f}, most {max(seconds):.2f};",
            *(name for name, outcome in outcomes.items() if not all(outcome)),
        )


def by_balmer(fit):
    return np.array(free_constants(fit_constants(fit.at(fit.start), fit.X, fit.y)))


def by_scipy(fit):
    """At its best: with exact derivatives and the tightest tolerances."""
    with np.errstate(all="ignore"):
        return least_squares(
            lambda parameters: evaluate(fit.at(parameters), fit.X) - fit.y,
            fit.start,
            lambda parameters: constant_slopes(fit.at(parameters), fit.X),
            **_TIGHT,
        ).x


def digits(parameters, fit):
    """Correct digits in the worst parameter. NIST certifies 11."""
    return -np.log10(np.clip(np.abs(parameters / fit.certified - 1).max(), 1e-11, 1))


def is_minimal(parameters, fit):
    """Whether the sum of squares is the certified one. Like terms may have changed places."""
    found, certified = (evaluate(fit.at(p), fit.X) - fit.y for p in (parameters, fit.certified))
    return found @ found <= (1 + 1e-6) * (certified @ certified)


def report(data):
    for solver, solve in (("balmer", by_balmer), ("SciPy", by_scipy)):
        results = [(solve(fit), fit) for fit in fits(data)]
        missed = [result for result in results if not digits(*result) >= DIGITS]
        print(f"{solver}: {len(results) - len(missed)} of {len(results)} reach {DIGITS} digits")
        for parameters, fit in missed:
            place = "the certified" if is_minimal(parameters, fit) else "a larger"
            print(f"  {fit.name} ends at {place} sum of squares")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of benchmark data")
    parser.add_argument("--seeds", type=int, default=3, help="for the fits with no starts")
    args = parser.parse_args()
    report(args.data)
    report_templates(args.data, args.seeds)
