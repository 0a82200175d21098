"""The text of a template or a guess: a formula, then bounds and values.

A*f(P)*exp(-E/(R*T)) + b[group]; R = 8.314; 0 < E < 1e6
"""

import ast
import difflib
import keyword
import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from balmer.formula.arrays import constant_value
from balmer.formula.custom import GivenNumbers, define, expand
from balmer.formula.operators import OPCODES, Operator
from balmer.formula.tree import (
    UNBOUNDED,
    Call,
    Constant,
    Formula,
    PerGroup,
    Variable,
    columns,
    fitted,
    size,
    substitute,
    walk,
)
from balmer.knowledge.template import Hole, Template, new_hole

MAX_HOLES, MAX_CALLS, MAX_CONSTANTS, MAX_NODES = 8, 16, 40, 400

_WORD = re.compile(r"""'[^']*'|"[^"]*"|\w+""")
_SHORTHANDS = {
    text.partition("(")[0]: text
    for text in (
        *("ln(u) = log(u)", "log10(u) = log(u)/log(10)", "log2(u) = log(u)/log(2)"),
        *("sinh(u) = (exp(u) - exp(-u))/2", "cosh(u) = (exp(u) + exp(-u))/2", "cot(u) = 1/tan(u)"),
        *("sech(u) = 2/(exp(u) + exp(-u))", "coth(u) = 1/tanh(u)", "sigmoid(u) = 1/(1 + exp(-u))"),
        *(f"arc{name}(u) = a{name}(u)" for name in ("sin", "cos", "tan", "tanh")),
    )
}


class Vocabulary(NamedTuple):
    """What a user's text may refer to."""

    columns: Mapping[str, int]  # under every spelling
    operators: Sequence[Operator]
    group: str  # the name of the groups, if there are any
    group_column: int
    group_count: int
    targets: Collection[str] = ()
    may_be_constant: bool = False  # as a rate may


def read_template(text: str, vocabulary: Vocabulary, guess: bool = False) -> Template:
    """In a guess, decimals are values to start from, and every function must be known."""
    if not isinstance(text, str):
        raise ValueError(f"A {'guess' if guess else 'template'} must be text, not {text!r}.")
    return _TemplateReader(re.sub(r"\n\s+", "\n", text), vocabulary, guess).template()


class _TemplateReader(GivenNumbers):
    def __init__(self, text: str, vocabulary: Vocabulary, guess: bool) -> None:
        super().__init__(text, (), vocabulary.operators)
        self.columns, self.vocabulary, self.guess = dict(vocabulary.columns), vocabulary, guess
        self.values: dict[str, float] = {}
        self.bounds: dict[str, tuple[float, float]] = {}
        self.holes: dict[str, Hole] = {}
        self.places: dict[str, ast.expr] = {}  # of each constant's first use
        self.declared: dict[str, ast.expr] = {}

    def readable(self) -> str:
        """A keyword such as lambda is a name here. Its stand-in is as long, so places hold."""
        return _WORD.sub(
            lambda m: "_" * len(m[0]) if keyword.iskeyword(m[0]) else m[0], self.source
        )

    def template(self) -> Template:
        match self.syntax("exec").body:
            case [ast.Expr(root), *statements]:
                for statement in statements:
                    self.declare(statement)
                skeleton = self.build(root, 0)
            case _:
                raise ValueError(f"{self.quoted()} does not start with a formula.")
        for name, node in self.declared.items():
            if name not in self.places:
                raise self.error(node, f"{name!r} is not a constant of the formula.")
        used = set(columns(skeleton))
        for name, node in self.places.items():
            if name not in self.declared and (meant := _near_miss(name, self.columns, used)):
                raise self.error(node, f"{name!r} is not a column. Did you mean {meant!r}?")
            if name not in self.declared and (hint := _needs_more_history(name, self.columns)):
                raise self.error(node, f"{name!r} is not a column.{hint}")
        for part in walk(skeleton):
            match part:
                case Call(Operator(name="pow"), (Constant(free=True, name="e"), _)):
                    raise self.error(self.places["e"], "write exp(…) for a power of e.")
        if not (used or self.guess or self.vocabulary.may_be_constant):
            choices = ", ".join(list(self.columns)[:12])
            raise ValueError(f"The template {self.quoted()} uses none of the columns: {choices}.")
        template = Template(skeleton, tuple(self.holes.values()))
        if len(self.holes) > MAX_HOLES or len(template.calls) > MAX_CALLS:
            raise ValueError(
                f"A template may call {MAX_HOLES} unknown functions, {MAX_CALLS} times."
            )
        if size(skeleton) > MAX_NODES or len(self.places) > MAX_CONSTANTS:
            raise ValueError(f"Use at most {MAX_NODES} nodes and {MAX_CONSTANTS} named constants.")
        return template

    def declare(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign([ast.Name() | ast.Subscript() as target], value):
                name = self.declared_name(target)
                self.values[name] = self.value(value)
            case ast.Expr(ast.Compare(first, signs, others)) if all(map(_is_order, signs)):
                for sign, *pair in zip(signs, [first, *others], others, strict=False):
                    name = self.bound(*(pair if isinstance(sign, ast.Lt | ast.LtE) else pair[::-1]))
            case _:
                raise self.error(
                    statement, "expected a value like R = 8.314 or bounds like 0 < a < 1."
                )
        low, high = self.bounds.get(name, UNBOUNDED)
        if not low <= self.values.get(name, low) <= high or low == high:
            raise self.error(statement, f"what is said of {name!r} leaves it no value to take.")

    def bound(self, lesser: ast.expr, greater: ast.expr) -> str:
        upper = isinstance(lesser, ast.Name | ast.Subscript) and self.typed(lesser) != "pi"
        name = self.declared_name(lesser if upper else greater)
        limit, (low, high) = (
            self.value(greater if upper else lesser),
            self.bounds.get(name, UNBOUNDED),
        )
        self.bounds[name] = (low, min(high, limit)) if upper else (max(low, limit), high)
        return name

    def declared_name(self, node: ast.expr) -> str:
        name = self.typed(node.value if isinstance(node, ast.Subscript) else node)
        if name in self.columns or not name.isidentifier() or name == "pi":
            raise self.error(node, f"only a constant takes a value or bounds, not {name!r}.")
        self.declared[name] = node
        return name

    def value(self, node: ast.expr) -> float:
        number = self.build(node, 0)
        known = not (columns(number) or fitted(number) or self.holes)
        value = constant_value(number) if known else math.nan
        if not math.isfinite(value):
            raise self.error(node, "expected a number.")
        return value

    def number(self, value: float) -> Formula:
        return Constant(float(value), free=self.guess and isinstance(value, float))

    def name(self, node: ast.expr, name: str) -> Formula:
        if name in self.vocabulary.targets:
            hint = _needs_more_history(name, self.columns)
            raise self.error(node, f"{name!r} is a target, so it cannot stand in a formula.{hint}")
        if not isinstance(node, ast.Name):
            meant = difflib.get_close_matches(name, self.columns, n=1)
            hint = f" Did you mean {meant[0]!r}?" if meant else ""
            raise self.error(node, f"{name!r} is not a column.{hint}")
        return self.constant(node, name, grouped=False)

    def other(self, node: ast.expr) -> Formula:
        if not (isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name)):
            return super().other(node)
        group, name = self.vocabulary.group, self.typed(node.value)
        if self.typed(node.slice).strip("'\"") not in ("group", group) or name in self.columns:
            raise self.error(node, "write a constant that differs between groups as a[group].")
        if not group:
            raise self.error(node, f"{self.typed(node)} needs groups, but none were given.")
        return self.constant(node, name, grouped=True)

    def constant(self, node: ast.expr, name: str, grouped: bool) -> Formula:
        if isinstance(self.places.setdefault(name, node), ast.Subscript) != grouped:
            raise self.error(node, f"{name!r} stands both with and without [group].")
        if name in self.values:
            return Constant(self.values[name], False, name)
        low, high = bounds = self.bounds.get(name, UNBOUNDED)
        start, words = min(max(1.0, low), high), self.vocabulary
        if grouped:
            return PerGroup(words.group_column, name, (start,) * words.group_count, bounds)
        return Constant(start, True, name, bounds)

    def call(self, node: ast.expr, name: str, operands: tuple[Formula, ...]) -> Formula:
        if name in _SHORTHANDS and name not in self.operators and len(operands) == 1:
            if size(operands[0]) > MAX_NODES:
                raise self.error(node, f"use at most {MAX_NODES} nodes.")
            return substitute(expand(Call(define(_SHORTHANDS[name]), (Variable(0),))), operands)
        known = [*OPCODES, *self.operators, *_SHORTHANDS]
        close = len(name) > 2 and difflib.get_close_matches(name.lower(), known, 1, 0.65)
        if name in self.columns:
            raise self.error(node, f"{name!r} is a column, so write {name}*(…) to multiply.")
        if self.guess or close or name in known or _is_function(name):
            return super().call(node, name, operands)
        hole = self.holes.setdefault(name, new_hole(name, len(operands)))
        if not operands or len(operands) != hole.arity:
            raise self.error(node, f"{name} needs operands, and as many in every call.")
        return Call(hole, operands)


def _is_function(name: str) -> bool:
    """One that mathematicians know, and that must not be taken for an unknown one."""
    known = hasattr(math, name) or isinstance(getattr(np, name, None), np.ufunc)
    return len(name) > 2 and (known or name in ("sinc", "step", "relu", "sec", "csc"))


def _is_order(sign: ast.cmpop) -> bool:
    return isinstance(sign, ast.Lt | ast.LtE | ast.Gt | ast.GtE)


def _needs_more_history(name: str, known: Collection[str]) -> str:
    if not (parts := re.fullmatch(r"(.+)_(?:lag(\d{1,3})|(t+))", name)) or parts[1] not in known:
        return ""
    if parts[2]:
        return f" A map may use it with lags={int(parts[2]) + 1}."
    return f" An equation may use it with order={len(parts[3]) + 1}."


def _near_miss(name: str, known: Mapping[str, int], used: Collection[int]) -> str | None:
    """The column that a constant's name may be a slip for.

    Beside a column that is in use, a short name or one with a suffix is none: t or Tmax beside T.
    """
    for other, column in known.items():
        mine, theirs = name.lower(), other.lower()
        if column in used and (len(mine) < 4 or (mine != theirs and mine.startswith(theirs))):
            continue
        likeness = difflib.SequenceMatcher(None, mine, theirs).ratio()
        numbered = all(re.fullmatch(r"x\d+", each) for each in (name, other))
        if mine == theirs or numbered or (likeness >= 0.75 and min(len(mine), len(theirs)) > 3):
            return other
    return None
