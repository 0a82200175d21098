import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from balmer.formula.arrays import evaluate
from balmer.formula.operators import OPERATORS, operators_named
from balmer.formula.text import parse
from balmer.formula.tree import Call, Variable
from balmer.numeric.trees import pack, unpack
from tests.compiled import compiled_values
from tests.strategies import formulas

rng = np.random.default_rng(0)
EDGES = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    2.0,
    -3.0,
    0.5,
    1e-310,
    1e-200,
    709.7,
    710.0,
    np.inf,
    -np.inf,
    np.nan,
]
WIDE = rng.choice([-1, 1], 3000) * np.exp(rng.uniform(-25, 25, 3000))


@pytest.mark.parametrize("operator", OPERATORS, ids=repr)
def test_every_operator_agrees_with_numpy(operator):
    pairs = np.array([(a, b) for a in EDGES for b in EDGES])
    if operator.name == "pow":
        pairs = pairs[np.isfinite(pairs).all(axis=1)]
    narrow = rng.uniform(-3, 3, (3000, 2))
    X = np.vstack([pairs, narrow, np.column_stack([WIDE, narrow[:, 0].round(1)])])
    formula = Call(operator, (Variable(0), Variable(1))[: operator.arity])
    tolerance = 2e-13 if operator.name == "pow" else 2e-15
    np.testing.assert_allclose(
        compiled_values(formula, X), evaluate(formula, X), rtol=tolerance, atol=1e-300
    )


def test_sines_keep_their_digits_near_a_distant_zero():
    x = np.array([[float(mpmath.pi * 10**9)], [355.0]])
    with mpmath.workdps(50):
        expected = [float(mpmath.sin(mpmath.mpf(value))) for value in x[:, 0]]
    np.testing.assert_allclose(compiled_values(parse("sin(x)", ["x"]), x), expected, rtol=1e-14)


@given(formulas(operators_named(["+", "-", "*", "neg", "abs", "max", "sqrt"])), st.integers(1, 600))
def test_trees_agree_with_numpy_on_partial_blocks(formula, rows):
    X = np.random.default_rng(rows).uniform(-2, 2, (rows, 3))
    np.testing.assert_array_equal(compiled_values(formula, X), evaluate(formula, X))


@given(formulas())
def test_packing_loses_nothing(formula):
    assert unpack(pack(formula)) == formula
