"""A big table is finished on a sample. Only the winner is run over all its rows."""

from typing import Any

import numpy as np

from balmer.formula.tree import Formula, free_constants, size
from balmer.search.run import Search
from balmer.search.survey import worst_rows

_MOST_ROWS, _MOST_CELLS = 100_000, 10_000_000


def sample_size(search: Search) -> int:
    rows, columns = search.problem.rows.X.shape
    return max(min(rows, _MOST_ROWS, _MOST_CELLS // columns), len(search.rows.y))


def finishing_rows(search: Search, champion: Formula | None) -> Any:
    """Places in the table: the search's own, random ones, and where the champion does worst."""
    table = search.problem.rows
    if sample_size(search) == len(table.y):
        return slice(None)
    places = [search.places, table.draw(np.random.default_rng(0), sample_size(search))]
    if champion is not None:
        places.append(worst_rows(champion, table, search.rows, search.noise, 1))
    return np.unique(np.concatenate(places))


def streaming_seconds(search: Search) -> float:
    """A generous estimate of the passes over all rows."""
    rows = len(search.problem.rows.y)
    if sample_size(search) == rows:
        return 0.0
    formula = search.formula(search.champion())
    constants = 0 if search.is_exact() else len(free_constants(formula))
    return rows * 1e-9 * (10 + 4 * size(formula)) * (1 + (constants > 0) * (2 + constants / 4))
