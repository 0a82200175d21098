"""Users' own operators: a formula such as `gauss(u) = exp(-u**2)`, or a Python function."""

import functools
import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from balmer.formula.arrays import constant_value
from balmer.formula.operators import OPCODES, OPERATORS, Operator, Rule, operators_named
from balmer.formula.text import Reader, is_plain
from balmer.formula.tree import (
    Call,
    Constant,
    Formula,
    call,
    columns,
    fold,
    integer,
    rewrite,
    size,
    substitute,
)

MAX_CUSTOM = {1: 8, 2: 4}  # by arity
_MAX_BODY, _MAX_EXPANDED = 100, 100_000  # nodes

_DEFINITION = re.compile(r"\s*(\w+)\s*\(([^()]*)\)\s*=(.*)", re.DOTALL)
_CHEAP_POWERS = {operator.power: operator.name for operator in OPERATORS if operator.power}
_STEP = 6e-6  # of a central difference, where its two errors balance


@dataclass(frozen=True, eq=False, repr=False)
class Custom(Operator):
    commonness: float = 6.0  # One that the user took the trouble to define is likely to serve.
    source: str | Callable[..., float] = ""
    body: Formula | None = None  # over the operands, unless the source is a function

    def __repr__(self) -> str:
        return self.source if isinstance(self.source, str) else self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return define, (self.source,)


class GivenNumbers(Reader):
    """Reads decimals as known, and not as values to start a fit from."""

    def number(self, value: float) -> Formula:
        return Constant(float(value), free=False)


def read_operators(given: Iterable[Any]) -> tuple[Operator, ...]:
    """The operators of a user's list of names, signs, definitions and functions."""
    if isinstance(given, str):
        return operators_named(given)
    items = list(given)
    sources = [item for item in items if callable(item) or "=" in str(item)]
    custom = tuple(dict.fromkeys(map(define, sources)))
    names = [operator.name for operator in custom]
    for operator in custom:
        if names.count(operator.name) > 1:
            raise ValueError(f"The operator {operator.name!r} is defined twice.")
        if sum(other.arity == operator.arity for other in custom) > MAX_CUSTOM[operator.arity]:
            unary, binary = MAX_CUSTOM.values()
            raise ValueError(f"Define at most {unary} operators of one operand, {binary} of two.")
    named = [item for item in items if item not in sources]
    return (operators_named(named) if named or not custom else ()) + custom


@functools.lru_cache(maxsize=256)
def define(source: Any) -> Custom:
    return _from_function(source) if callable(source) else _from_text(source)


def _check(name: str, arity: int) -> None:
    if not is_plain(name) or name.lower() in OPCODES:
        raise ValueError(f"An operator cannot be named {name!r}: give it a new, plain name.")
    if arity not in MAX_CUSTOM:
        raise ValueError(f"The operator {name!r} must take one or two operands, not {arity}.")


def _from_text(source: str) -> Custom:
    if not (parts := _DEFINITION.fullmatch(source)):
        raise ValueError(f"Write the operator {source!r} in the form 'gauss(u) = exp(-u**2)'.")
    name, operands = parts[1], [operand.strip() for operand in parts[2].split(",")]
    _check(name, len(operands))
    body = GivenNumbers(parts[3], operands).read()
    if size(body) > _MAX_BODY or len(columns(body)) < len(operands):
        raise ValueError(f"{name!r} must use each operand, in at most {_MAX_BODY} nodes.")
    quick = rewrite(body, _quicken)

    def slope(which: int) -> Rule:
        return lambda m, _, *values: _dual(quick, m, values, which)[1]

    slopes = tuple(map(slope, range(len(operands))))
    return Custom(
        name, lambda m, *values: _dual(quick, m, values, -1)[0], slopes, source=source, body=body
    )


def _quicken(node: Formula) -> Formula:
    if not isinstance(node, Call):
        return node
    if not columns(node):
        return integer(constant_value(node))
    power = node.operands[-1]
    if node.operator.name == "pow" and isinstance(power, Constant) and power.value in _CHEAP_POWERS:
        return call(_CHEAP_POWERS[power.value], node.operands[0])
    return node


def _dual(body: Formula, m: Any, values: tuple[Any, ...], which: int) -> tuple[Any, Any]:
    """The body's value in the namespace `m`, and its slope by one operand, if it has one."""

    def apply(operator: Operator, duals: list[tuple[Any, Any]]) -> tuple[Any, Any]:
        operands = [operand for operand, _ in duals]
        value = operator.value(m, *operands)
        terms = [
            rule(m, value, *operands) * slope
            for rule, (_, slope) in zip(operator.slopes, duals, strict=True)
            if slope is not None
        ]
        return value, sum(terms[1:], terms[0]) if terms else None

    return fold(
        body,
        lambda leaf: (values[leaf.column], 1.0 if leaf.column == which else None),
        lambda leaf: (leaf.value, None),
        apply,
    )


def _from_function(function: Any) -> Custom:
    name, arity = getattr(function, "__name__", ""), count_operands(function)
    _check(name, arity)
    compiled = compile_function(function, arity)

    def value(m: Any, *operands: Any) -> Any:
        return m.opaque(name, compiled, *operands)

    def slope(which: int) -> Rule:
        def rule(m: Any, _: Any, *operands: Any) -> Any:
            step = _STEP * (m.abs(operands[which]) + 1e-3)
            high, low = (
                value(m, *operands[:which], operands[which] + shift, *operands[which + 1 :])
                for shift in (step, -step)
            )
            return (high - low) / (2 * step)

        return rule

    return Custom(name, value, tuple(map(slope, range(arity))), source=function)


def count_operands(function: Any) -> int:
    try:
        return getattr(function, "nin", 0) or len(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        raise ValueError(f"Wrap {function!r} in a Python function with named operands.") from None


def compile_function(function: Any, arity: int) -> Any:
    """A user's function of floats as a NumPy ufunc that kernels can call as well."""
    import numba

    signature = numba.float64(*[numba.float64] * arity)
    try:
        plain = getattr(function, "py_func", function)
        inner = (
            numba.njit(signature, error_model="numpy")(plain)
            if inspect.isfunction(plain)
            else plain
        )
        return numba.vectorize([signature])(
            (lambda a: inner(a)) if arity == 1 else lambda a, b: inner(a, b)
        )
    except Exception as error:  # Numba has no one class for all that a function can do wrong.
        lines = [line for line in str(error).splitlines() if not line.startswith("Failed in")]
        raise ValueError(
            f"Numba cannot compile {getattr(function, '__name__', function)!r} as a function of "
            f"{arity} float{'s' * (arity > 1)}: {next(iter(lines), type(error).__name__)}"
        ) from None


def expand(formula: Formula) -> Formula:
    """Write each operator that has a formula as that formula."""

    def count(operator: Operator, sizes: list[int]) -> int:
        body = getattr(operator, "body", None)
        if body is None:
            return 1 + sum(sizes)
        return fold(body, lambda leaf: sizes[leaf.column], lambda _: 1, count)

    def change(node: Formula) -> Formula:
        body = getattr(node.operator, "body", None) if isinstance(node, Call) else None
        return node if body is None else substitute(body, node.operands)  # type: ignore[union-attr]

    if fold(formula, lambda _: 1, lambda _: 1, count) > _MAX_EXPANDED:
        raise ValueError(f"Written out, the formula has over {_MAX_EXPANDED:,} nodes.")
    return rewrite(formula, change)
