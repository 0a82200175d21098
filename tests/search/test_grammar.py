"""Every formula on the front keeps to `operators` and `max_size`, and is what was scored."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from balmer.formula.operators import OPERATORS
from balmer.formula.text import parse
from balmer.formula.tree import Call, size, walk
from tests.fits import fit, noise, uniform, values

X = uniform("a b", 0.5, 3, rows=40)
LAWS = ("a**2/(2*pi*b) - 3", "-sqrt(a)*b**3", "exp(-a)*sin(b) - a", "1/(a + b)**1.5")
ARITHMETIC = ("add", "sub", "div", "pow", "sqrt", "neg", "square")

subsets = st.builds(
    set.union,
    st.just({"mul"}),  # Any coefficient needs it.
    st.sets(st.sampled_from(ARITHMETIC)),
    st.sets(st.sampled_from([operator.name for operator in OPERATORS]), min_size=1, max_size=3),
)


@settings(max_examples=60)
@given(subsets, st.sampled_from(LAWS), st.integers(1, 30))
@example({"add", "cos", "div", "exp", "mul"}, LAWS[2], 25)
@example({"div", "mul", "sin", "sqrt"}, LAWS[2], 20)
def test_operators_and_max_size_are_obeyed(names, law, max_size):
    result = fit(X, values(law, X), 1500, operators=sorted(names), max_size=max_size).results_[0]
    allowed = names | ({"neg"} if "sub" in names else set())
    for index, equation in enumerate(result.equations):
        used = {node.operator.name for node in walk(equation.formula) if isinstance(node, Call)}
        assert used <= allowed, result.text(index)
        assert size(equation.formula) <= max_size


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("level", [0, 0.05])
def test_the_printed_formula_is_the_scored_one(law, level):
    y = values(law, X) * (1 + level * noise(len(X)))
    model = fit(X, y, 5000)
    assert model.equations_.complexity.diff().min() > 0
    for index, row in model.equations_.iterrows():
        predicted = values(row.equation, X)
        np.testing.assert_allclose(model.predict(X, index), predicted, rtol=1e-9, atol=1e-12)
        assert row.loss == pytest.approx(np.mean((y - predicted) ** 2), rel=1e-6, abs=1e-22)
        assert row.complexity == size(parse(row.equation, list(X)))
