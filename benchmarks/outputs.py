"""Time `predict` against the same formula in NumPy, and the report against the table's size."""

import subprocess
import sys
import time
import timeit

import numpy as np

from balmer.discovery import Table
from balmer.finish.result import Equation, Noise, Result
from balmer.formula.arrays import evaluate
from balmer.formula.text import parse
from balmer.formula.tree import free_constants

NAMES = ("a", "b", "c", "d", "e")
FORMULAS = {
    "a*b": lambda a, b, c, d, e: a * b,
    "2.5*a*b/square(c) + 1.2*d": lambda a, b, c, d, e: 2.5 * a * b / c**2 + 1.2 * d,
    "1.5*a*exp(-0.3*b) + sin(c)/d": lambda a, b, c, d, e: (
        1.5 * a * np.exp(-0.3 * b) + np.sin(c) / d
    ),
    "a*b/sqrt(1 - square(c/(d + 5.0))) + 0.2*e**1.7*log(a + b)": lambda a, b, c, d, e: (
        a * b / np.sqrt(1 - (c / (d + 5.0)) ** 2) + 0.2 * e**1.7 * np.log(a + b)
    ),
}


def result_of(texts):
    formulas = [parse(text, NAMES) for text in texts]
    equations = tuple(Equation(formula, 1 / (i + 1), 0.0) for i, formula in enumerate(formulas))
    covariance, noise = np.eye(len(free_constants(formulas[-1]))), Noise("additive", 0.1, 0.0)
    return Result(NAMES, "y", equations, len(texts) - 1, covariance, noise, "within noise", "")


def fastest(function, *arguments, number=1):
    """In CPU seconds, which other programs on the machine disturb less."""
    timer = timeit.Timer(lambda: function(*arguments), timer=time.process_time)
    return min(timer.repeat(9, number)) / number


def time_predict():
    import pandas as pd

    from balmer import SymbolicRegressor

    X = np.random.default_rng(0).uniform(1, 5, (1_000_000, len(NAMES)))
    frame, plain, named = pd.DataFrame(X, columns=NAMES), SymbolicRegressor(), SymbolicRegressor()
    named.feature_names_in_ = np.array(NAMES, dtype=object)
    for text, by_hand in FORMULAS.items():
        plain.results_ = named.results_ = (result_of([text]),)
        np.testing.assert_allclose(plain.predict(X), by_hand(*X.T))
        print(text)
        for kind, model, table in ("array", plain, X), ("frame", named, frame):
            ours, numpy = fastest(model.predict, table), fastest(by_hand, *np.asarray(table).T)
            one = fastest(model.predict, table[:1], number=200)
            million = f"{1e3 * ours:.1f} ms, NumPy {1e3 * numpy:.1f} ms"
            print(f"  {kind}: {million}; one row {1e6 * one:.0f} µs")


def time_report(rows):
    """With the report's own imports, for a front of 25 formulas up to size 97."""
    terms = [f"{1 + i / 10}*{NAMES[i % 5]}**0.{i + 10}" for i in range(16)]
    sums = [" + ".join(terms[: count + 1]) for count in range(len(terms))]
    result = result_of(sorted([*sums, *(f"{text} + a" for text in sums[7:])], key=len))
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, (rows, len(NAMES)))
    y = evaluate(result.formula(), X) + rng.normal(0, 0.1, rows)
    started = time.perf_counter()
    from balmer.report.page import report_page

    size = len(report_page([result], Table(X, {"y": y}, NAMES), [], "").encode())
    print(f"report on {rows:,} rows: {time.perf_counter() - started:.2f} s, {size / 1e6:.2f} MB")


if __name__ == "__main__":
    if sys.argv[1:]:
        time_report(int(sys.argv[1]))
    else:
        for rows in 100, 10_000, 5_000_000:
            subprocess.run([sys.executable, "-m", "benchmarks.outputs", str(rows)], check=True)
        time_predict()
