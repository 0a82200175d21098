"""NIST's 27 certified nonlinear fits from both starts, beside SciPy's `least_squares`."""

import argparse
import json
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from balmer.formula.arrays import constant_slopes, evaluate
from balmer.formula.text import parse
from balmer.formula.tree import Call, Formula, fold, free_constants, with_constants
from balmer.numeric.curves import fit_constants

DIGITS = 6
_PARAMETER = re.compile(r"\bb(\d)\b")
_TIGHT = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15, "max_nfev": 10_000}


class Fit(NamedTuple):
    name: str
    formula: Formula
    slots: list[int]  # the parameter that each free constant stands for
    X: np.ndarray
    y: np.ndarray
    start: np.ndarray
    certified: np.ndarray

    def at(self, parameters):
        return with_constants(self.formula, parameters[self.slots])


def fits(data):
    for line in (data / "nist" / "models.jsonl").read_text().splitlines():
        record = json.loads(line)
        X = pd.read_csv(data / "nist" / record["file"])
        y = X.pop("y").to_numpy(float)
        y = np.log(y) if record["response"] == "log(y)" else y
        # Only parameters may be decimals. An abs keeps the parser from giving one a minus sign.
        model = re.sub(r"0?\.5", "(1/2)", record["model"])
        formula = parse(_PARAMETER.sub("abs(1.0)", model), list(X.columns))
        formula = _without_abs(formula)
        slots = [int(number) - 1 for number in _PARAMETER.findall(model)]
        for start in ("start1", "start2"):
            values = np.array(record[start]), np.array(record["certified"])
            yield Fit(f"{record['name']} {start}", formula, slots, X.to_numpy(float), y, *values)


def _without_abs(formula):
    def apply(operator, operands):
        return operands[0] if operator.name == "abs" else Call(operator, tuple(operands))

    return fold(formula, lambda leaf: leaf, lambda leaf: leaf, apply)


def by_balmer(fit):
    parameters = fit.start.copy()
    fitted = fit_constants(fit.at(fit.start), fit.X, fit.y, fit.slots)
    parameters[fit.slots] = free_constants(fitted)
    return parameters


def by_scipy(fit):
    """At its best: with exact derivatives and the tightest tolerances."""
    shares = np.eye(len(fit.start))[fit.slots]
    with np.errstate(all="ignore"):
        return least_squares(
            lambda parameters: evaluate(fit.at(parameters), fit.X) - fit.y,
            fit.start,
            lambda parameters: constant_slopes(fit.at(parameters), fit.X) @ shares,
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
    report(parser.parse_args().data)
