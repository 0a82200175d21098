"""Systems of differential equations: their series, and the judging of what is found in them."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import sympy
from scipy.integrate import solve_ivp

from benchmarks import judge
from benchmarks.parametric import evaluate, size

OWN = Path(__file__).with_name("systems.jsonl")
LORENZ_PARAMETERS = ((10, 28, 8 / 3), (16, 45.92, 4), (12.3, 35.7, 2.1), (7.5, 31, 1.6))


@dataclass(frozen=True)
class Problem:
    name: str
    equations: list  # in x0, x1, ...
    initial: list
    t_end: float
    points: int
    # The law of x0 alone, if only that is observed, in x0, x1, ... for x0 and its derivatives.
    reduced: str | None = None
    tolerance: float | None = None  # of each coefficient, beyond the judge's rules

    @cached_property
    def states(self):
        return sympy.symbols(f"x:{len(self.equations)}")

    @property
    def order(self):
        return len(self.equations) if self.reduced else 1

    @cached_property
    def laws(self):
        laws = sympy.sympify([self.reduced] if self.reduced else self.equations)
        return [max(law, sympy.expand(law), key=size) for law in laws]

    def solve(self, times):
        """Trajectories by times by states."""
        slopes = sympy.lambdify([self.states], sympy.sympify(self.equations), "math")
        scales = np.abs(self.initial).max(axis=0)
        atol = 1e-12 * np.where(scales > 0, scales, 1)
        options = {"t_eval": times, "method": "LSODA", "rtol": 1e-10, "atol": atol}
        runs = [
            solve_ivp(lambda _, x: slopes(x), (0, self.t_end), x, **options) for x in self.initial
        ]
        return np.array([run.y.T for run in runs])

    def observe(self, noise, seed):
        """The times and the trajectories.

        Noise is Gaussian, as a share of a state's deviation over all trajectories. On x0 alone it
        is uniform within ±`noise`, as in Gong's paper.
        """
        t, rng = np.linspace(0, self.t_end, self.points), np.random.default_rng(seed)
        x = self.solve(t)[:, :, : len(self.laws)]
        if self.reduced:
            return t, x + rng.uniform(-noise, noise, x.shape)
        return t, x + noise * x.std(axis=(0, 1)) * rng.standard_normal(x.shape)

    @cached_property
    def fresh(self):
        """Clean rows for the judge, at random times along the trajectories."""
        rng = np.random.default_rng(0)
        X = np.concatenate(self.solve(np.sort(rng.uniform(0, self.t_end, judge.ROWS))))
        X = X[rng.choice(len(X), judge.ROWS, replace=False)]
        if not self.reduced:
            return X
        derivatives = [self.states[0]]
        for _ in self.states[1:]:
            pairs = zip(self.states, sympy.sympify(self.equations), strict=True)
            derivatives.append(sum(derivatives[-1].diff(x) * slope for x, slope in pairs))
        return np.column_stack([evaluate(each, X) for each in derivatives])

    def judge(self, index, formula, noise, as_returned=True):
        """The first rule that this state's right-hand side breaks, or None."""
        if not formula.free_symbols <= set(self.states):
            return "form"
        law, X = self.laws[index], self.fresh
        share = noise / np.sqrt(3) / X[:, 0].std() if self.reduced else noise
        rules = {"noise": 0.01 + 5 * share, "as_returned": as_returned}
        failed = judge.judge(formula, law, X, evaluate(law, X), **rules)
        if not failed and self.tolerance and worst_coefficient(formula, law) > self.tolerance:
            return "constants"
        return failed


def worst_coefficient(formula, law):
    """The largest relative error among the law's terms."""
    found, true = (sympy.expand(each).as_coefficients_dict() for each in (formula, law))
    return max(abs(float(found.get(term, 0) / value) - 1) for term, value in true.items())


def _lorenz(sigma, rho, beta):
    return [f"{sigma}*(x1 - x0)", f"x0*({rho} - x2) - x1", f"x0*x1 - {beta}*x2"]


def _third_order(sigma, rho, beta):
    law = (
        f"{beta * sigma * (rho - 1)}*x0 - {beta * (sigma + 1)}*x1 - {sigma + beta + 1}*x2"
        f" - {sigma}*x0**3 - x0**2*x1 + {sigma + 1}*x1**2/x0 + x1*x2/x0"
    )
    name = f"third-order-{sigma:g}-{rho:g}-{beta:.3g}"
    return Problem(name, _lorenz(sigma, rho, beta), [[10, 10, 10]], 50, 5001, reduced=law)


def load(suite, data):
    if suite == "lorenz":
        equations = _lorenz(*LORENZ_PARAMETERS[0])
        return [Problem("lorenz", equations, [[10, 10, 10]], 20, 2001, tolerance=0.02)]
    if suite == "third-order":
        return [_third_order(*parameters) for parameters in LORENZ_PARAMETERS]
    if suite == "odebench" and data is None:
        raise ValueError("odebench needs --data DIR")
    path = data / "odebench.jsonl" if suite == "odebench" else OWN
    records = map(json.loads, path.read_text().splitlines())
    fields = ("name", "equations", "initial", "t_end", "points")
    return [
        Problem(*(record[key] for key in fields))
        for record in records
        if suite in ("odebench", "own", f"own-{record.get('half')}")
    ]
