"""Function classes: the polynomials that full trees over x and constants expand to.

A class labels each coefficient with its fixed integer, or with None if a constant sets it.
Labels are closed under the operators, so each depth follows from the table of the one below
and no tree is ever built.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product, zip_longest
from math import prod

from balmer.options import check_count

Labels = tuple[int | None, ...]

MAX_COMBINATIONS = 1_000_000


@dataclass(frozen=True)
class FunctionClass:
    """The functions that differ only in their constants."""

    coefficients: Labels
    """Those of 1, x, x², …: an integer, or None where it depends on a constant."""
    trees: int
    """How many full trees expand to this class."""
    share: float
    """The chance of drawing it, when operators are equally likely and so are x and c."""

    def __str__(self) -> str:
        terms = [_term(label, p) for p, label in enumerate(self.coefficients) if label != 0]
        return " + ".join(reversed(terms)).replace("+ -", "- ") or "0"


def _term(label: int | None, power: int) -> str:
    factor = f"c{power}" if label is None else str(label)
    if power == 0:
        return factor
    prefix = {"1": "", "-1": "-"}.get(factor, f"{factor}*")
    return prefix + ("x" if power == 1 else f"x**{power}")


def _plus(a: int | None, b: int | None) -> int | None:
    return None if a is None or b is None else a + b


def _trimmed(labels: list[int | None]) -> Labels:
    while labels and labels[-1] == 0:
        labels.pop()
    return tuple(labels)


def _add(a: Labels, b: Labels) -> Labels:
    return _trimmed([_plus(p, q) for p, q in zip_longest(a, b, fillvalue=0)])


def _neg(a: Labels) -> Labels:
    return tuple(None if p is None else -p for p in a)


def _mul(a: Labels, b: Labels) -> Labels:
    labels: list[int | None] = [0] * (len(a) + len(b))
    for (i, p), (j, q) in product(enumerate(a), enumerate(b)):
        if p != 0 and q != 0:
            labels[i + j] = _plus(labels[i + j], None if p is None or q is None else p * q)
    return _trimmed(labels)


_SIGNS = {"+": "add", "-": "sub", "*": "mul"}
_RULES: dict[str, tuple[int, Callable[..., Labels]]] = {
    "add": (2, _add),
    "sub": (2, lambda a, b: _add(a, _neg(b))),
    "mul": (2, _mul),
    "neg": (1, _neg),
    "square": (1, lambda a: _mul(a, a)),
    "cube": (1, lambda a: _mul(a, _mul(a, a))),
}


def _rules(operators: Iterable[str]) -> list[tuple[int, Callable[..., Labels]]]:
    names = [operators] if isinstance(operators, str) else operators
    unique = dict.fromkeys(_SIGNS.get(name, name) for name in names)
    if not unique:
        raise ValueError("operators must name at least one operator")
    for name in unique:
        if name not in _RULES:
            raise ValueError(
                f"operator {name!r} does not expand to a polynomial; "
                f"choose from {', '.join([*_SIGNS, *_RULES])}"
            )
    return [_RULES[name] for name in unique]


def function_classes(depth: int, operators: Iterable[str] = ("+", "*")) -> list[FunctionClass]:
    """List the classes of the trees whose leaves all lie at `depth`, likeliest first."""
    check_count("depth", depth, 0)
    rules = _rules(operators)
    leaves: list[Labels] = [(None,), (0, 1)]
    trees = Counter(leaves)
    shares = dict.fromkeys(leaves, 0.5)
    for level in range(depth):
        # Unary operators add few classes, but each squaring doubles their length.
        longest = max(map(len, trees))
        if max(sum(len(trees) ** arity for arity, _ in rules), longest**2) > MAX_COMBINATIONS:
            raise ValueError(
                f"depth {depth} is too deep to enumerate; these operators stop at depth {level}"
            )
        trees_below, shares_below = trees, shares
        trees, shares = Counter(), defaultdict(float)
        for arity, rule in rules:
            for children in product(trees_below, repeat=arity):
                labels = rule(*children)
                trees[labels] += prod(trees_below[child] for child in children)
                shares[labels] += prod(shares_below[child] for child in children) / len(rules)
    classes = [FunctionClass(labels, trees[labels], shares[labels]) for labels in trees]
    return sorted(classes, key=lambda member: -member.share)
