"""Formulas to and from Python's notation. Text is parsed, never evaluated."""

import ast
import keyword
import math
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from balmer.formula.operators import Operator, operator_named
from balmer.formula.tree import PI, Call, Constant, Formula, PerGroup, Variable, call, fold, integer

MAX_LENGTH = 10_000
MAX_DEPTH = 200

_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(5)
_PRECEDENCE = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "**": _POWER}
_SYNTAX = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}

_parsing = threading.Lock()  # The filters of warnings are shared between threads.

_Printed = tuple[str, int]


def to_text(formula: Formula, names: Sequence[str]) -> str:
    """Print with the brackets that keep the order of operations, and no others.

    A column whose name is not a plain word stands in quotes.
    """
    return print_with(formula, lambda column: _quoted(names[column]), tidy=True)


def print_with(formula: Formula, name_of: Callable[[int], str], tidy: bool = False) -> str:
    """With `tidy`, a + -b is written a - b, which has the same value but is another tree."""

    def variable(leaf: Variable) -> _Printed:
        name = name_of(leaf.column)
        return f"{leaf.name}[{name}]" if isinstance(leaf, PerGroup) else name, _ATOM

    return fold(formula, variable, _print_constant, partial(_print_call, tidy=tidy))[0]


def is_plain(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name) and name != "pi"


def _quoted(name: str) -> str:
    return name if is_plain(name) else repr(name)


def _print_constant(node: Constant) -> _Printed:
    if node == PI:
        return "pi", _ATOM
    text = str(int(node.value)) if node.is_integer else number_text(node.value)
    return text, _SIGN if text.startswith("-") else _ATOM


def number_text(value: float) -> str:
    """The shortest digits that give this float back, without a long run of zeros."""
    text = repr(value)
    digits = text.removesuffix(".0").lstrip("-").rstrip("0")
    if text.endswith("0000.0"):
        text = f"{value:.{len(digits) - 1}e}"
    return text.replace("e+", "e").replace("e0", "e").replace("e-0", "e-")


def rough_text(value: float) -> str:
    """Two digits, with 370 for 3.7e+02."""
    return f"{float(f'{value:.2g}'):g}"


def estimate_text(value: float, error: float) -> str:
    """With no digits far below those of the error."""
    is_vague = 1e-300 < error < math.inf
    return number_text(round(value, 2 - math.floor(math.log10(error))) if is_vague else value)


def _print_call(operator: Operator, operands: list[_Printed], tidy: bool) -> _Printed:
    def bracket(operand: _Printed, least: int) -> str:
        return operand[0] if operand[1] >= least else f"({operand[0]})"

    if operator.name == "neg":
        if tidy and operands[0][1] == _SIGN:
            return operands[0][0][1:], _POWER
        return "-" + bracket(operands[0], _POWER), _SIGN
    if operator.power in (2, 3):
        return f"{bracket(operands[0], _ATOM)}**{operator.power:.0f}", _POWER
    if operator.symbol is None:
        return f"{operator.name}({', '.join(text for text, _ in operands)})", _ATOM
    level = _PRECEDENCE[operator.symbol]
    left, right = operands
    if level == _POWER:
        return f"{bracket(left, _ATOM)}**{bracket(right, _SIGN)}", level
    if tidy and level == _SUM and right[1] > _SUM and right[0].startswith("-"):
        return (
            f"{bracket(left, level)} {'-' if operator.symbol == '+' else '+'} {right[0][1:]}",
            level,
        )
    sign = f" {operator.symbol} " if level == _SUM else operator.symbol
    return bracket(left, level) + sign + bracket(right, level + 1), level


def parse(text: str, names: Sequence[str], operators: Iterable[Operator] = ()) -> Formula:
    """Read a formula over the named columns. Integers and `pi` are exact, decimals are free."""
    return Reader(text, names, operators).read()


class Reader:
    """A subclass may give a meaning to other names, calls and subscripts."""

    def __init__(self, text: str, names: Sequence[str], operators: Iterable[Operator] = ()) -> None:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"A formula may have at most {MAX_LENGTH:,} characters.")
        self.source = text.strip()
        self.columns = {name: column for column, name in enumerate(names)}
        self.operators = {operator.name: operator for operator in operators}
        # The parser counts bytes.
        self._lines = self.source.encode(errors="replace").splitlines(keepends=True)

    def read(self) -> Formula:
        return self.build(self.syntax("eval").body, 0)

    def readable(self) -> str:
        return self.source

    def syntax(self, mode: str) -> Any:
        try:
            with _parsing, warnings.catch_warnings(action="ignore"):
                return ast.parse(self.readable(), mode=mode)
        except SyntaxError as error:
            place = f" at character {error.offset}" if error.offset else ""
            raise ValueError(f"Cannot read {self.quoted()}{place}: {error.msg}.") from None
        except UnicodeError:
            raise ValueError(f"Cannot read {self.quoted()}: it is not valid text.") from None
        except (RecursionError, MemoryError):
            raise ValueError(f"A formula may nest at most {MAX_DEPTH} deep.") from None

    def quoted(self) -> str:
        return repr(self.source if len(self.source) < 200 else self.source[:200] + "…")

    def error(self, node: Any, fault: str) -> ValueError:
        before = b"".join(self._lines[: node.lineno - 1])
        before += self._lines[node.lineno - 1][: node.col_offset]
        return ValueError(f"At character {len(before.decode()) + 1} of {self.quoted()}: {fault}")

    def typed(self, node: Any) -> str:
        """Python folds look-alike letters in a name's `id`, such as the micro sign into mu."""
        return self._lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode(
            errors="ignore"
        )

    def build(self, node: ast.expr, depth: int) -> Formula:
        if depth > MAX_DEPTH:
            raise ValueError(f"A formula may nest at most {MAX_DEPTH} deep.")
        match node:
            case ast.Name(id="pi"):
                return PI
            case ast.Name() | ast.Constant(value=str()):
                name = self.typed(node) if isinstance(node, ast.Name) else str(node.value)
                known = name in self.columns
                return Variable(self.columns[name]) if known else self.name(node, name)
            case ast.Constant(value=int(value) | float(value)) if not isinstance(value, bool):
                if abs(value) > sys.float_info.max:
                    raise self.error(node, "the number is too large for a float.")
                return self.number(value)
            case ast.UnaryOp(op=ast.UAdd()):
                return self.build(node.operand, depth + 1)
            case ast.UnaryOp(op=ast.USub()):
                operand = self.build(node.operand, depth + 1)
                if isinstance(operand, Constant) and operand != PI and not operand.name:
                    return Constant(-operand.value, operand.free)
                return call("neg", operand)
            case ast.BinOp() if type(node.op) in _SYNTAX:
                operands = self.build(node.left, depth + 1), self.build(node.right, depth + 1)
                return call(_SYNTAX[type(node.op)], *operands)
            case ast.BinOp(op=ast.BitXor()):
                raise self.error(node, "write powers with **, not ^.")
            case ast.Call(func=ast.Name(), keywords=[]):
                arguments = tuple(self.build(operand, depth + 1) for operand in node.args)
                return self.call(node, self.typed(node.func), arguments)
        return self.other(node)

    def number(self, value: float) -> Formula:
        return integer(value) if isinstance(value, int) else Constant(value)

    def name(self, node: ast.expr, name: str) -> Formula:
        raise self.error(node, f"it uses {name!r}, which is not a column.")

    def call(self, node: ast.expr, name: str, operands: tuple[Formula, ...]) -> Formula:
        try:
            operator = self.operators.get(name) or operator_named(name)
        except ValueError as error:
            raise self.error(node, str(error)) from None
        if len(operands) != operator.arity:
            raise self.error(node, f"{name} takes {operator.arity}, not {len(operands)} values.")
        return Call(operator, operands)

    def other(self, node: ast.expr) -> Formula:
        raise self.error(node, f"{self.typed(node)!r} cannot stand in a formula.")
