"""Decide whether a formula is just the law. It is when it passes four rules:

form       With its constants refitted to 200 clean rows, its error on 400 others is under 1e-9.
size       It has at most 1.5 times the law's nodes, plus 6.
spare      Setting any one constant or term to zero, and refitting the rest, breaks the first rule.
constants  As returned, its error is under 1e-6 of the target, or under the noise level.
"""

import time

import numpy as np
from scipy.optimize import leastsq

from benchmarks.parametric import Parametric, size

FIT_ROWS = 200
ROWS = 600
EXACT = 1e-9


def judge(formula, law, X, y, *, noise=0.0, as_returned=True, seconds=10.0):
    """The name of the first rule that `formula` breaks, or None if it is just the law.

    Both formulas are SymPy expressions in x0, x1, ...; X and y are 600 fresh, clean rows.
    `as_returned=False` waives the last rule. A formula that cannot be evaluated fails as
    "invalid", and one that cannot be judged within `seconds` as "undecided".
    """
    if len(y) != ROWS:
        raise ValueError(f"the judge needs {ROWS} rows, not {len(y)}")
    try:
        model = Parametric(formula)
        returned, _ = model(model.constants, X)
    except (ValueError, IndexError, RecursionError):
        return "invalid"
    trial = _Trial(model, X, y, deadline=time.monotonic() + seconds)
    with np.errstate(all="ignore"):
        try:
            fitted = next(filter(trial.is_exact, trial.refits()), None)
            if fitted is None:
                return "form"
            if size(formula) > 1.5 * size(law) + 6:
                return "size"
            if any(trial.is_spare(fitted, index) for index in range(len(fitted))):
                return "spare"
        except TimeoutError:
            return "undecided"
        if as_returned and not rms(returned - y) < max(1e-6, noise) * rms(y):
            return "constants"
    return None


def rms(values):
    """The root mean square, safe from overflow and underflow."""
    return np.hypot.reduce(np.abs(values)) / np.sqrt(len(values))


class _Trial:
    """Refits of one formula to one law's rows."""

    def __init__(self, model, X, y, deadline):
        self.model, self.X, self.y, self.deadline = model, X, y, deadline
        self.scale = np.maximum(np.abs(y) + np.median(np.abs(y)), np.finfo(float).tiny)

    def errors(self, constants, rows):
        if time.monotonic() > self.deadline:
            raise TimeoutError
        values, jacobian = self.model(constants, self.X[rows])
        return (values - self.y[rows]) / self.scale[rows], jacobian / self.scale[rows, None]

    def is_exact(self, constants):
        return rms(self.errors(constants, slice(FIT_ROWS, None))[0]) < EXACT

    def is_spare(self, constants, index):
        others = np.arange(len(constants)) != index
        return self.is_exact(self.refit(np.where(others, constants, 0), self.model.free & others))

    def refits(self):
        """Attempts at the best constants, the cheapest first."""
        start, free = self.model.constants, self.model.free
        yield self.refit(start, free)
        yield self.refit_gradually(start, free)
        # In exp(u) - 1.01 with tiny u, a pole lies between the start and the law.
        nearly_whole = np.abs(start / start.round() - 1) < 0.02
        yield self.refit(np.where(nearly_whole, start.round(), start), free)

    def refit(self, start, free, rows=slice(FIT_ROWS)):
        """Levenberg-Marquardt in multiples of the starting values, so 1e-34 is as easy as 1."""
        if not 0 < free.sum() <= len(self.y[rows]):
            return start
        unit = np.where(start[free] == 0, 1, start[free])
        last = {}

        def constants(multiples):
            result = start.copy()
            result[free] = multiples * unit
            return result

        def linearise(multiples):
            key = multiples.tobytes()
            if key not in last:
                errors, jacobian = self.errors(constants(multiples), rows)
                jacobian = jacobian[:, free] * unit
                # An undefined row costs a fixed penalty, so the others can lead back to the domain.
                defined = np.abs(errors) < 1e100
                usable = defined[:, None] & (np.abs(jacobian) < 1e100)
                last.clear()
                last[key] = np.where(defined, errors, 1e3), np.where(usable, jacobian, 0)
            return last[key]

        best, *_ = leastsq(
            lambda multiples: linearise(multiples)[0],
            start[free] / unit,
            Dfun=lambda multiples: linearise(multiples)[1],
            full_output=True,
            xtol=1e-15,
            maxfev=200,
        )
        return constants(best)

    def refit_gradually(self, start, free):
        """Fit the least sensitive rows first: near poles and in fast waves, a local fit sticks."""
        errors, jacobian = self.errors(start, slice(FIT_ROWS))
        sensitivity = np.abs(jacobian * start)[:, free].sum(axis=1) + np.abs(errors)
        order = np.argsort(sensitivity)
        for count in (8, 16, 32, 64, 128, FIT_ROWS):
            start = self.refit(start, free, order[:count])
        return start
