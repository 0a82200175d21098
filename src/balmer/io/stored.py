"""A formula as a model file holds it: text that reads back as the same tree.

A constant that digits alone do not describe stands as `c[0]`, `c[1]`, …, and is listed beside it.
"""

import ast
import math
from collections.abc import Iterable, Sequence
from typing import Any

from balmer.formula.custom import Custom
from balmer.formula.operators import Operator
from balmer.formula.text import Reader, print_with, to_text
from balmer.formula.tree import (
    PI,
    Call,
    Constant,
    Formula,
    PerGroup,
    Variable,
    rewrite,
    walk,
)
from balmer.io.records import field, number, require


def definitions(formulas: Iterable[Formula]) -> list[str]:
    """Of the custom operators that these formulas use."""
    sources = {}
    for node in (node for formula in formulas for node in walk(formula)):
        if isinstance(node, Call) and isinstance(operator := node.operator, Custom):
            if not isinstance(operator.source, str):
                raise ValueError(
                    f"A model file holds no code, such as the function {operator.name!r}. "
                    f"Give that operator as a formula, as in '{operator.name}(u) = exp(-u**2)'."
                )
            sources[operator.name] = operator.source
    return list(sources.values())


def store(formula: Formula, names: Sequence[str]) -> dict[str, Any]:
    atoms = [to_text(Variable(column), names) for column in range(len(names))]
    constants: list[dict[str, Any]] = []

    def atom(text: str) -> Formula:
        atoms.append(text)
        return Variable(len(atoms) - 1)

    def listed(record: dict[str, Any]) -> Formula:
        if record not in constants:
            constants.append(record)
        return atom(f"c[{constants.index(record)}]")

    def change(node: Formula) -> Formula:
        match node:
            case PerGroup():
                return listed({"name": node.name, "values": node.values})
            case Constant(free=True) if node.name:
                return listed({"name": node.name, "value": node.value})
            case Constant(free=False) if not node.is_integer and node != PI:
                return listed({"value": node.value})
            case Call(operator=operator, operands=[operand]):
                # As x**2 and -2 these would read back as other trees.
                negated = operator.name == "neg" and isinstance(operand, Constant)
                if negated or operator.name in ("square", "cube"):
                    return atom(f"{operator.name}({print_with(operand, atoms.__getitem__)})")
        return node

    text = print_with(rewrite(formula, change), atoms.__getitem__)
    return {"formula": text, "constants": constants}


def restore(
    record: Any, names: Sequence[str], groups: int, operators: Iterable[Operator]
) -> Formula:
    leaves = [_leaf(entry, len(names) - 1, groups) for entry in field(record, "constants", list)]
    named = [leaf.name for leaf in leaves if leaf.name]
    require(len(named) == len(set(named)), "'constants' must have distinct names")

    class Listed(Reader):
        def other(self, node: ast.expr) -> Formula:
            match node:
                case ast.Subscript(ast.Name("c"), ast.Constant(int(place))) if place < len(leaves):
                    return leaves[place]
            return super().other(node)

    reader = Listed(field(record, "formula", str), names[: -1 if groups else None], operators)
    return reader.read()


def _leaf(record: Any, column: int, groups: int) -> Constant | PerGroup:
    require(isinstance(record, dict), "'constants' holds the wrong kind of value")
    name = field(record, "name", str) if "name" in record else ""
    grouped = "values" in record
    given = field(record, "values", list) if grouped else [record.get("value")]
    values = tuple(number({"value": value}, "value") for value in given)
    require(all(map(math.isfinite, values)), "a constant is not finite")
    if not grouped:
        return Constant(values[0], bool(name), name)
    require(
        name.isidentifier() and 0 < groups == len(values), "'values' must have one for each group"
    )
    return PerGroup(column, name, values)
