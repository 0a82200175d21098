"""Random trees, and the primitives that they are drawn from."""

from collections.abc import Sequence
from typing import Annotated

from balmer.evolution.chance import Stream, below, uniform
from balmer.evolution.mapping import MAX_CHOICES, Mapping, new_mapping, record, spin
from balmer.formula.operators import OPCODES, Operator
from balmer.numeric.compiler import kernel
from balmer.numeric.structs import Array, Struct, struct
from balmer.numeric.tape import ARITY
from balmer.numeric.trees import NUMBER, VARIABLE, Node, Tree, end

# A full binary tree of this depth has the greatest length that a node can hold.
MAX_GROWN_DEPTH = 14


@struct
class Primitives(Struct):
    mapping: Mapping  # one choice per operator
    columns: int
    constants: bool  # if so, a leaf is as likely to be a constant as to be any one column
    low: float
    high: float
    opcodes: Annotated[Array[int], MAX_CHOICES]
    drawn: Annotated[Array[bool], MAX_CHOICES]  # since the last call of `credit`
    unfilled: Annotated[Array[int], MAX_GROWN_DEPTH + 1]  # scratch: places left at each depth


def new_primitives(
    operators: Sequence[Operator], columns: int, constant_range: tuple[float, float] | None
) -> Primitives:
    mapping = new_mapping([1.0] * len(operators))
    primitives = Primitives(mapping, columns, constant_range is not None, *(constant_range or ()))
    for choice, operator in enumerate(operators):
        primitives.opcodes[choice] = OPCODES[operator.name]
    return primitives


def full_size(operators: Sequence[Operator], depth: int) -> int:
    """The most nodes in a tree of this depth."""
    arity = max(operator.arity for operator in operators)
    return sum(arity**level for level in range(depth + 1))


@kernel
def draw_constant(primitives: Primitives, stream: Stream) -> float:
    return primitives.low + uniform(stream) * (primitives.high - primitives.low)


@kernel
def draw_leaf(primitives: Primitives, stream: Stream, node: Node) -> None:
    column = below(stream, primitives.columns + primitives.constants)
    node.free = column == primitives.columns
    if node.free:
        node.op, node.column, node.value = NUMBER, 0, draw_constant(primitives, stream)
    else:
        node.op, node.column, node.value = VARIABLE, column, 0.0


@kernel
def draw_operator(primitives: Primitives, stream: Stream, node: Node, arity: int) -> None:
    """Spin the roulette until it gives this arity, or once if that is 0."""
    choice = spin(primitives.mapping, stream)
    while arity and ARITY[primitives.opcodes[choice]] != arity:
        choice = spin(primitives.mapping, stream)
    primitives.drawn[choice] = True
    node.op, node.column, node.value, node.free = primitives.opcodes[choice], 0, 0.0, False


@kernel
def credit(primitives: Primitives, succeeded: bool) -> None:
    """Record an outcome for each operator drawn since the last call."""
    for choice in range(primitives.mapping.count):
        if primitives.drawn[choice]:
            record(primitives.mapping, choice, succeeded)
            primitives.drawn[choice] = False


@kernel
def grow(primitives: Primitives, stream: Stream, tree: Tree, depth: int) -> None:
    """Write a full tree: its root lies at depth 0, and all its leaves at `depth`."""
    unfilled, level, length = primitives.unfilled, 0, 0
    unfilled[0] = 1
    while level >= 0:
        node = tree[length]
        length += 1
        unfilled[level] -= 1
        if level == depth:
            draw_leaf(primitives, stream, node)
        else:
            draw_operator(primitives, stream, node, 0)
            level += 1
            unfilled[level] = ARITY[node.op]
        while level >= 0 and unfilled[level] == 0:
            level -= 1
    for i in range(length - 1, -1, -1):
        past = i + 1
        for _ in range(ARITY[tree[i].op] if tree[i].op >= 0 else 0):
            past = end(tree, past)
        tree[i].length = past - i
