"""Among constants that fit equally well, those that a person would write.

They are positive, and like terms come in rising order. A phase is within half a turn, and a
frequency is the lowest of its aliases.
"""

import itertools
import math

import numpy as np

from balmer.formula.arrays import Floats
from balmer.knowledge.curves.trials import BATCH, THOROUGH, Trials
from balmer.numeric.fitter import Effort

_UNMOVED = Effort(0, 0.0, math.inf, 0.0, math.inf)


def conventional(trials: Trials, values: Floats, loss: float, periodic: bool) -> Floats:
    slots, bar = trials.nonlinear, loss * (1 + 1e-4) + 1e-26
    if not len(slots):
        return values
    turned = values + math.tau * np.eye(len(values))[slots]
    phases = (
        slots[trials.fit(turned, _UNMOVED)[1] <= loss * (1 + 1e-9) + 1e-26]
        if periodic
        else slots[:0]
    )
    others = np.setdiff1d(slots, phases)

    def wrapped(values: Floats) -> Floats:
        values = values.copy()
        values[..., phases] -= math.tau * np.round(values[..., phases] / math.tau)
        return values

    def rank(values: Floats) -> tuple[float, ...]:
        linear = np.delete(values, slots)
        sizes = (float(f"{abs(value):.3g}") for value in values[[*others, *phases]])
        return (values[others] < 0).sum(), (linear < 0).sum(), *sizes

    def rivals() -> Floats:
        starts = [values.copy()]
        for i, j in itertools.combinations_with_replacement(slots, 2):
            starts.append(values.copy())
            starts[-1][[i, j]] = -values[i] if i == j else values[[j, i]]
        is_phase = np.isin(np.arange(len(values)), phases)
        for start, sign in itertools.product(list(starts) if len(phases) else (), (1, -1)):
            starts += [np.where(is_phase, sign * start + turn, start) for turn in (0, math.pi)]
        for slot in others if periodic else ():
            drawn = np.abs(trials.draw(4 * BATCH)[:, slot])
            lower = np.tile(values, (len(drawn), 1))
            lower[:, slot] = drawn
            starts += list(lower[drawn < abs(values[slot]) / 1.05])
        return np.array(starts)

    for _ in range(len(slots) + 1):
        found, losses = trials.fit(rivals())
        best = min(wrapped(found[losses <= bar]), key=rank, default=values)
        if not rank(best) < rank(values):
            break
        values = trials.fit(best[None], THOROUGH)[0][0]
    return values
