"""What the commands that use a saved model have in common."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from balmer.dynamics.system import System
    from balmer.io.models import Model


def add_index(add: Any) -> None:
    meaning = "another formula of the front, counted from 0; or one for each target, as in 2,3"
    add("--index", metavar="N", help=meaning)


def indices_for(model: "Model", text: str | None) -> Sequence[int | None]:
    count = len(model.results)
    if text is None:
        return [None] * count
    words = text.split(",")
    if len(words) not in (1, count) or not all(w.strip().lstrip("-").isdecimal() for w in words):
        each = f", or {count} with commas between them" * (count > 1)
        raise ValueError(f"--index must be a whole number{each}, not {text!r}.")
    return list(map(int, words)) * (count // len(words))


def system_of(model: "Model", indices: Sequence[int | None]) -> "System":
    from balmer.dynamics.system import System

    return System("ode" if model.kind == "ode" else "map", model.order, model.results).choosing(
        indices
    )
