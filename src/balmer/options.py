"""Checks of single options, with messages that name them."""

import difflib
import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any


def check_count(name: str, value: Any, least: int, most: float = math.inf) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number {limits}, not {value!r}.")


def check_amount(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")


def check_choice(name: str, value: Any, choices: Collection[str | None]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_range(name: str, value: Any) -> None:
    pair = isinstance(value, tuple | list) and len(value) == 2
    if not (pair and all(isinstance(end, Real) for end in value)) or not (
        0 <= value[1] - value[0] < math.inf
    ):
        raise ValueError(f"{name} must be a finite range (low, high), not {value!r}.")


def suggestion(name: Any, choices: Iterable[str], most: int = 12) -> str:
    """For a name that is not among the choices."""
    folded = {choice.lower(): choice for choice in choices}
    if close := difflib.get_close_matches(str(name).lower(), folded, n=1):
        return f"Did you mean {folded[close[0]]!r}?"
    return f"Choose from {', '.join([*folded.values()][:most])}."
