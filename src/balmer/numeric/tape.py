"""The evaluator: a tape of instructions, run forwards for values and backwards for derivatives.

Instruction i writes register i. An operand is an earlier register, or `column(j)` for row j of the
data, which is read in place. Each instruction also carries one number `k`. If that number is to be
fitted the instruction names its slot, and instructions may share a slot. A register that depends
on a slot is read at most once.
"""

import ctypes
from collections.abc import Iterable
from typing import Annotated, Any

from balmer.formula.operators import OPCODES, OPERATORS, Operator
from balmer.numeric import elementary
from balmer.numeric.compiler import kernel
from balmer.numeric.lanes import rowwise_switch
from balmer.numeric.routines import ARITIES, Routines, call_routine, places
from balmer.numeric.rows import Matrix, Row, allocate, fill, multiply, reshape, row
from balmer.numeric.structs import Array, Struct, struct

MAX_INSTRUCTIONS = 640
MAX_SLOTS = 64
FIXED = -1
# The logarithm of zero: as good as -inf under exp, but its product with zero is zero.
LOG_ZERO = -1e100


def _log_abs(m: Any, a: Any) -> Any:
    return m.where(a.equals(0), LOG_ZERO, m.log(m.abs(a)))


def _one(*_: Any) -> float:
    return 1.0


def _zero(*_: Any) -> float:
    return 0.0


# Operators of (a, b, k) that save the evaluator a pass over the rows. Formulas never show them.
_FUSED = (
    Operator("constant", lambda m, a, b, k: k, (_zero, _zero, _one)),
    Operator("shift", lambda m, a, b, k: a + k, (_one, _zero, _one)),
    Operator(
        "scale", lambda m, a, b, k: k * a, (lambda m, v, a, b, k: k, _zero, lambda m, v, a, b, k: a)
    ),
    Operator(
        "add scaled",
        lambda m, a, b, k: a + k * b,
        (_one, lambda m, v, a, b, k: k, lambda m, v, a, b, k: b),
    ),
    Operator(
        "log abs",
        lambda m, a, b, k: _log_abs(m, a),
        (lambda m, v, a, b, k: m.where(a.equals(0), 0.0, 1 / a), _zero, _zero),
    ),
    Operator(
        "times sign",
        lambda m, a, b, k: a * m.copysign(1.0, b),
        (lambda m, v, a, b, k: m.copysign(1.0, b), _zero, _zero),
    ),
)
_INSTRUCTIONS = OPERATORS + _FUSED

CONSTANT, SHIFT, SCALE, ADD_SCALED, LOG_ABS, TIMES_SIGN = range(len(OPERATORS), len(_INSTRUCTIONS))
ADD, SUB, MUL, DIV, POW = (OPCODES[name] for name in ("add", "sub", "mul", "div", "pow"))
SQUARE, CUBE, SQRT, EXP, LOG = (OPCODES[name] for name in ("square", "cube", "sqrt", "exp", "log"))
CUSTOM = len(_INSTRUCTIONS)  # the first opcode of a user's operator
ARITY = tuple(operator.arity for operator in _INSTRUCTIONS) + ARITIES


def opcodes(operators: Iterable[Operator]) -> dict[Operator, int]:
    """Of every built-in operator, and of the custom ones among these."""
    custom = {operator: CUSTOM + place for operator, place in places(operators).items()}
    return {operator: code for code, operator in enumerate(OPERATORS)} | custom


def _value_rule(operator: Operator) -> Any:
    return lambda *operands: operator.value(elementary, *operands[: operator.arity])


def _slope_rule(operator: Operator, which: int) -> Any:
    def rule(adjoint: Any, so_far: Any, value: Any, *operands: Any) -> Any:
        if which >= operator.arity:
            return 0.0
        slope = adjoint * operator.slopes[which](elementary, value, *operands[: operator.arity])
        return so_far + slope if which == 2 else slope

    return rule


_value = rowwise_switch([_value_rule(operator) for operator in _INSTRUCTIONS], operands=3)
_slope = rowwise_switch(
    [_slope_rule(operator, which) for operator in _INSTRUCTIONS for which in range(3)], operands=6
)


@struct
class Instruction(Struct):
    k: float
    a: Annotated[int, ctypes.c_int32]
    b: Annotated[int, ctypes.c_int32]
    slot: Annotated[int, ctypes.c_int32]
    op: Annotated[int, ctypes.c_int16]
    varies: bool


@struct
class Tape(Struct):
    data: Matrix
    registers: Matrix
    adjoints: Matrix
    length: int
    slots: int
    routines: Routines
    code: Annotated[Array[Instruction], MAX_INSTRUCTIONS]
    constants: Annotated[Array[float], MAX_SLOTS]


def new_tape(rows: int) -> Tape:
    """A tape with room for data of up to this many rows."""
    tape = Tape()
    tape.registers = allocate(MAX_INSTRUCTIONS, rows)[0]
    tape.adjoints = allocate(MAX_INSTRUCTIONS, rows)[0]
    return tape


@kernel
def begin(tape: Tape, data: Matrix) -> None:
    """Start an empty tape on these data."""
    tape.data = data
    reshape(tape.registers, data.length)
    reshape(tape.adjoints, data.length)
    tape.length = 0
    tape.slots = 0


@kernel
def column(index: int) -> int:
    return ~index


@kernel
def new_slot(tape: Tape, value: float) -> int:
    tape.constants[tape.slots] = value
    tape.slots += 1
    return tape.slots - 1


@kernel
def varies(tape: Tape, operand: int) -> bool:
    return operand >= 0 and tape.code[operand].varies


@kernel
def emit_with(tape: Tape, op: int, a: int, b: int, k: float, slot: int) -> int:
    """Append an instruction and return its register. With one operand, pass it as both."""
    instruction = tape.code[tape.length]
    instruction.op = op
    instruction.a = a
    instruction.b = b
    instruction.k = k
    instruction.slot = slot
    instruction.varies = slot != FIXED or varies(tape, a) or varies(tape, b)
    tape.length += 1
    return tape.length - 1


@kernel
def emit(tape: Tape, op: int, a: int, b: int) -> int:
    return emit_with(tape, op, a, b, 0.0, FIXED)


@kernel
def values(tape: Tape, operand: int) -> Row:
    return row(tape.registers, operand) if operand >= 0 else row(tape.data, ~operand)


@kernel
def execute(op: int, out: Row, a: Row, b: Row, k: float) -> None:
    _value(op, out, a, b, k)


@kernel
def forward(tape: Tape, everything: bool) -> None:
    """Fill the registers: all of them, or only those that depend on a slot."""
    for i in range(tape.length):
        step = tape.code[i]
        if everything or step.varies:
            if step.slot != FIXED:
                step.k = tape.constants[step.slot]
            a, b = values(tape, step.a), values(tape, step.b)
            if step.op < CUSTOM:
                execute(step.op, row(tape.registers, i), a, b, step.k)
            else:
                address = tape.routines.addresses[step.op - CUSTOM]
                call_routine(address, 0, row(tape.registers, i), a, b)


@kernel
def backward(tape: Tape, jacobian: Matrix) -> None:
    """Carry the outputs' adjoints, which the caller has filled, to one `jacobian` row per slot."""
    for slot in range(tape.slots):
        fill(row(jacobian, slot), 0.0)
    for i in range(tape.length - 1, -1, -1):
        step = tape.code[i]
        if not step.varies:
            continue
        a, b = values(tape, step.a), values(tape, step.b)
        for which in range(3):
            if which == 2 and step.slot != FIXED:
                out = row(jacobian, step.slot)
            elif which == 0 and varies(tape, step.a):
                out = row(tape.adjoints, step.a)
            elif which == 1 and step.b != step.a and varies(tape, step.b):
                out = row(tape.adjoints, step.b)
            else:
                continue
            adjoint, value = row(tape.adjoints, i), row(tape.registers, i)
            if step.op < CUSTOM:
                _slope(3 * step.op + which, out, adjoint, out, value, a, b, step.k)
            else:
                call_routine(tape.routines.addresses[step.op - CUSTOM], 1 + which, out, a, b)
                multiply(out, out, adjoint)
