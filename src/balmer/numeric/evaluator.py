"""Values of plain trees on any number of rows, block by block, with no record for derivatives."""

from typing import Annotated

from balmer.formula.arrays import Floats
from balmer.formula.text import MAX_DEPTH
from balmer.numeric.compiler import kernel
from balmer.numeric.lanes import WIDTH, summed
from balmer.numeric.rows import Matrix, Row, allocate, fill, matrix_of, row
from balmer.numeric.structs import Array, Struct, struct, window
from balmer.numeric.tape import ADD, ARITY, MUL, SCALE, SHIFT, execute
from balmer.numeric.trees import VARIABLE, Tree

# The registers of a typical tree then stay in the first-level cache.
BLOCK = 512
_REGISTER, _SCALAR = -1, -2

_squared_distance = summed(lambda a, b: (a - b) * (a - b))


@struct
class Evaluator(Struct):
    """A stack machine. Variables are read in place, and numbers stay scalars where they can."""

    data: Matrix  # the inputs and then the target
    rows: int
    registers: Matrix
    sources: Annotated[Array[int], MAX_DEPTH + 2]  # by level: a column, `_REGISTER` or `_SCALAR`
    scalars: Annotated[Array[float], MAX_DEPTH + 2]


def new_evaluator(X: Floats, y: Floats) -> Evaluator:
    registers = allocate(MAX_DEPTH + 2, BLOCK)[0]
    return Evaluator(matrix_of([*X.T, y])[0], len(y), registers)


@kernel
def _operand(machine: Evaluator, level: int, length: int) -> Row:
    source = machine.sources[level]
    if source >= 0:
        return row(machine.data, source)
    register = window(row(machine.registers, level), 0, length)
    if source == _SCALAR:
        fill(register, machine.scalars[level])
    return register


@kernel
def block_values(machine: Evaluator, tree: Tree, start: int) -> Row:
    """The tree's values on the block of rows that begins at `start`, with its padding."""
    sources, scalars = machine.sources, machine.scalars
    machine.data.start = start
    rows = min(BLOCK, (machine.rows - start + WIDTH - 1) // WIDTH * WIDTH)
    machine.data.length = machine.registers.length = rows
    top = -1
    for i in range(tree[0].length - 1, -1, -1):
        op, k = tree[i].op, 0.0
        if op < 0:
            top += 1
            sources[top] = tree[i].column if op == VARIABLE else _SCALAR
            scalars[top] = tree[i].value
            continue
        first, second = top, top - ARITY[op] + 1
        top = second
        constant = sources[first] == _SCALAR and sources[second] == _SCALAR
        if op in (ADD, MUL):
            if sources[first] == _SCALAR:
                first, second = second, first
            if sources[second] == _SCALAR:
                op, k, second = SHIFT if op == ADD else SCALE, scalars[second], first
        length = WIDTH if constant else rows
        a = _operand(machine, first, length)
        b = a if second == first else _operand(machine, second, length)
        out = window(row(machine.registers, top), 0, length)
        execute(op, out, a, b, k)
        sources[top] = _SCALAR if constant else _REGISTER
        scalars[top] = out[0]
    return _operand(machine, 0, rows)


@kernel
def squared_error(machine: Evaluator, tree: Tree) -> float:
    """The sum over all rows. It is NaN or infinite if the tree is undefined on any."""
    total = 0.0
    for start in range(0, machine.rows, BLOCK):
        values = block_values(machine, tree, start)
        target = row(machine.data, len(machine.data.cells) // machine.data.stride - 1)
        count = min(BLOCK, machine.rows - start)
        whole = count // WIDTH * WIDTH
        total += _squared_distance(window(values, 0, whole), target)
        for i in range(whole, count):
            total += (values[i] - target[i]) ** 2
    return total
