"""Count the differential equations that are recovered from raw time series."""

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


@dataclass(frozen=True)
class Problem:
    name: str
    equations: list  # in x0, x1, ...
    initial: list
    t_end: float
    points: int

    @cached_property
    def laws(self):
        return [sympy.sympify(equation) for equation in self.equations]

    def solve(self, times):
        slopes = sympy.lambdify([sympy.symbols(f"x:{len(self.laws)}")], self.laws, "math")
        options = {"t_eval": times, "method": "LSODA", "rtol": 1e-10, "atol": 1e-12}
        span = (0, self.t_end)
        return [solve_ivp(lambda _, x: slopes(x), span, x, **options).y.T for x in self.initial]

    def observe(self, noise, seed):
        """The times, and each trajectory with noise as a share of each state's deviation."""
        t, rng = np.linspace(0, self.t_end, self.points), np.random.default_rng(seed)
        xs = np.array(self.solve(t))
        return t, list(xs + noise * xs.std(axis=(0, 1)) * rng.standard_normal(xs.shape))

    @cached_property
    def fresh(self):
        """Clean states for the judge."""
        rng = np.random.default_rng(0)
        X = np.concatenate(self.solve(np.sort(rng.uniform(0, self.t_end, judge.ROWS))))
        return X[rng.choice(len(X), judge.ROWS, replace=False)]

    def judge(self, index, formula, noise, as_returned=True):
        law = max(self.laws[index], sympy.expand(self.laws[index]), key=size)
        y = evaluate(law, self.fresh)
        allowed = 0.01 + 5 * noise
        return judge.judge(formula, law, self.fresh, y, noise=allowed, as_returned=as_returned)


def load(path):
    records = map(json.loads, path.read_text().splitlines())
    fields = Problem.__dataclass_fields__
    return [Problem(**{key: each[key] for key in fields if key in each}) for each in records]
