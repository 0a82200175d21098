"""Any table gives a result or a clear error. Run these with NUMBA_BOUNDSCHECK=1 too."""

import numpy as np
import pytest

from tests.fits import AMPLE, fit, noise

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(("rows", "value"), [(30, 3.5), (30, 0.0), (1, 2.0)])
def test_a_constant_target_needs_no_search(rows, value):
    model = fit(noise(rows)[:, None], np.full(rows, value), AMPLE)
    assert model.n_evals_ == 0
    assert model.predict(np.ones((4, 1))).tolist() == [value] * 4


def test_constant_and_duplicate_columns_do_not_hide_the_law():
    x = noise(50)
    model = fit(np.column_stack([np.zeros(50), x, x, np.full(50, 7)]), x**2 + 1, AMPLE)
    assert model.predict([[0, 9, 9, 7]]) == pytest.approx(82)
    assert model.get_best().complexity == 5


def test_more_columns_than_rows():
    X = np.random.default_rng(0).uniform(1, 5, (30, 200))
    assert fit(X, 2 * X[:, 150], AMPLE).get_best().equation == "2*x150"
