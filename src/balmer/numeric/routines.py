"""Users' operators as machine code that the tape calls by address, so the core never recompiles."""

import functools
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from balmer.formula.custom import MAX_CUSTOM, Custom
from balmer.formula.operators import Operator
from balmer.numeric import elementary
from balmer.numeric.lanes import Lanes, rowwise_switch
from balmer.numeric.structs import Array, ArrayType, Struct, struct

ARITIES = tuple(arity for arity, count in MAX_CUSTOM.items() for _ in range(count))

_ROW = ArrayType(float)
# A routine fills its first row with the value (0), or with the slope by an operand (1 or 2).
_SIGNATURE = types.none(types.int64, _ROW, _ROW, _ROW)


@struct
class Routines(Struct):
    addresses: Annotated[Array[int], len(ARITIES)]


def places(operators: Iterable[Operator]) -> dict[Operator, int]:
    """Where each custom operator's routine goes."""
    found: dict[Operator, int] = {}
    for operator in operators:
        if isinstance(operator, Custom):
            earlier = sum(other.arity == operator.arity for other in found)
            found[operator] = ARITIES.index(operator.arity) + earlier
    return found


def new_routines(operators: Iterable[Operator]) -> Routines:
    routines = Routines()
    for operator, place in places(operators).items():
        routines.addresses[place] = _compiled(operator).address
    return routines


class _Lifting:
    """The SIMD functions, for operands of which some are plain numbers."""

    def __init__(self, like: Lanes) -> None:
        self.like = like.like

    def __getattr__(self, name: str) -> Any:
        return lambda *operands: getattr(elementary, name)(*map(self.like, operands))

    def opaque(self, _: str, function: Any, first: Lanes, *others: Lanes) -> Lanes:
        return first.call_each(_scalar(function).address, *others)


@functools.cache
def _scalar(ufunc: Any) -> Any:
    call = (lambda a: ufunc(a)) if ufunc.nin == 1 else lambda a, b: ufunc(a, b)
    return numba.cfunc(types.float64(*[types.float64] * ufunc.nin), error_model="numpy")(call)


@functools.cache
def _compiled(operator: Operator) -> Any:
    def value(*operands: Lanes) -> Any:
        return operator.value(_Lifting(operands[0]), *operands[: operator.arity])

    def slope(rule: Any) -> Any:
        return lambda *operands: rule(_Lifting(operands[0]), None, *operands[: operator.arity])

    switch = rowwise_switch([value, *map(slope, operator.slopes)], operands=2)
    return numba.cfunc(_SIGNATURE)(lambda which, out, a, b: switch(which, out, a, b))


def _call(_: Any, address: Any, which: Any, out: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        result = context.get_value_type(types.none)
        kind = ir.FunctionType(result, [argument.type for argument in arguments[1:]])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return types.none(types.int64, *_SIGNATURE.args), generate


call_routine: Callable[..., None] = intrinsic(_call)
