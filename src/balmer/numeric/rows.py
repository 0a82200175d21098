"""Matrices whose rows are the unit of SIMD work, and the linear algebra on those rows.

A matrix row holds one quantity for each of a table's rows, padded to a multiple of `WIDTH`.
"""

import math
from typing import Any

import numpy as np

from balmer.formula.arrays import Floats
from balmer.numeric.compiler import kernel
from balmer.numeric.lanes import WIDTH, rowwise, summed
from balmer.numeric.structs import Array, Struct, struct, view, window

Row = Array[float]

_CACHE_LINE = 8


@struct
class Matrix(Struct):
    cells: Array[float]
    stride: int
    start: int
    length: int


def padded(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


def allocate(rows: int, length: int) -> tuple[Matrix, Floats]:
    """An uninitialised matrix, and NumPy's view of it."""
    length = padded(length)
    # Rows a power of two apart would all compete for the same sets of the cache.
    stride = length + _CACHE_LINE
    memory = np.empty(rows * stride + _CACHE_LINE)
    cells = memory[-memory.ctypes.data // 8 % _CACHE_LINE :][: rows * stride]
    return Matrix(view(cells), stride, 0, length), cells.reshape(rows, stride)[:, :length]


def matrix_of(rows: Any) -> tuple[Matrix, Floats]:
    """A copy of equally long rows. The padding repeats their first value."""
    matrix, cells = allocate(len(rows), len(rows[0]))
    for target, source in zip(cells, rows, strict=True):
        target[: len(source)] = source
        target[len(source) :] = source[0]
    return matrix, cells


@kernel
def row(matrix: Matrix, index: int) -> Row:
    return window(matrix.cells, index * matrix.stride + matrix.start, matrix.length)


@kernel
def reshape(matrix: Matrix, length: int) -> None:
    """Lay scratch space out for rows of this length."""
    matrix.length = length
    matrix.stride = length + _CACHE_LINE


fill = rowwise(lambda k: k)
multiply = rowwise(lambda a, b: a * b)
add_scaled = rowwise(lambda a, k, b: a + k * b)
dot = summed(lambda a, b: a * b)


@kernel
def solve_cholesky(gram: Array[float], count: int, vector: Array[float]) -> None:
    """Overwrite `vector` with the solution of a system that `factor_cholesky` has factored."""
    for i in range(count):
        total = vector[i]
        for k in range(i):
            total -= gram[i * count + k] * vector[k]
        vector[i] = total * gram[i * count + i]
    for i in range(count - 1, -1, -1):
        vector[i] *= gram[i * count + i]
        for k in range(i):
            vector[k] -= gram[i * count + k] * vector[i]


@kernel
def factor_cholesky(gram: Array[float], count: int, factor: Array[float], ridge: float) -> None:
    """Factor the lower triangle of `gram + ridge * I`. The factor's diagonal is stored inverted."""
    for i in range(count):
        for j in range(i + 1):
            total = gram[i * count + j]
            for k in range(j):
                total -= factor[i * count + k] * factor[j * count + k]
            if j < i:
                factor[i * count + j] = total * factor[j * count + j]
            else:
                factor[i * count + i] = 1 / math.sqrt(max(total, 0.0) + ridge)
