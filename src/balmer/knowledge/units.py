"""Physical units, through Pint, as they are given for the columns."""

import functools
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from balmer.formula.arrays import Floats

_HEADER = re.compile(r"(.*\S)\s*\[([^\[\]]*)\]\s*")
_LONGEST = 200
# Pint works out the arithmetic in a unit's text, so 9**9**9 would never return.
_TOWER = re.compile(r"(\*\*|\^)[^a-zA-Z]*(\*\*|\^)|\d{4}|\d[eE][+-]?\d")
# As people write them, where Pint would fail or read another unit: pH is its picohenry.
_SPELLINGS = (
    (r"^(1|-|pH|a\.? ?u\.|arb\.? ?(u\.?|units?)?)$", ""),
    (r"(deg\.?|degrees?|°) ?([CF])\b", r"deg\2"),
    (r"(?<=[A-Za-z])(-?\d)\b", r"**\1"),
)


def bare_name(header: str) -> str:
    """`speed` for `speed [m/s]`."""
    return parts[1] if (parts := _HEADER.fullmatch(header)) else header


def spellings(names: Sequence[str]) -> dict[str, int]:
    """A column `speed [m/s]` also answers to `speed`."""
    return {bare_name(name): column for column, name in enumerate(names)} | {
        name: column for column, name in enumerate(names)
    }


@functools.cache
def registry() -> Any:
    import pint

    return pint.UnitRegistry()


def parse_unit(unit: Any, column: str) -> Any:
    text = "" if unit is None else str(unit).strip()
    try:
        if len(text) <= _LONGEST and not _TOWER.search(text):
            spelt = functools.reduce(
                lambda own, rule: re.sub(rule[0], rule[1], own), _SPELLINGS, text
            )
            return registry().parse_units(spelt, as_delta=True)
    except Exception:  # Pint passes on whatever its tokenizer and arithmetic raise.
        pass
    raise ValueError(f"The unit {text[:_LONGEST]!r} of {column!r} is not one that Pint knows.")


def header_unit(header: str) -> str | None:
    """`m/s` for `speed [m/s]`."""
    if not (parts := _HEADER.fullmatch(header)):
        return None
    try:
        return str(parse_unit(parts[2], header))
    except ValueError as error:
        warnings.warn(f"{error} It is taken as a pure number.", stacklevel=2)
        return None


def _column_units(given: Any, names: Sequence[str], option: str) -> list[Any] | None:
    """From a list, a dict by name or the headers. None if no column has a unit."""
    if isinstance(given, str) or hasattr(given, "dimensionality"):
        given = [given]
    if given is not None and not isinstance(given, Mapping):
        if len(given) != len(names):
            raise ValueError(f"{option} has {len(given)} units, for {len(names)} columns.")
        given = dict(zip(names, given, strict=True))
    places, units = spellings(names), {}
    for name, unit in (given or {}).items():
        if name not in places:
            raise ValueError(
                f"{option} names {name!r}, which is not among {', '.join(names[:12])}."
            )
        units[names[places[name]]] = parse_unit(unit, name)
    for name in names:
        if name not in units and (unit := header_unit(name)) is not None:
            units[name] = parse_unit(unit, name)
    return [units.get(name, parse_unit("", name)) for name in names] if units else None


@dataclass(frozen=True)
class Units:
    """Of the inputs and then the target. In base units a value is `scale * value + offset`."""

    units: tuple[Any, ...]
    dimensions: Floats  # by column, then by base dimension
    scales: Floats
    offsets: Floats
    target_known: bool

    def of_first(self, inputs: int) -> "Units":
        kept = [*range(inputs), -1]
        arrays = self.dimensions[kept], self.scales[kept], self.offsets[kept]
        return Units(tuple(self.units[k] for k in kept), *arrays, self.target_known)


def read_units(
    X_units: Any, names: Sequence[str], y_units: Any, targets: Sequence[str]
) -> list[Units | None]:
    """For each target. Where some columns have units, an input without one is a pure number."""
    inputs = _column_units(X_units, names, "X_units")
    outputs = _column_units(y_units, targets, "y_units")
    if not (inputs or outputs):
        return [None] * len(targets)
    inputs = inputs or [registry().dimensionless] * len(names)
    return [new_units(inputs, unit) for unit in outputs or [None] * len(targets)]


def new_units(inputs: Sequence[Any], target: Any) -> Units:
    quantity = registry().Quantity
    units = [*inputs, registry().dimensionless if target is None else target]
    bases = sorted({base for unit in units for base in unit.dimensionality})
    dimensions = np.array([[unit.dimensionality[base] for base in bases] for unit in units], float)
    offsets = np.array([quantity(0.0, unit).to_base_units().magnitude for unit in units])
    # Degrees Celsius cannot be multiplied, but their differences can.
    units = [(quantity(1.0, unit) - quantity(0.0, unit)).units for unit in units]
    scales = np.array([quantity(1.0, unit).to_base_units().magnitude for unit in units])
    return Units(tuple(units), dimensions, scales, offsets, target is not None)
