"""Read the options that name columns and operators, with an error that points at a fault."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

from balmer.formula.operators import ARITHMETIC, Operator, operator_named
from balmer.formula.tree import Call, Formula, columns, per_group, walk
from balmer.knowledge.reading import Vocabulary, read_template
from balmer.knowledge.sides import known
from balmer.knowledge.template import Template
from balmer.knowledge.units import spellings
from balmer.problem.constraints import NO_CONSTRAINTS, Constraints

MAX_GUESSES = 100

_KEYS = (
    "costs",
    "nesting",
    "integer_exponents",
    "required",
    "positive",
    "increasing",
    "decreasing",
)


def read_structure(
    template: Any, guesses: Sequence[Any], vocabulary: Vocabulary, constraints: Constraints
) -> tuple[Template | None, tuple[Formula, ...]]:
    """A template, and guesses: for the whole formula, or for a template's one unknown function."""
    if len(guesses) > MAX_GUESSES:
        raise ValueError(f"Give at most {MAX_GUESSES} guesses, not {len(guesses)}.")
    found = None if template is None else read_template(template, vocabulary)
    if found and vocabulary.group and not per_group(found.skeleton):
        raise ValueError(
            f"With groups, say which constants of {template!r} differ, as in a[group]."
        )
    if found and (missing := set(constraints.required).difference(columns(found.skeleton))):
        name = next(name for name, column in vocabulary.columns.items() if column in missing)
        raise ValueError(f"{name!r} is required, but the template {template!r} does not use it.")
    formulas = tuple(read_template(guess, vocabulary, guess=True).skeleton for guess in guesses)
    for text, formula in zip(guesses, formulas, strict=True):
        used = {node.operator for node in walk(formula) if isinstance(node, Call)}
        for operator in used.difference(vocabulary.operators):
            if operator.name not in (*ARITHMETIC, "pow"):
                raise ValueError(f"The guess {text!r} uses {operator.name}: add it to operators.")
        if not constraints.allow_structure(formula):
            raise ValueError(f"The guess {text!r} breaks the limits on nesting or exponents.")
    return found, formulas


def read_constraints(
    given: Any, names: Sequence[str], operators: Sequence[Operator], max_size: int
) -> Constraints:
    if given is None:
        return NO_CONSTRAINTS
    if not isinstance(given, Mapping):
        raise ValueError(f"constraints must be a dict with keys among {', '.join(_KEYS)}.")
    for key in given:
        known(key, _KEYS, "constraints has the key", "a constraint")
    places, allowed = spellings(names), [operator.name for operator in operators]

    def variables(key: str) -> list[int]:
        listed = [given[key]] if isinstance(given.get(key), str) else given.get(key) or ()
        if not isinstance(listed, list | tuple | set):
            raise ValueError(f"{key} must list columns by name, not be {listed!r}.")
        return sorted({places[known(name, places, f"{key} names", "an input")] for name in listed})

    def by_operator(key: str, values: Any) -> dict[str, Any]:
        if not isinstance(values, Mapping):
            raise ValueError(f"{key} must be a dict by operator, not {values!r}.")
        named = {
            name if name in allowed else operator_named(name).name: value
            for name, value in values.items()
        }
        return {
            known(name, allowed, f"{key} names", "an operator in use"): value
            for name, value in named.items()
        }

    def amount(key: str, value: Any, kind: Any, least: float) -> Any:
        if not isinstance(value, kind) or isinstance(value, bool) or not least <= value <= 1e6:
            number = "whole number" if kind is numbers.Integral else "number"
            raise ValueError(f"{key} takes a {number} of at least {least}, not {value!r}.")
        return value

    costs, nesting = by_operator("costs", given.get("costs") or {}), given.get("nesting")
    pairs = by_operator("nesting", nesting) if isinstance(nesting, Mapping) else {}
    rising, falling, required = map(variables, ("increasing", "decreasing", "required"))
    if both := set(rising) & set(falling):
        raise ValueError(
            f"The formula cannot be both increasing and decreasing in {names[both.pop()]!r}."
        )
    if 2 * len(required) - 1 > max_size:
        raise ValueError(f"{len(required)} required variables do not fit in max_size={max_size}.")
    return Constraints(
        costs=tuple(
            (name, amount("costs", cost, numbers.Real, 0.5)) for name, cost in costs.items()
        ),
        depth=None
        if nesting is None or isinstance(nesting, Mapping)
        else amount("nesting", nesting, numbers.Integral, 0),
        nesting=tuple(
            (outer, inner, amount("nesting", most, numbers.Integral, 0))
            for outer, limits in pairs.items()
            for inner, most in by_operator(f"nesting[{outer!r}]", limits).items()
        ),
        integer_exponents=bool(given.get("integer_exponents")),
        required=tuple(required),
        positive=bool(given.get("positive")),
        monotonic=(*((column, 1) for column in rising), *((column, -1) for column in falling)),
    )
