"""Passes over a whole table, for the rare rows that a random sample would miss."""

from typing import Any

import numpy as np

from balmer.formula.tree import Formula
from balmer.search.noise import MIXED, ROUNDING, NoiseModel
from balmer.search.rows import BLOCK, Rows


@np.errstate(all="ignore")
def worst_rows(formula: Formula, table: Rows, sample: Rows, noise: NoiseModel, most: int) -> Any:
    """The places of the largest errors, on the scale of the noise. The undefined are the worst."""
    weigh = (MIXED if noise == ROUNDING else NoiseModel(noise.kind)).weigher(sample, sample.y)
    places, errors = np.zeros(0, dtype=int), np.zeros(0)
    for index, block in enumerate(table.blocks()):
        predicted = block.predict(formula)
        found = np.abs(weigh(block, predicted) * (block.y - predicted))
        worse = np.flatnonzero(~(found <= (errors[-1] if len(errors) == most else -1)))
        places = np.append(places, index * BLOCK + worse)
        errors = np.append(errors, np.nan_to_num(found[worse], nan=np.inf))
        kept = np.argsort(-errors, kind="stable")[:most]
        places, errors = places[kept], errors[kept]
    return places
