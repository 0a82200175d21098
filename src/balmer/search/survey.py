"""The rare rows that a formula gets badly wrong, and that a random sample would miss."""

from collections.abc import Callable
from typing import Any

import numpy as np

from balmer.formula.arrays import BLOCK, Floats
from balmer.formula.tree import Formula
from balmer.problem.noise import MIXED, ROUNDING, NoiseModel, rms
from balmer.problem.rows import Rows

_MOST = 64
_MEDIANS = 9.0  # six standard deviations, which Gaussian noise passes once in 500 million rows
_LEAST_ERROR = 1e-9


def _errors(formula: Formula, sample: Rows, noise: NoiseModel) -> Callable[[Rows], Floats]:
    """Each row's error on the scale of the noise, as a share of the target. Undefined is worst."""
    weigh = (MIXED if noise == ROUNDING else NoiseModel(noise.kind)).weigher(sample, sample.y)
    unit = rms(weigh(sample, sample.y) * sample.y) or 1.0

    @np.errstate(all="ignore")
    def errors(rows: Rows) -> Floats:
        predicted = rows.predict(formula)
        sizes = np.abs(weigh(rows, predicted) * (rows.y - predicted)) / unit
        return np.fmin(sizes, np.inf)

    return errors


def _worst(errors: Callable[[Rows], Floats], table: Rows, most: int, bar: float) -> Any:
    places, sizes = np.zeros(0, dtype=int), np.zeros(0)
    for index, block in enumerate(table.blocks()):
        found = errors(block)
        worse = np.flatnonzero(found > (sizes[-1] if len(sizes) == most else bar))
        places, sizes = np.append(places, index * BLOCK + worse), np.append(sizes, found[worse])
        kept = np.argsort(-sizes, kind="stable")[:most]
        places, sizes = places[kept], sizes[kept]
    return places


def _bar(sizes: Floats) -> float:
    return max(_MEDIANS * float(np.median(sizes)), _LEAST_ERROR)


def worst_rows(formula: Formula, table: Rows, sample: Rows, noise: NoiseModel, most: int) -> Any:
    """The places of the table's largest errors."""
    return _worst(_errors(formula, sample, noise), table, most, -1.0)


def hard_rows(formula: Formula, sample: Rows, noise: NoiseModel) -> Any:
    """The places of all errors far beyond the usual."""
    sizes = _errors(formula, sample, noise)(sample)
    return np.flatnonzero(sizes > _bar(sizes))


def missing_rows(formula: Formula, table: Rows, sample: Rows, noise: NoiseModel) -> Any:
    """The table's hardest rows, unless the sample already has plenty that are as hard."""
    errors = _errors(formula, sample, noise)
    sizes = np.sort(errors(sample))
    return _worst(errors, table, _MOST, max(_bar(sizes), sizes[-_MOST:][0]))
