"""A big table is finished on a sample. Only the winner is run over all its rows."""

from typing import Any

import numpy as np

from balmer.finish.finalists import Shortlist
from balmer.formula.tree import Formula, free_constants, size
from balmer.problem.rows import Rows
from balmer.search.run import Search
from balmer.search.survey import worst_rows

CHECKED_ROWS = 4096  # for what needs no more, such as probes and patterns
_MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 100_000, 10_000_000, 16_384


def sample_size(table: Rows) -> int:
    rows, columns = table.X.shape
    return min(rows, _MOST_ROWS, max(_MOST_CELLS // columns, _FEWEST_ROWS))


def finishing_rows(shortlist: Shortlist, surveyed: bool) -> Any:
    """Places in the table: the search's own, random ones, and where the champion does worst."""
    table = shortlist.problem.rows
    if sample_size(table) == len(table.y):
        return slice(None)
    places = [shortlist.places, table.draw(np.random.default_rng(0), sample_size(table))]
    if surveyed:
        searched = table.take(shortlist.places)
        places.append(worst_rows(shortlist.champion, table, searched, shortlist.noise, 1))
    return np.unique(np.concatenate(places))


def streaming_seconds(table: Rows, formula: Formula, is_exact: bool) -> float:
    """A generous estimate of the passes over all rows."""
    rows = len(table.y)
    if sample_size(table) == rows:
        return 0.0
    constants = 0 if is_exact else len(free_constants(formula))
    return rows * 1e-9 * (10 + 4 * size(formula)) * (1 + (constants > 0) * (2 + constants / 4))


def finishing_seconds(search: Search) -> float:
    """A generous estimate."""
    table, searched = search.problem.rows, len(search.rows.y)
    rows = sample_size(table)
    per_formula = 0.001 + 3e-7 * min(rows, CHECKED_ROWS) + 7e-8 * rows
    if search.noise.heavy:
        per_formula += 0.002 + 8e-7 * searched
    once = 0.005 + 7e-7 * rows + 2e-8 * (rows + CHECKED_ROWS) * len(search.problem.names)
    if rows < len(table.y):
        once += streaming_seconds(table, search.formula(search.champion()), search.is_exact())
    return once + len(search.entries) * per_formula
