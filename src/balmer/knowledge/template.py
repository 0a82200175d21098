"""Templates: formulas with holes, which are functions to discover."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from balmer.formula.operators import Operator
from balmer.formula.tree import (
    Call,
    Constant,
    Formula,
    PerGroup,
    Variable,
    call,
    fitted,
    integer,
    per_group,
    rewrite,
    substitute,
    walk,
)


@dataclass(frozen=True, eq=False, repr=False)
class Hole(Operator):
    """A function to discover. Its body is a formula whose columns are the operands."""


def new_hole(name: str, arity: int) -> Hole:
    rule: Any = None
    return Hole(name, rule, (rule,) * arity)


class Template(NamedTuple):
    skeleton: Formula
    holes: tuple[Hole, ...]

    @property
    def calls(self) -> list[Call]:
        nodes = walk(self.skeleton)
        return [node for node in nodes if isinstance(node, Call) and node.operator in self.holes]


def open_template(inputs: int) -> Template:
    """The template that says nothing."""
    hole = new_hole("f", inputs)
    return Template(Call(hole, tuple(map(Variable, range(inputs)))), (hole,))


def as_log_odds(template: Template) -> Template:
    odds = call("exp", call("neg", template.skeleton))
    return template._replace(skeleton=call("div", integer(1), call("add", integer(1), odds)))


def fill(skeleton: Formula, bodies: Mapping[Operator, Formula]) -> Formula:
    def change(node: Formula) -> Formula:
        if isinstance(node, Call) and node.operator in bodies:
            return substitute(bodies[node.operator], node.operands)
        return node

    return rewrite(skeleton, change)


def unfill(skeleton: Formula, formula: Formula) -> list[Formula] | None:
    """The parts of a formula that stand in the holes, or None if it does not have this skeleton."""
    match skeleton, formula:
        case Call(Hole()), _:
            inputs = {leaf for leaf in walk(formula) if type(leaf) is Variable}
            return [formula] if inputs.issubset(walk(skeleton)) else None
        case Call(), Call() if skeleton.operator.name == formula.operator.name:
            parts = list(map(unfill, skeleton.operands, formula.operands))
            return None if None in parts else [each for part in parts for each in part or ()]
        case Constant(free=True, bounds=(low, high)), Constant(free=True):
            return [] if formula.name == skeleton.name and low <= formula.value <= high else None
        case PerGroup(bounds=(low, high)), PerGroup():
            inside = low <= min(formula.values) and max(formula.values) <= high
            return [] if formula.name == skeleton.name and inside else None
        case Constant(free=False), Constant(free=False):
            return [] if skeleton.value == formula.value else None
    return [] if skeleton == formula else None


def rebind(part: Formula, whole: Formula) -> Formula:
    """Give a part's named constants the values that they have in the whole."""
    leaves: dict[str, Formula] = {leaf.name: leaf for leaf in fitted(whole) if leaf.name}
    leaves |= {leaf.name: leaf for leaf in per_group(whole)}
    return rewrite(part, lambda node: leaves.get(getattr(node, "name", ""), node))


def with_shared_values(templates: Sequence[Template | None]) -> list[Template | None]:
    """A value that one template gives a name holds in all."""
    leaves = [node for each in templates if each for node in walk(each.skeleton)]
    named = [leaf for leaf in leaves if isinstance(leaf, Constant) and leaf.name]
    fixed = {leaf.name: leaf for leaf in named if not leaf.free}
    for leaf in named:
        low, high = leaf.bounds if leaf.free else (leaf.value, leaf.value)
        if leaf.name in fixed and not low <= fixed[leaf.name].value <= high:
            raise ValueError(f"What the templates say of {leaf.name} leaves it no value to take.")

    def change(node: Formula) -> Formula:
        return fixed.get(node.name, node) if isinstance(node, Constant) else node

    return [each and each._replace(skeleton=rewrite(each.skeleton, change)) for each in templates]
