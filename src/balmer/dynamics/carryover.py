"""A state's measurement error is carried over into the next step's row, times the map's slope.

Unless rows on a steep slope count for less, a search buys a spare term to fit them. A brief search
gives the slopes, and shows whether the errors are of this kind or are shocks to the process.
"""

import math
from dataclasses import replace

import numpy as np

from balmer.discovery import Table, discover
from balmer.finish.result import Equation, Result
from balmer.formula.arrays import Floats, evaluate, input_slopes
from balmer.formula.tree import Formula
from balmer.settings import Settings

_ROWS, _WORK = 256, 3000
# In nats. The brief search chose its formulas and constants as if there were no carry-over.
_HANDICAP = 8.0


def row_weights(table: Table, lags: int, settings: Settings) -> Floats | None:
    """Each row's precision, which all states share; or None if no error is carried over."""
    rows = np.linspace(0, len(table.X) - 1, min(len(table.X), _ROWS)).astype(int)
    sample = replace(table, X=table.X[rows], targets={k: y[rows] for k, y in table.targets.items()})
    afresh = replace(settings, random_state=0, executor=None, checkpoint=None, earlier=())
    pilots = discover(
        sample, replace(afresh, time_limit=None, max_evals=_WORK * len(table.targets))
    )
    noisy = {state: pilot for state, pilot in enumerate(pilots) if pilot.verdict != "exact"}
    spreads = sample.X[:, : lags * len(pilots)].std(axis=0)

    def variances(formulas: dict[int, Formula], X: Floats, relative: bool) -> Floats:
        logs = []
        for state, formula in formulas.items():
            errors = X[:, : len(spreads)] if relative else spreads
            carried = (input_slopes(formula, X)[:, : len(spreads)] * errors) ** 2
            own = evaluate(formula, X) if relative else spreads[state]
            logs.append(np.log(own**2 + carried.sum(axis=1)))
        return np.exp(np.mean(logs, axis=0))

    def account(relative: bool) -> tuple[float, dict[int, Formula], bool]:
        def likeliest(state: int, pilot: Result) -> Equation:
            def length(equation: Equation) -> float:
                own = variances({state: equation.formula}, sample.X, relative)
                return _length(equation, sample.X, sample.targets[pilot.target], own)

            return min(pilot.equations, key=length)

        equations = {state: likeliest(state, pilot) for state, pilot in noisy.items()}
        formulas = {state: equation.formula for state, equation in equations.items()}
        shared = variances(formulas, sample.X, relative)
        lengths = [
            _length(equation, sample.X, sample.targets[noisy[state].target], shared)
            for state, equation in equations.items()
        ]
        return sum(lengths), formulas, relative

    if not noisy:
        return None
    with np.errstate(all="ignore"):
        length, formulas, relative = min(account(False), account(True), key=lambda each: each[0])
        weights = 1 / variances(formulas, table.X, relative)
    usable = np.isfinite(weights).all() and weights.all()
    return weights / np.median(weights) if length < _HANDICAP and usable else None


def _length(equation: Equation, X: Floats, y: Floats, variances: Floats) -> float:
    """Of its description with these variances, less that of the front's shortest without."""
    predicted = evaluate(equation.formula, X)

    def misfit(variances: Floats) -> float:
        per_row = np.log(np.mean((y - predicted) ** 2 / variances)) + np.log(variances).mean()
        return len(y) / 2 * per_row if np.isfinite(per_row) else math.inf

    plain = min(misfit(np.ones(len(y))), misfit(predicted**2))
    return equation.bits * math.log(2) + misfit(variances) - plain if plain < math.inf else plain
