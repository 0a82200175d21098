"""Invent laws, so that there are always problems that nobody has tuned on."""

import numpy as np
import sympy

from benchmarks.judge import judge
from benchmarks.parametric import Parametric, size

# {a} and {b} are subformulas, {c} a constant and {p} an exponent; the number is the share.
SHAPES = {
    "({a})*({b})": 6,
    "({a})/({b})": 4,
    "{a}+{c}*({b})": 3,
    "{a}-{c}*({b})": 2,
    "{a}+{b}": 1,
    "{c}+{a}": 3,
    "({a})**2": 2,
    "({a})**{p}": 1.5,
    "sqrt({a})": 1,
    "exp(-{c}*({a}))": 2,
    "log({a})": 1,
    "sin({c}*({a}))": 1,
    "cos({c}*({a}))": 1,
    "tanh({c}*({a}))": 0.5,
}


def propose(rng):
    """A random law in the format of the suites' files. It may well be degenerate."""
    names = [f"v{i}" for i in range(rng.integers(1, 5))]
    shares = np.array(list(SHAPES.values()))

    def constant():
        return f"{10 ** rng.uniform(-1, 0.7):.3g}"

    def grow(steps):
        if steps == 0:
            return rng.choice(names)
        shape = rng.choice(list(SHAPES), p=shares / shares.sum())
        second = rng.integers(steps) if "{b}" in shape else 0
        a, b = grow(steps - 1 - second), grow(second)
        return shape.format(a=a, b=b, c=constant(), p=f"{rng.uniform(0.2, 2.8):.2f}")

    def variable(name):
        if rng.random() < 0.25:
            return {"name": name, "low": 0.1, "high": 10, "scale": "log"}
        low = round(rng.uniform(0.2, 2), 1)
        return {"name": name, "low": low, "high": low + rng.integers(2, 6), "scale": "linear"}

    return {
        "formula": f"{10 ** rng.uniform(-3, 3):.3g}*({grow(rng.integers(3, 9))})",
        "variables": [variable(name) for name in names],
    }


def is_degenerate(formula, X):
    """Whether the formula is trivial, undefined, spiky or not identifiable on 600 rows X."""
    if not 7 <= size(formula) <= 30 or len(formula.free_symbols) < X.shape[1]:
        return True
    if formula.has(sympy.I, sympy.zoo, sympy.nan):
        return True
    model = Parametric(formula)
    y, jacobian = model(model.constants, X)
    if not (np.isfinite(jacobian).all() and np.abs(y).max() < 1e100):
        return True
    low, median, high = np.quantile(np.abs(y), [0.25, 0.5, 0.75])
    if high - low <= 0.05 * median or np.abs(y).max() > 100 * median:
        return True
    influence = np.abs(jacobian * model.constants).mean(axis=0) / np.abs(y).mean()
    if ((influence < 0.02) | (influence > 30)).any():
        return True
    return judge(formula, formula, X, y) is not None
