"""Time `predict` against the same formula in NumPy, reports against their size, and reading."""

import itertools
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

from balmer.discovery import Table
from balmer.dynamics.series import Series, Trajectory
from balmer.dynamics.simulation import simulate
from balmer.dynamics.system import System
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


def result_of(texts, names=NAMES):
    formulas = [parse(text, names) for text in texts]
    equations = tuple(Equation(formula, 1 / (i + 1), 0.0) for i, formula in enumerate(formulas))
    covariance, noise = np.eye(len(free_constants(formulas[-1]))), Noise("additive", 0.1, 0.0)
    return Result(names, "y", equations, len(texts) - 1, covariance, noise, "within noise", "")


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


def time_system_report(rows):
    """With the report's own imports, for Lorenz's system at a step of 0.01."""
    names, laws = ("x", "y", "z", "t"), ("10*(y - x)", "x*(28 - z) - y", "x*y - 8*z/3")
    system = System("ode", 1, tuple(result_of([law], names) for law in laws))
    t, u = 0.01 * np.arange(rows), np.zeros((rows, 0))
    x = np.resize(simulate(system, np.full(3, 10.0), t[:2000], u[:2000]).x, (rows, 3))
    started = time.perf_counter()
    from balmer.report.page import system_page

    size = len(system_page(system, Series((Trajectory(t, x, u),), names[:3]), [], "").encode())
    seconds = time.perf_counter() - started
    print(f"report on Lorenz at {rows:,} times: {seconds:.2f} s, {size / 1e6:.2f} MB")


def time_reading():
    from balmer.io.tables import read_table

    for (count, digits), marks in itertools.product([(10, 17), (5, 5)], [",.", ";,"]):
        rows = np.random.default_rng(0).uniform(0, 100, (20_000, count))
        header = ",".join(f"c{i}" for i in range(count)) + "\r\n"
        body = "".join(",".join(f"{value:.{digits}g}" for value in row) + "\r\n" for row in rows)
        header, body = (text.translate(str.maketrans(",.", marks)) for text in (header, body))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            path.write_bytes((header + body * (10**8 // len(body))).encode())
            started, used = time.perf_counter(), time.process_time()
            read_table(path)
            wall, used = time.perf_counter() - started, time.process_time() - used
        kind = f"100 MB, {count} columns of {digits} digits, marks {marks!r}"
        print(f"{kind}: {wall:.1f} s, {used:.1f} s of processor time")


def time_reports():
    """Each in a new process, which has yet to import the report."""
    for call in [*(f"time_report({n})" for n in (100, 5_000_000)), "time_system_report(10**6)"]:
        code = f"from benchmarks.outputs import *; {call}"
        subprocess.run([sys.executable, "-c", code], check=True)


if __name__ == "__main__":
    parts = {"reports": time_reports, "predict": time_predict, "reading": time_reading}
    for name in sys.argv[1:] or parts:
        parts[name]()
