"""Description length in nats: the misfit, the structure, and each number by its digits."""

import math

from balmer.numeric.compiler import kernel
from balmer.numeric.tape import EXP
from balmer.numeric.trees import VARIABLE, Tree
from balmer.problem.noise import FLOAT_NOISE
from balmer.search.candidates.form import PRODUCT, SUM, is_whole, nearest_whole
from balmer.search.candidates.heads import (
    LOGARITHMIC,
    UNPLACED,
    base_values,
    count_negative,
    placed_value,
)
from balmer.search.candidates.rules import handicap, surcharge
from balmer.search.candidates.workspace import Workspace

LOSS_FLOOR = FLOAT_NOISE**2
# A law computed in float64 leaves less than this. An imitation seldom gets so far under the floor.
PURE_LOSS = 1e-27

# An exact coefficient is p/q times a unit: (multiple · π) ** power, listed with its price.
UNITS = (
    (1.0, 0.0, 0.0),
    (1.0, 1.0, 4.0),
    (1.0, -1.0, 4.0),
    (1.0, 2.0, 6.0),
    (1.0, -2.0, 6.0),
    (2.0, 0.5, 6.0),
    (2.0, -0.5, 6.0),
    (1.0, 0.5, 7.0),
    (1.0, -0.5, 7.0),
)
MAX_DENOMINATOR = 16

_UNIT_VALUES = tuple((multiple * math.pi) ** power for multiple, power, _ in UNITS)
_UNIT_PRICES = tuple(price for _, _, price in UNITS)
_DENOMINATOR_PRICES = (math.inf, 0.0, 1.5, 3.2, 4.0)  # of an exponent
_FREE_NUMBER = 1.5  # for its sign and its order of magnitude
_POWER_LAW = 0.2  # the same for a variable's exponent, where real values are common
_EXPONENT_RANGE = 3.0
# Precise data fix every constant to many digits. Priced in full, 1.7 would lose to 3/2 + 1/5.
_PRECISE_LOSS, _ROWS_PER_CONSTANT, _PRECISE_PRICE = 1e-9, 12, 7.0


@kernel
def _exponent_price(numerator: float, denominator: int) -> float:
    price = 0.4 + 0.5 * (numerator < 0) + _DENOMINATOR_PRICES[denominator]
    magnitude = abs(numerator)
    return price if magnitude <= 1 else price + 1.7 * math.log(magnitude) + 0.5 * (magnitude - 2)


@kernel
def exact_exponent(
    work: Workspace, value: float, variance: float, signed: bool, least: float
) -> tuple[float, float]:
    """The likeliest exact exponent other than zero, if its price and misfit come under `least`."""
    best = value
    for denominator in range(1, len(_DENOMINATOR_PRICES)):
        allowed = work.grammar.powers or (work.grammar.roots and denominator == 2)
        if denominator > 1 and (signed or not allowed):
            break
        numerator = nearest_whole(value * denominator)
        numerator = math.copysign(1.0, value) if numerator == 0 else numerator
        misfit = (numerator / denominator - value) ** 2 / (2 * variance)
        if misfit < least:
            cost = misfit + _exponent_price(numerator, denominator)
            if cost < least:
                best, least = numerator / denominator, cost
    return best, least


@kernel
def exact_coefficient(value: float, variance: float, least: float) -> tuple[float, float]:
    """The likeliest exact coefficient other than zero, if its cost is under `least`."""
    best = value
    for kind in range(len(_UNIT_VALUES)):
        unit = _UNIT_VALUES[kind]
        for denominator in range(1, MAX_DENOMINATOR + 1):
            if _UNIT_PRICES[kind] + 1 + min(denominator, 7) >= least:
                break
            numerator = max(nearest_whole(min(abs(value) / unit * denominator, 1e6)), 1.0)
            exact = math.copysign(numerator / denominator * unit, value)
            misfit = (exact - value) ** 2 / (2 * variance)
            if misfit < least and numerator <= 1000 / denominator:
                cost = misfit + 1 + _UNIT_PRICES[kind] + 2.7 * math.log(numerator * denominator)
                if cost < least:
                    best, least = exact, cost
    return best, least


@kernel
def structure_price(work: Workspace, tree: Tree, i: int) -> float:
    """The price of a node's kind, without its number."""
    op = tree[i].op
    extra = surcharge(work, tree, i) if work.grammar.constrained else 0.0
    if op == VARIABLE:
        return work.grammar.variable_price + extra
    if op == PRODUCT:
        return 1.0 + extra
    if op == SUM:
        return 1.5 + extra
    # Laws divide by functions and square them, but seldom raise them to other powers.
    exotic = tree[i].value not in (1.0, -1.0, 2.0, -2.0, 0.5)
    return work.grammar.function_prices[op] + 2.0 * exotic + extra


@kernel
def number_price(work: Workspace, tree: Tree, i: int, head: int, variance: float) -> float:
    """The price of a node's number in the model just fitted, given the variance of one row."""
    node, place, fitter = tree[i], work.places[i], work.fitter
    if not node.free:
        if node.op == PRODUCT:
            if abs(node.value) == 1:
                return 1.0
            return exact_coefficient(node.value, 1e-24 * node.value * node.value, 30.0)[1]
        if is_whole(node.value):
            return _exponent_price(node.value, 1)
        return exact_exponent(work, node.value, 1e-24, False, 12.0)[1]
    if place == UNPLACED:
        return _FREE_NUMBER - 0.5 * math.log(variance)
    length = fitter.lengths[place] if place >= 0 else fitter.terms[~place].length
    if node.op == PRODUCT:
        # The logarithmic head fits the logarithm of the outer coefficient.
        relative = 1.0 if head == LOGARITHMIC and i == 1 else placed_value(work, place) ** 2
        return _FREE_NUMBER + 0.5 * math.log(8 + relative * length / variance)
    if place < 0 and fitter.terms[~place].inverse > 0:
        length = 1 / fitter.terms[~place].inverse
    kind = _POWER_LAW if node.op == VARIABLE else _FREE_NUMBER
    return kind + 0.5 * math.log(40 + _EXPONENT_RANGE**2 * length / variance)


@kernel
def pole_price(rows: int) -> float:
    """The data show a pole among their rows only if allowing it at least halves the loss."""
    return 3 + 0.5 * rows * math.log(2.0)


@kernel
def _has_pole(work: Workspace, tree: Tree, i: int) -> bool:
    """Whether this factor divides by something that changes sign between the rows."""
    node = tree[i]
    if node.op == PRODUCT or node.op == EXP or node.value >= 0:
        return False
    # An even power would be charged where x**2 + tiny is not. The probes of finishing see both.
    if node.op == VARIABLE and node.value % 2 == 0:
        return False
    base = base_values(work, tree, i)
    return 0 < count_negative(base) < len(base)


@kernel
def description_length(work: Workspace, tree: Tree, head: int, loss: float) -> float:
    """Of the tree just fitted. Lengths compare only on one sample."""
    if loss == math.inf:
        return loss
    loss = max(loss, LOSS_FLOOR)
    length = 0.5 * work.sample.rows * math.log(loss * handicap(work, tree))
    rows, fitted, tuned, pole = work.sample.rows, 0, 0, False
    for i in range(1, tree[0].length):
        node = tree[i]
        fitted += node.free
        tuned += node.free or (node.op == PRODUCT and abs(node.value) != 1)
        pole = pole or _has_pole(work, tree, i)
    precise = loss < _PRECISE_LOSS and rows >= _ROWS_PER_CONSTANT * fitted
    for i in range(1, tree[0].length):
        price = number_price(work, tree, i, head, loss / rows)
        if precise:
            price = min(price, _PRECISE_PRICE + tree[i].free)
        length += price + structure_price(work, tree, i)
    if pole and loss >= _PRECISE_LOSS:
        length += pole_price(rows)
    if tuned > 1:
        # Hurvich and Tsai's correction: with few rows to spare, the loss itself is in doubt.
        length += tuned * (tuned + 1) / max(rows - tuned - 1, 0)
    return length if length < math.inf else math.inf


@kernel
def in_grammar(work: Workspace, tree: Tree) -> bool:
    """Whether the user's operators can spell the tree."""
    grammar = work.grammar
    if grammar.sums and grammar.products and grammar.powers:
        return True
    for i in range(1, tree[0].length):
        node = tree[i]
        first = tree[i - 1].length > 1
        if node.op == PRODUCT:
            scaled = node.length > 1 and (node.free or abs(node.value) != 1)
            if not (first or grammar.sums) or (scaled and not grammar.products):
                return False
            continue
        if not (first or grammar.products) or (node.value < 0 and not grammar.quotients):
            return False
        whole = is_whole(2 * node.value if grammar.roots else node.value) and not node.free
        if not (whole or grammar.powers):
            return False
    return True
