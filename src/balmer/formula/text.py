"""Formulas to and from Python's notation. Text is parsed, never evaluated."""

import ast
import keyword
import sys
from collections.abc import Callable, Sequence

from balmer.formula.operators import Operator, operator_named
from balmer.formula.tree import PI, Call, Constant, Formula, Variable, call, fold, integer

MAX_LENGTH = 10_000
MAX_DEPTH = 200

_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(5)
_PRECEDENCE = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "**": _POWER}
_POWERS = {"square": "2", "cube": "3"}
_SYNTAX = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}

_Printed = tuple[str, int]


def to_text(formula: Formula, names: Sequence[str]) -> str:
    """Print with the brackets that keep the order of operations, and no others.

    A column whose name is not a plain word stands in quotes.
    """
    return print_with(formula, lambda column: _quoted(names[column]))


def print_with(formula: Formula, name_of: Callable[[int], str]) -> str:
    return fold(formula, lambda leaf: (name_of(leaf.column), _ATOM), _print_constant, _print_call)[
        0
    ]


def is_plain(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name) and name != "pi"


def _quoted(name: str) -> str:
    return name if is_plain(name) else repr(name)


def _print_constant(node: Constant) -> _Printed:
    if node == PI:
        return "pi", _ATOM
    text = number_text(node.value) if node.free else str(int(node.value))
    return text, _SIGN if text.startswith("-") else _ATOM


def number_text(value: float) -> str:
    """The shortest digits that give this float back, without a long run of zeros."""
    text = repr(value)
    digits = text.removesuffix(".0").lstrip("-").rstrip("0")
    if text.endswith("0000.0"):
        text = f"{value:.{len(digits) - 1}e}"
    return text.replace("e+", "e").replace("e0", "e").replace("e-0", "e-")


def _print_call(operator: Operator, operands: list[_Printed]) -> _Printed:
    def bracket(operand: _Printed, least: int) -> str:
        return operand[0] if operand[1] >= least else f"({operand[0]})"

    if operator.name == "neg":
        return "-" + bracket(operands[0], _POWER), _SIGN
    if operator.name in _POWERS:
        return f"{bracket(operands[0], _ATOM)}**{_POWERS[operator.name]}", _POWER
    if operator.symbol is None:
        return f"{operator.name}({', '.join(text for text, _ in operands)})", _ATOM
    level = _PRECEDENCE[operator.symbol]
    left, right = operands
    if level == _POWER:
        return f"{bracket(left, _ATOM)}**{bracket(right, _SIGN)}", level
    sign = f" {operator.symbol} " if level == _SUM else operator.symbol
    return bracket(left, level) + sign + bracket(right, level + 1), level


def parse(text: str, names: Sequence[str]) -> Formula:
    """Read a formula over the named columns. Integers and `pi` are exact, decimals are free."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"A formula may have at most {MAX_LENGTH:,} characters.")
    source = text.strip()
    try:
        root = ast.parse(source, mode="eval").body
    except SyntaxError as error:
        raise ValueError(f"Cannot read the formula {text!r}: {error.msg}.") from None
    except (RecursionError, MemoryError):
        raise ValueError(f"A formula may nest at most {MAX_DEPTH} deep.") from None
    column_of = {name: column for column, name in enumerate(names)}

    def variable(name: str | None) -> Formula:
        if name not in column_of:
            raise ValueError(f"The formula uses {name!r}, which is not a column.")
        return Variable(column_of[name])

    def build(node: ast.expr, depth: int) -> Formula:
        if depth > MAX_DEPTH:
            raise ValueError(f"A formula may nest at most {MAX_DEPTH} deep.")
        match node:
            case ast.Name(id="pi"):
                return PI
            case ast.Name():
                # Python folds look-alike letters in `id`, such as the micro sign into mu.
                return variable(ast.get_source_segment(source, node))
            case ast.Constant(value=str(name)):
                return variable(name)
            case ast.Constant(value=int(value) | float(value)) if not isinstance(value, bool):
                if abs(value) > sys.float_info.max:
                    raise ValueError("A number in the formula is too large for a float.")
                return integer(value) if isinstance(value, int) else Constant(value)
            case ast.UnaryOp(op=ast.UAdd()):
                return build(node.operand, depth + 1)
            case ast.UnaryOp(op=ast.USub()):
                operand = build(node.operand, depth + 1)
                if isinstance(operand, Constant) and operand != PI:
                    return Constant(-operand.value, operand.free)
                return call("neg", operand)
            case ast.BinOp() if type(node.op) in _SYNTAX:
                operands = build(node.left, depth + 1), build(node.right, depth + 1)
                return call(_SYNTAX[type(node.op)], *operands)
            case ast.BinOp(op=ast.BitXor()):
                raise ValueError("Write powers with ** in a formula, not ^.")
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                operator = operator_named(name)
                if len(node.args) != operator.arity:
                    raise ValueError(f"{name} takes {operator.arity}, not {len(node.args)} values.")
                return Call(operator, tuple(build(operand, depth + 1) for operand in node.args))
        raise ValueError(f"{ast.get_source_segment(source, node)!r} cannot stand in a formula.")

    return build(root, 0)
