"""Templates with unknown functions, and what groups, losses and custom operators cost."""

import argparse
import math
import time

import numpy as np
import pandas as pd

from balmer import SymbolicRegressor
from benchmarks import laws

# Model-written. Every variable is drawn from 1 to 4.
TEMPLATES = (
    ("f(x0)*exp(-E/x1) + g(x2)", "0.8*x0**1.5*exp(-3.1/x1) + log(x2 + 0.6)"),
    ("A*x0**n*f(x1)", "2.3*x0**0.62*tanh(0.7*x1)"),
    ("f(x0)*g(x1)*h(x2)", "x0/(1.7 + x0)*exp(-0.4*x1**2)*(1 + 0.3*x2)"),
    ("f(x0) + g(x1) + h(x2)", "sin(2.1*x0) + 0.5*x1*log(x1) + 1.9/(x2 + 0.8)"),
    ("f(x0)/(K + g(x1, x2))", "3.2*x0**2/(1.4 + x1*exp(-0.5*x2))"),
    ("sqrt(f(x0) + g(x1))", "sqrt(1.3*x0**3 + 2.2*exp(0.6*x1))"),
    ("exp(f(x0, x1))", "exp(0.9*cos(x0)/x1 + 0.2*x0)"),
    ("f(x0)*sin(w*x1 + p)", "1.6*exp(-0.35*x0)*sin(4.3*x1 + 0.7)"),
    ("f(x0/x1)*x2", "x2*(1 - exp(-1.8*x0/x1))"),
    ("f(x0 - v*x1)", "1/(1 + 0.7*(x0 - 1.3*x1)**2)"),
    ("f(x0, x1) - f(x1, x0)", "x0**2*exp(-0.5*x1) - x1**2*exp(-0.5*x0)"),
    ("f(x0)*x2 + g(x1)*x2**2", "x2*2.4/(x0 + 1.1) + x2**2*0.3*sqrt(x1)"),
    ("f(g(x0) + x1)", "1.2*cos(0.6*x0**2 + x1)"),
    ("1/(1/f(x0) + 1/g(x1))", "1/(1/(2.1*x0**0.8) + 1/(0.7*exp(0.9*x1)))"),
    ("f(x0)*g(x1) + h(x2)", "(1 + 0.4*x0**2)*cos(1.3*x1) + 0.8*sqrt(x2)"),
    ("sin(f(x0))*x1", "x1*sin(0.3*x0**2 + 0.2)"),
)


def timed(X, y, options, **given):
    started = time.process_time()
    model = SymbolicRegressor(**{"random_state": 0, "n_jobs": 1, **options}).fit(X, y, **given)
    return model, time.process_time() - started


def templates(limit, noise):
    found, seconds = 0, 0.0
    for template, formula in TEMPLATES:
        variables = [{"name": f"x{i}", "low": 1, "high": 4} for i in range(3)]
        law = laws.Law.from_record({"name": template, "formula": formula, "variables": variables})
        table = laws.sample(law, noise=noise)
        model, spent = timed(table.X, table.y, {"template": template, **limit})
        found, seconds = found + (not (fault := table.judge(model.sympy()))), seconds + spent
        if fault:
            print(f"  {template}: {fault}, {model.sympy()}")
    print(f"templates, noise {noise}: {found} of {len(TEMPLATES)}, in {seconds:.1f} CPU seconds")


def groups():
    """The ungrouped table has the same inputs and noise, and one value for each constant."""
    rng = np.random.default_rng(0)
    X, group = pd.DataFrame({"t": rng.uniform(0, 5, 2000)}), np.arange(2000) % 50
    amplitudes, errors = rng.uniform(1, 3, 50), 0.02 * rng.standard_normal(2000)
    same, differing = (a * X.t * np.exp(-0.7 * X.t) + 0.4 + errors for a in (2, amplitudes[group]))
    for template in ("a[group]*t*exp(-k*t) + b", "a[group]*f(t) + b", None):
        plain = {"template": template and template.replace("[group]", ""), "max_evals": 50_000}
        alone = min(timed(X, same, plain)[1] for _ in range(2))
        model, spent = timed(X, differing, plain | {"template": template}, groups=group)
        print(f"50 groups, {template}: {spent:.3f} s, {spent / alone:.2f} times; {model.sympy()}")


def gauss(u):
    return math.exp(-u * u)


def absolute(y, prediction):
    return abs(y - prediction)


def plugins():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (500, 3))
    y = np.exp(-((X[:, 0] - X[:, 1]) ** 2)) * np.log(X.sum(axis=1)) + rng.normal(0, 0.01, 500)
    cases = {
        "default loss": {},
        "built-in loss": {"loss": "absolute"},
        "Python loss": {"loss": absolute},
        "built-in operator": {"operators": [*"+-*/", "exp"]},
        "operator as a formula": {"operators": [*"+-*/", "gauss(u) = exp(-u**2)"]},
        "Python operator": {"operators": [*"+-*/", gauss]},
    }
    for name, options in cases.items():
        first = timed(X, y, options | {"max_evals": 1})[1]
        model, spent = timed(X, y, options | {"max_evals": 60_000})
        print(f"{name}: {model.n_evals_ / spent:,.0f} candidates a second, after {first:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=("templates", "groups", "plugins"))
    parser.add_argument("--time-limit", type=float, default=10.0, help="for each template")
    parser.add_argument("--max-evals", type=int)
    args = parser.parse_args()
    timed([[1], [2], [3]], [1, 4, 9], {"template": "f(x0)", "max_evals": 1})  # compiles
    for level in (0, 0.01) if "templates" in args.parts else ():
        templates({"time_limit": args.time_limit, "max_evals": args.max_evals}, level)
    for part in {"groups", "plugins"}.intersection(args.parts):
        globals()[part]()
