"""A formula that does about as well as the chosen one, and the measurement that would decide."""

import numpy as np

from balmer.finish.front import Scored
from balmer.finish.probes import (
    telling_input,
)
from balmer.finish.result import Noise
from balmer.finish.sampling import CHECKED_ROWS
from balmer.formula.arrays import Floats
from balmer.formula.text import to_text
from balmer.formula.tree import columns
from balmer.problem.statement import Problem

# In nats: descriptions this close are as good as each other.
TIE = 3.0


def name_rival(
    problem: Problem, front: list[Scored], chosen: int, probes: Floats, noise: Noise
) -> str:
    best = front[chosen]
    others = [entry for entry in front if entry is not best and columns(entry.formula)]
    rival = min(others, key=lambda entry: entry.length, default=None)
    if rival is None or rival.length > best.length + TIE:
        return ""
    used, points = sorted({*columns(best.formula), *columns(rival.formula)}), np.zeros_like(probes)
    whole = (problem.rows.X[:CHECKED_ROWS, used] % 1 == 0).all(axis=0)
    points[:, used] = np.where(whole, probes[:, used].round(), probes[:, used])
    point, gap = telling_input(best.formula, rival.formula, points, noise)
    place = ", ".join(f"{problem.names[column]} = {point[column]:.3g}" for column in used)
    sentence = f" {to_text(rival.formula, problem.names)} describes the data about as well. "
    if gap < 1:
        return sentence + (
            f"They differ most at {place}, but by less than one typical error, so telling them "
            "apart takes many measurements there, or some outside the range of the data."
        )
    return sentence + (
        f"A new measurement at {place} would best tell them apart: they differ there by "
        f"{gap:.2g} typical errors."
    )
