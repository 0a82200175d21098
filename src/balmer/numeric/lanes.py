"""Turn a rule written as Python arithmetic into a SIMD loop over rows.

The rule runs once, at compile time, on `Lanes` that emit one vector instruction per operation.
Such a loop has no aliasing checks and no scalar remainder, so rows come in multiples of `WIDTH`.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from balmer.numeric.structs import ArrayType

WIDTH = 16

REALS = ir.VectorType(ir.DoubleType(), WIDTH)
WORDS = ir.VectorType(ir.IntType(64), WIDTH)
_INDEX = ir.IntType(32)


def _arithmetic(instruction: str, reflected: bool = False) -> Any:
    def method(self: Lanes, other: Lanes | float) -> Lanes:
        operands = (self.vector, self.like(other).vector)[:: -1 if reflected else 1]
        # Fusing a product into a sum is the only liberty taken with IEEE arithmetic.
        return self.of(getattr(self.builder, instruction)(*operands, flags=("contract",)))

    return method


def _comparison(sign: str) -> Any:
    def method(self: Lanes, other: Lanes | float) -> Lanes:
        return self.of(self.builder.fcmp_ordered(sign, self.vector, self.like(other).vector))

    return method


class Lanes:
    """`WIDTH` floats, or the truth values from comparing them."""

    def __init__(self, builder: ir.IRBuilder, vector: ir.Value) -> None:
        self.builder = builder
        self.vector = vector

    def of(self, vector: ir.Value) -> Lanes:
        return Lanes(self.builder, vector)

    def like(self, value: Lanes | float) -> Lanes:
        return value if isinstance(value, Lanes) else self.of(REALS([float(value)] * WIDTH))

    __add__, __radd__ = _arithmetic("fadd"), _arithmetic("fadd", reflected=True)
    __sub__, __rsub__ = _arithmetic("fsub"), _arithmetic("fsub", reflected=True)
    __mul__, __rmul__ = _arithmetic("fmul"), _arithmetic("fmul", reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv"), _arithmetic("fdiv", reflected=True)
    __lt__, __gt__, equals = _comparison("<"), _comparison(">"), _comparison("==")

    def __neg__(self) -> Lanes:
        return self.of(self.builder.fneg(self.vector))

    def choose(self, if_true: Lanes | float, if_false: Lanes | float) -> Lanes:
        options = self.like(if_true).vector, self.like(if_false).vector
        return self.of(self.builder.select(self.vector, *options))

    def call(self, name: str, *others: Lanes | float) -> Lanes:
        """Apply one of LLVM's intrinsics."""
        operands = [self.vector, *(self.like(other).vector for other in others)]
        kind = ir.FunctionType(REALS, [REALS] * len(operands))
        name = f"llvm.{name}.v{WIDTH}f64"
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.of(self.builder.call(function, operands))

    def call_each(self, function: str | int, *others: Lanes) -> Lanes:
        """Apply a function of the C library, or the one at an address, lane by lane."""
        builder, vectors = self.builder, [self.vector, *(other.vector for other in others)]
        kind = ir.FunctionType(REALS.element, [REALS.element] * len(vectors))
        if isinstance(function, str):
            callee = cgutils.get_or_insert_function(builder.module, kind, function)
        else:
            callee = builder.inttoptr(WORDS.element(function), kind.as_pointer())
        result = self.vector
        for lane in map(_INDEX, range(WIDTH)):
            value = builder.call(callee, [builder.extract_element(each, lane) for each in vectors])
            result = builder.insert_element(result, value, lane)
        return self.of(result)

    def bits(self) -> ir.Value:
        return self.builder.bitcast(self.vector, WORDS)

    def from_bits(self, words: ir.Value) -> Lanes:
        return self.of(self.builder.bitcast(words, REALS))


def _pointer(builder: ir.IRBuilder, array: ir.Value, step: ir.Value) -> ir.Value:
    start = builder.bitcast(builder.extract_value(array, 0), REALS.as_pointer())
    return builder.gep(start, [step], inbounds=True)


def _read(builder: ir.IRBuilder, kind: Any, operand: ir.Value, step: ir.Value) -> Lanes:
    if isinstance(kind, ArrayType):
        return Lanes(builder, builder.load(_pointer(builder, operand, step), align=8))
    first = builder.insert_element(REALS(ir.Undefined), operand, _INDEX(0))
    return Lanes(builder, builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)(None)))


def _steps(builder: ir.IRBuilder, array: ir.Value) -> Any:
    length = builder.extract_value(array, 1)
    return cgutils.for_range(builder, builder.udiv(length, length.type(WIDTH)))


def _fill(builder: ir.IRBuilder, rule: Callable[..., Any], kinds: Any, arguments: Any) -> None:
    out, *operands = arguments
    with _steps(builder, out) as loop:
        pairs = zip(kinds[1:], operands, strict=True)
        lanes = [_read(builder, kind, operand, loop.index) for kind, operand in pairs]
        result = lanes[0].like(rule(*lanes))
        builder.store(result.vector, _pointer(builder, out, loop.index), align=8)


def _loop_intrinsic(name: str, count: int, typer: Callable[..., Any]) -> Any:
    def define(_: Any, *kinds: Any) -> Any:
        return typer(*(kind if isinstance(kind, ArrayType) else types.float64 for kind in kinds))

    # Numba folds `*kinds` into one tuple unless the signature spells the parameters out.
    parameters = [
        inspect.Parameter(f"a{i}", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        for i in range(count + 1)
    ]
    define.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    define.__name__ = name
    return intrinsic(define)


def rowwise(rule: Callable[..., Any]) -> Any:
    """Make `function(out, *operands)`, where an operand is a row or a float. `out` may be one."""

    def typer(*kinds: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            _fill(builder, rule, kinds, arguments)
            return context.get_dummy_value()

        return types.none(*kinds), generate

    return _loop_intrinsic(rule.__name__, len(inspect.signature(rule).parameters) + 1, typer)


def rowwise_switch(rules: Sequence[Callable[..., Any]], operands: int) -> Any:
    """Make `function(index, out, *operands)`, which branches once and loops with that rule."""

    def typer(_: Any, *kinds: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            done = builder.append_basic_block()
            switch = builder.switch(arguments[0], done)
            for index, rule in enumerate(rules):
                case = builder.append_basic_block()
                switch.add_case(arguments[0].type(index), case)
                builder.position_at_end(case)
                _fill(builder, rule, kinds, arguments[1:])
                builder.branch(done)
            builder.position_at_end(done)
            return context.get_dummy_value()

        return types.none(types.int64, *kinds), generate

    return _loop_intrinsic("switch", operands + 2, typer)


def summed(rule: Callable[..., Any]) -> Any:
    """Make `function(*operands)`, the sum of the rule over the rows of the first operand."""

    def typer(*kinds: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            total = cgutils.alloca_once_value(builder, REALS(None))
            with _steps(builder, arguments[0]) as loop:
                pairs = zip(kinds, arguments, strict=True)
                term = rule(*(_read(builder, kind, row, loop.index) for kind, row in pairs))
                builder.store((term + term.of(builder.load(total))).vector, total)
            kind = ir.FunctionType(REALS.element, [REALS.element, REALS])
            name = f"llvm.vector.reduce.fadd.v{WIDTH}f64"
            reduce = cgutils.get_or_insert_function(builder.module, kind, name)
            operands = REALS.element(-0.0), builder.load(total)
            return builder.call(reduce, operands, fastmath=("reassoc",))

        return types.float64(*kinds), generate

    return _loop_intrinsic(rule.__name__, len(inspect.signature(rule).parameters), typer)


def _combination(*kinds: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        out, vectors, factors = arguments
        start = builder.bitcast(builder.extract_value(factors, 0), REALS.element.as_pointer())
        # Two sums take turns, so that an addition does not wait for the one before it.
        sums = [cgutils.alloca_once_value(builder, REALS(None)) for _ in range(2)]
        with cgutils.for_range(builder, builder.extract_value(factors, 1)) as loop:
            factor = builder.load(builder.gep(start, [loop.index], inbounds=True))
            term = _read(builder, kinds[1], vectors, loop.index)
            term *= _read(builder, types.float64, factor, loop.index)
            older, newer = map(builder.load, sums)
            builder.store(newer, sums[0])
            builder.store((term + term.of(older)).vector, sums[1])
        total = builder.fadd(*map(builder.load, sums))
        builder.store(total, _pointer(builder, out, _INDEX(0)), align=8)
        return context.get_dummy_value()

    return types.none(*kinds), generate


# `combine(out, vectors, factors)` sums vectors of `WIDTH` floats, each times its factor.
combine = _loop_intrinsic("combine", 3, _combination)
