"""Any table gives a result or a clear error. Run these with NUMBA_BOUNDSCHECK=1 too."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fits import AMPLE, fit, noise

pytestmark = pytest.mark.filterwarnings("error")

EXTREMES = [0.0, -0.0, 1.0, -1.0, 5e-324, 1e-300, 1e-140, 1e140, 1e300, -1.7e308]
KINDS = {
    "ordinary": lambda rng, rows: rng.standard_normal(rows),
    "ties": lambda rng, rows: rng.integers(0, 3, rows).astype(float),
    "constant": lambda rng, rows: np.full(rows, rng.choice(EXTREMES)),
    "extreme": lambda rng, rows: rng.choice(EXTREMES, rows),
    "scaled": lambda rng, rows: rng.uniform(1, 2, rows) * 10.0 ** rng.choice([-140, -30, 30, 140]),
    "wide": lambda rng, rows: 10 ** rng.uniform(-140, 140, rows),
    "offset": lambda rng, rows: 1e15 + rng.integers(0, 4, rows),
    "spike": lambda rng, rows: np.eye(rows)[0],
    "duplicate": lambda rng, rows: np.arange(rows, dtype=float),
}


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(list(KINDS)), min_size=2, max_size=5),
    st.sampled_from([2, 3, 4, 5, 17, 70]),
    st.integers(0, 1000),
)
def test_a_generated_table_gives_a_usable_result(kinds, rows, seed):
    rng = np.random.default_rng(seed)
    table = np.column_stack([KINDS[kind](rng, rows) for kind in kinds])
    X, y = table[:, :-1], table[:, -1]
    if y.any() and not 1e-100 < np.abs(y).max() < 1e100:
        with pytest.raises(ValueError, match="rescale"):
            fit(X, y, 1200)
        return
    model = fit(X, y, 1200)
    assert np.isfinite(model.predict(X, return_std=True)).all()
    assert np.isfinite(model.equations_[["loss", "score", "bits"]]).all(axis=None)
    assert "nan" not in str(model)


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
