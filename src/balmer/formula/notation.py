"""Write a formula in another notation, operation by operation.

SymPy's printers spell each operator, but never see the whole formula: they would rearrange it,
and exp(x - 800.0) as exp(-800.0)*exp(x) is not what was scored.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import sympy

from balmer.formula.operators import Operator
from balmer.formula.symbolic import SYMPY
from balmer.formula.text import number_text
from balmer.formula.tree import PI, Constant, Formula, fold

SUM, PRODUCT, SIGN, POWER, ATOM = range(5)

# An operator's own precedence, and the least that each operand needs to go without brackets.
_LEVELS = {
    "add": (SUM, (SUM, PRODUCT)),
    "sub": (SUM, (SUM, PRODUCT)),
    "mul": (PRODUCT, (PRODUCT, SIGN)),
    "div": (PRODUCT, (PRODUCT, SIGN)),
    "neg": (SIGN, (POWER,)),
    **dict.fromkeys(("pow", "square", "cube"), (POWER, (ATOM, ATOM))),
    **dict.fromkeys(("aq", "aq_inv"), (PRODUCT, (ATOM, ATOM))),
}
# A user's function may be named A or B too.
_OPERAND = re.compile(r"\b[AB]\b(?!\{\\left\(|</mi>)")
_OPENED, _CLOSED = re.compile(r"([({]|(?<!\\),) *$"), re.compile(r" *([)},]|\\right\))")


class Written(NamedTuple):
    text: str
    level: int
    varies: bool = False


@dataclass(frozen=True)
class Notation:
    """A spelling is an operator applied to `A` and `B`. Those given override the printer's."""

    printer: Callable[[Any], str]
    spellings: Mapping[str, str] = field(default_factory=dict)
    brackets: str = "(A)"
    # For languages whose functions refuse a bare number.
    fixed_argument: str = "A"

    def number(self, constant: Constant) -> Written:
        if constant == PI:
            return Written(self.spellings.get("pi") or self.printer(sympy.pi), ATOM)
        text = f"{constant.value:.0f}" if constant.is_integer else number_text(constant.value)
        return Written(text, SIGN if text.startswith("-") else ATOM)

    def spell(self, operator: Operator) -> str:
        return self.spellings.get(operator.name) or _printed(self.printer, operator)

    def write(self, formula: Formula, name_of: Callable[[int], str]) -> str:
        return fold(
            formula,
            lambda leaf: Written(name_of(leaf.column), ATOM, varies=True),
            self.number,
            self.apply,
        ).text

    def apply(self, operator: Operator, operands: list[Written]) -> Written:
        spelling = self.spell(operator)
        level, needs = _LEVELS.get(operator.name, (ATOM, (ATOM, ATOM)))

        def fill(slot: re.Match[str]) -> str:
            place = "AB".index(slot[0])
            text, own, varies = operands[place]
            if not varies and operator.symbol is None and level not in (SIGN, POWER):
                text = self.fixed_argument.replace("A", text)
            if _OPENED.search(spelling, 0, slot.start()) and _CLOSED.match(spelling, slot.end()):
                return text
            two_signs = slot.start() > 0 and text.startswith(self.spell_minus())
            return self.brackets.replace("A", text) if own < needs[place] or two_signs else text

        varies = any(operand.varies for operand in operands)
        return Written(_OPERAND.sub(fill, spelling), level, varies)

    def spell_minus(self) -> str:
        return self.spellings.get("neg", "-A").removesuffix("A")


@cache
def _printed(printer: Callable[[Any], str], operator: Operator) -> str:
    return printer(operator.value(SYMPY, *sympy.symbols("A B")[: operator.arity]))
