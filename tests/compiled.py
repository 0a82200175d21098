"""The compiled evaluator's values, to set beside NumPy's."""

import numpy as np

from balmer.formula.arrays import Floats
from balmer.formula.tree import Formula
from balmer.numeric.compiler import entry
from balmer.numeric.evaluator import BLOCK, Evaluator, block_values, new_evaluator
from balmer.numeric.rows import Matrix, allocate
from balmer.numeric.structs import Array, Struct, copy_items, struct, view, window
from balmer.numeric.trees import Node, pack


@struct
class _Packed(Struct):
    tree: Array[Node]


@entry
def _fill_values(machine: Evaluator, packed: _Packed, out: Matrix) -> None:
    for start in range(0, machine.rows, BLOCK):
        values = block_values(machine, packed.tree, start)
        copy_items(window(out.cells, start, len(values)), values)


def compiled_values(formula: Formula, X: Floats) -> Floats:
    """What the compiled core computes for a formula, one value per row of `X`."""
    out, cells = allocate(1, len(X))
    _fill_values(new_evaluator(X, np.zeros(len(X))), _Packed(view(pack(formula))), out)
    return cells[0, : len(X)]
