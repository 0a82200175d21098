"""Tables with more rows than are searched or finished on."""

import numpy as np
import pytest

from balmer.checks import MAX_COLUMNS, MAX_ROWS, check_table
from tests.fits import assert_law, fit, noise, uniform

ROWS = 400_000
X = uniform("a b", rows=ROWS)


@pytest.mark.parametrize("tails", ["light", "heavy"])
def test_the_constants_come_from_all_rows(tails):
    term = X.a / X.b
    errors = noise(ROWS) if tails == "light" else np.random.default_rng(1).standard_t(3, ROWS)
    # Student's t with 3 degrees of freedom carries 2/3 of a Gaussian's information.
    expected = 0.2 / np.linalg.norm(term) / np.sqrt(1 if tails == "light" else 2 / 3)
    model = fit(X, 2.37189 * term + 0.2 * errors, 2000)
    ((value, stderr),) = model.constants_.to_numpy()
    assert stderr == pytest.approx(expected, rel=0.1)
    assert value == pytest.approx(2.37189, abs=3 * expected)


def test_one_wrong_row_leaves_the_law_but_not_the_claim_that_it_is_exact():
    y = X.a / X.b
    assert fit(X, y, 3000).verdict_ == "exact"
    y[123_456] = 1000
    model = fit(X, y, 3000)
    assert str(model.sympy()) == "a/b"
    assert model.verdict_ != "exact"


def test_the_formula_is_defined_on_every_row():
    table = X.copy()
    table.loc[123_456, "a"] = -1
    model = fit(table, np.log(X.a) + 0.01 * noise(ROWS), 2000)
    assert np.isfinite(model.predict(table)).all()


def test_a_result_finished_on_a_sample_says_so():
    model = fit(X, X.a + noise(ROWS), None, time_limit=1e-9)
    assert "of 400,000 rows" in str(model)


@pytest.mark.parametrize("shape", [(MAX_ROWS + 1, 1), (2, MAX_COLUMNS + 1)])
def test_a_table_past_the_limits_is_refused(shape):
    with pytest.raises(ValueError, match="the limit is"):
        check_table(np.broadcast_to(1.0, shape), np.broadcast_to(1.0, shape[0]), ["a"], "y")


@pytest.mark.parametrize("errors", [0, 0.01])
def test_a_rare_region_is_not_missed(errors):
    """Only 20 rows show the second term, and a random sample of them all would hold one."""
    table = X.assign(c=0.0)
    table.loc[300_000:300_019, "c"] = np.linspace(1, 3, 20)
    model = fit(table, X.a / X.b + table.c**2 + errors * noise(ROWS), 15_000)
    assert_law(model, "a/b + c**2", uniform("a b c"), rtol=0.01)


def test_three_columns_are_found_among_a_thousand():
    X = uniform([f"x{i}" for i in range(1000)], low=-2, high=2, rows=1000)
    model = fit(X, X.x17 * X.x503 * np.exp(X.x998), 20_000)
    assert_law(model, "x17*x503*exp(x998)", X[:20])
