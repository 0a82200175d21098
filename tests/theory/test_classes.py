from collections import Counter
from itertools import count, product

import pytest
import sympy

from balmer.theory import function_classes

X = sympy.Symbol("x")
BINARY = {"+": lambda a, b: a + b, "-": lambda a, b: a - b, "*": lambda a, b: a * b}
UNARY = {"neg": lambda a: -a, "square": lambda a: a**2, "cube": lambda a: a**3}


def every_tree(depth, operators, fresh):
    if depth == 0:
        return [X, sympy.Symbol(f"c{next(fresh)}")]
    left, right = (every_tree(depth - 1, operators, fresh) for _ in range(2))
    trees = [UNARY[name](a) for name in operators if name in UNARY for a in left]
    pairs = list(product(left, right))
    return trees + [BINARY[name](a, b) for name in operators if name in BINARY for a, b in pairs]


def labels(tree):
    coefficients = [] if tree == 0 else sympy.Poly(tree, X).all_coeffs()[::-1]
    return tuple(int(c) if c.is_number else None for c in coefficients)


def test_depth_one_has_five_classes():
    found = {str(member): member.trees for member in function_classes(1)}
    assert found == {"c0": 2, "x + c0": 2, "c1*x": 2, "x**2": 1, "2*x": 1}


@pytest.mark.parametrize("operators", [["-", "*"], ["+", "square", "neg"], ["-", "cube"]])
def test_classes_match_expanding_every_tree(operators):
    expected = Counter(labels(tree) for tree in every_tree(2, operators, count()))
    assert {m.coefficients: m.trees for m in function_classes(2, operators)} == expected


def test_shares_weigh_operators_equally_rather_than_trees():
    shares = {str(member): member.share for member in function_classes(1, ["-", "neg"])}
    assert shares == {"c0": 3 / 8, "-x": 2 / 8, "0": 1 / 8, "x + c0": 1 / 8, "-x + c0": 1 / 8}


def test_signs_and_names_are_the_same_operators():
    assert function_classes(2, ["add", "+", "mul"]) == function_classes(2)


@pytest.mark.parametrize(
    ("depth", "operators", "message"),
    [
        (1, ["+", "sin"], "'sin' does not expand to a polynomial"),
        (1, [], "at least one"),
        (-1, ["+"], "depth must be a whole number"),
        (30, ["square"], "too deep"),
    ],
)
def test_bad_input(depth, operators, message):
    with pytest.raises(ValueError, match=message):
        function_classes(depth, operators)
