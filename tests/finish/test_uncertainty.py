import numpy as np
import pytest
from scipy.optimize import curve_fit

from tests.fits import fit, noise, uniform

X = uniform("a b", rows=200)
Y = 2.3719 * X.a + 0.8637 * X.b


def plane(X, first, second):
    return first * X[:, 0] + second * X[:, 1]


@pytest.mark.parametrize("sigma", [None, np.geomspace(0.003, 0.1, 200)], ids=["even", "sigma"])
def test_constants_and_their_errors_are_scipys(sigma):
    y = Y + (0.02 if sigma is None else sigma) * noise(200)
    model = fit(X, y, 5000, sigma=sigma, operators=["+", "*"], max_size=7)
    values, covariance = curve_fit(plane, X.to_numpy(), y, sigma=sigma)
    errors = np.sqrt(np.diag(covariance))
    assert (np.abs(model.constants_.value - values) < 0.3 * errors).all()
    np.testing.assert_allclose(model.constants_.stderr, errors, rtol=0.02)
    np.testing.assert_allclose(model.covariance_, covariance, rtol=0.04)


def test_the_error_of_a_constant_inside_a_function_is_scipys():
    y = np.exp(-0.4371 * X.a) + 0.002 * noise(200)
    model = fit(X, y, 5000, operators=["*", "exp"], max_size=4)
    (value,), ((variance,),) = curve_fit(lambda a, k: np.exp(k * a), X.a, y, -0.4)
    assert model.constants_.value.item() == pytest.approx(value, abs=0.3 * variance**0.5)
    assert model.constants_.stderr.item() == pytest.approx(variance**0.5, rel=0.02)


def test_predicted_deviations_are_those_of_linear_regression():
    y, inputs = Y + 0.02 * noise(200), X.to_numpy()
    model = fit(X, y, 5000, operators=["+", "*"], max_size=7)
    new = uniform("a b", -200, 200, rows=20)
    variance = np.linalg.lstsq(inputs, y)[1] / 198
    leverage = np.diag(new.to_numpy() @ np.linalg.inv(inputs.T @ inputs) @ new.to_numpy().T)
    expected = np.sqrt(variance * (1 + leverage))
    np.testing.assert_allclose(model.predict(new, return_std=True)[1], expected, rtol=0.02)


def test_predicted_deviations_follow_relative_noise():
    old, new = (10 ** uniform("a", 0, 3, rows=500, seed=seed) for seed in (0, 1))
    model = fit(old, 2.37 * old.a * (1 + 0.05 * noise(500)), 5000)
    predicted, deviations = model.predict(new, return_std=True)
    np.testing.assert_allclose(deviations / predicted, 0.05, rtol=0.15)


def test_each_selection_follows_its_own_column():
    y = np.sqrt(X.a + X.b**2) + 0.05 * noise(200)
    for selection, column, best in [
        ("best", "bits", min),
        ("accuracy", "loss", min),
        ("score", "score", max),
    ]:
        model = fit(X, y, 5000, model_selection=selection)
        assert model.get_best()[column] == pytest.approx(best(model.equations_[column]), rel=0.02)


def test_a_coefficient_that_is_round_by_chance_does_not_shrink_the_others_errors():
    X = uniform("a b", 3, 5, rows=40)
    y = 1.02 * X.a + 2.37 * X.b + 0.15 * noise(40)
    model = fit(X, y, 5000, operators=["+", "*"], max_size=7)
    errors = np.sqrt(np.diag(curve_fit(plane, X.to_numpy(), y)[1]))
    np.testing.assert_allclose(model.constants_.stderr, errors, rtol=0.05)
