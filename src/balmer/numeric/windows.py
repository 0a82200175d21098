"""A sparse linear map from the points where a formula is evaluated to the values observed.

The weak form of a differential equation is such a map. It is stored in panels: `WIDTH` consecutive
outputs, dense over the run of points that any of them reads.
"""

from typing import Any

import numpy as np

from balmer.numeric.compiler import kernel
from balmer.numeric.lanes import WIDTH, combine
from balmer.numeric.rows import Row, allocate, fill, padded
from balmer.numeric.structs import Array, Struct, copy_items, struct, view, window


@struct
class Windows(Struct):
    """With no panels, each point is an observation of its own."""

    firsts: Array[int]  # by panel: its first point
    counts: Array[int]
    weights: Array[float]  # panel after panel, `WIDTH` for each point


def new_windows(matrix: Any) -> Windows:
    """From a SciPy array in CSR format, of outputs by points."""
    entries = matrix.tocoo()
    panels, count = entries.row // WIDTH, padded(matrix.shape[0]) // WIDTH
    firsts, stops = np.full(count, matrix.shape[1] - 1), np.zeros(count, dtype=int)
    np.minimum.at(firsts, panels, entries.col)
    np.maximum.at(stops, panels, entries.col + 1)
    counts = np.maximum(stops - firsts, 1)
    offsets = np.cumsum(counts) - counts
    weights = allocate(1, WIDTH * counts.sum())[1][0]
    weights[:] = 0
    places = (offsets[panels] + entries.col - firsts[panels]) * WIDTH + entries.row % WIDTH
    np.add.at(weights, places, entries.data)
    return Windows(view(firsts), view(counts), view(weights))


@kernel
def apply_windows(windows: Windows, vector: Row, scratch: Row) -> None:
    """Overwrite values at the points with the outputs, followed by zeros."""
    at, outputs = 0, WIDTH * len(windows.firsts)
    for panel in range(len(windows.firsts)):
        count = windows.counts[panel]
        points = window(vector, windows.firsts[panel], count)
        weights = window(windows.weights, at, WIDTH * count)
        combine(window(scratch, WIDTH * panel, WIDTH), weights, points)
        at += WIDTH * count
    copy_items(vector, window(scratch, 0, outputs))
    fill(window(vector, outputs, len(vector) - outputs), 0.0)
