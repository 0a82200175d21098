"""Which target each template or guess is for: by its place, its key, or its left side."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from balmer.knowledge.units import spellings
from balmer.options import suggestion

_LEFT_SIDE = re.compile(r"""\s*('[^']*'|"[^"]*"|[^=;<>\n'"]+(?:(?<=\w)'+)?)\s*=(?!=)""")
_LONGEST_LEFT = 120
_OF_A_STATE = re.compile(r"(.+)_(t+|next)")


def known(name: Any, choices: Any, place: str, kind: str) -> str:
    if name in choices:
        return name
    raise ValueError(f"{place} {name!r}, which is not {kind}. {suggestion(name, choices)}")


def by_target(value: Any, targets: Sequence[str], option: str, several: bool) -> list[list[Any]]:
    """Each target's right sides. A flat list is for all targets if each may have `several`."""
    places, found = _target_spellings(targets), [list[Any]() for _ in targets]
    for owner, text in _owned(value, places, len(targets), option, several):
        if left := _left_side(text):
            name, text = left[1].strip(), text[left.end() :]
            name = name[1:-1] if name.startswith(("'", '"')) else name
            # An array's only target has no name of its own.
            name = "y" if list(targets) == ["y"] and name.isidentifier() else name
            place = places[known(name, places, f"The left side in {option} is", "a target")]
            if (parts := _OF_A_STATE.fullmatch(targets[place])) and parts[1] == name:
                raise ValueError(f"{option} says how {name} changes: write {parts[0]} on the left.")
            if owner not in (None, place):
                raise ValueError(f"{option} gives {targets[owner]!r} a formula for {name!r}.")
            owner = place
        for place in range(len(targets)) if owner is None else [owner]:
            found[place].append(text)
            if found[place][1:] and not several:
                raise ValueError(f"{option} has two formulas for {targets[place]!r}.")
    return found


def _left_side(text: Any) -> re.Match[str] | None:
    return _LEFT_SIDE.match(text, 0, _LONGEST_LEFT) if isinstance(text, str) else None


def _owned(
    value: Any, places: Mapping[str, int], count: int, option: str, several: bool
) -> list[tuple[int | None, Any]]:
    def items(given: Any) -> list[Any]:
        return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]

    if isinstance(value, Mapping):
        owners = [places[known(name, places, f"{option} names", "a target")] for name in value]
        return [
            (k, text) for k, own in zip(owners, value.values(), strict=True) for text in items(own)
        ]
    listed = items(value)
    nested = any(isinstance(item, list | tuple) for item in listed)
    named = any(map(_left_side, listed))
    if not nested and (several or named or not isinstance(value, list | tuple)):
        return [(None, text) for text in listed if text is not None]
    if len(listed) != count:
        targets = ", ".join(list(places)[:count])
        raise ValueError(f"{option} has {len(listed)} items, for the targets {targets}.")
    return [(k, text) for k, own in enumerate(listed) for text in items(own)]


def _target_spellings(targets: Sequence[str]) -> dict[str, int]:
    """`x_t` also answers to `x`, `x'` and `dx/dt`."""
    places = {name: place for place, name in enumerate(targets)} | spellings(targets)
    for place, target in enumerate(targets):
        if parts := _OF_A_STATE.fullmatch(target):
            state, primes = parts[1], "'" * len(parts[2].removesuffix("next"))
            usual = {"t": f"d{state}/dt", "next": f"{state}[n+1]"}.get(parts[2], state)
            for name in state, state + primes, usual:
                places.setdefault(name, place)
    return places
