"""Every formula on the front keeps to `operators` and `max_size`, and is what was scored."""

import numpy as np
import pytest

from balmer.formula.text import parse
from balmer.formula.tree import size
from tests.fits import fit, noise, uniform, values

X = uniform("a b", 0.5, 3, rows=40)
LAWS = ("a**2/(2*pi*b) - 3", "-sqrt(a)*b**3", "exp(-a)*sin(b) - a", "1/(a + b)**1.5")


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
