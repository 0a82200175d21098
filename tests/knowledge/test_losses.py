import math

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression, PoissonRegressor, QuantileRegressor

from tests.fits import AMPLE, assert_law, fit, noise, uniform

X = uniform("x", rows=400)
LINE = (2.3 * X.x + 1.4 + 0.2 * X.x * noise(400)).to_numpy()
RNG = np.random.default_rng(2)
COUNTS = RNG.poisson(np.exp(0.7 * X.x - 0.6))
COINS = RNG.random(400) < 1 / (1 + np.exp(4.4 - 1.6 * X.x))


def lopsided(y, prediction):
    return math.exp(prediction - y) - (prediction - y)


def minimised(loss):
    def total(p):
        return np.sum(loss(LINE, p[0] * X.x + p[1]))

    return minimize(total, [2, 1], method="Nelder-Mead", options={"xatol": 1e-8}).x


def of(reference, y):
    reference.fit(X, y)
    return np.append(reference.coef_, reference.intercept_)


@pytest.mark.parametrize(
    ("loss", "template", "y", "expected"),
    [
        ("squared", "a*x + b", LINE, np.polyfit(X.x, LINE, 1)),
        ("absolute", "a*x + b", LINE, of(QuantileRegressor(alpha=0), LINE)),
        ("quantile(0.9)", "a*x + b", LINE, of(QuantileRegressor(quantile=0.9, alpha=0), LINE)),
        ("relative", "a*x + b", LINE, np.polyfit(X.x, LINE, 1, w=1 / LINE)),
        (
            "huber(0.3)",
            "a*x + b",
            LINE,
            minimised(
                lambda y, p: np.where(abs(y - p) < 0.3, (y - p) ** 2, 0.6 * abs(y - p) - 0.09)
            ),
        ),
        ("poisson", "exp(a*x + b)", COUNTS, of(PoissonRegressor(alpha=0, tol=1e-9), COUNTS)),
        ("logistic", "a*x + b", COINS, of(LogisticRegression(C=1e12, tol=1e-9), COINS)),
        (lopsided, "a*x + b", LINE, minimised(np.vectorize(lopsided))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_curve_reaches_the_losss_own_optimum(loss, template, y, expected):
    constants = fit(X, y, loss=loss, template=template).constants_
    assert (np.abs(constants.value - expected) < 0.15 * constants.stderr).all(), constants
    assert (constants.stderr < 0.15 * np.abs(expected)).all()


def test_a_quantile_may_have_another_form_than_the_mean():
    rows = uniform("a b", rows=3000)
    y = 2 * rows.a + rows.b * noise(3000)
    model = fit(rows, y, 6000, loss="quantile(0.9)")
    assert_law(model, "2*a + 1.2816*b", rows, rtol=0.05)
    assert np.mean(y < model.predict(rows)) == pytest.approx(0.9, abs=0.02)


def test_counts_and_coins_give_their_laws():
    rows, rng = uniform("a b", rows=2000), np.random.default_rng(0)
    model = fit(rows, rng.poisson(0.8 * rows.a**2 / rows.b), 6000, loss="poisson")
    assert_law(model, "0.8*a**2/b", rows, rtol=0.05)
    assert model.verdict_ == "within noise"
    chance = 1 / (1 + np.exp(4.3 - 0.55 * rows.a * rows.b))
    model = fit(rows, rng.random(2000) < chance, 6000, loss="logistic")
    assert_law(model, "1/(1 + exp(4.3 - 0.55*a*b))", rows, rtol=0.1)
    predicted, deviations = model.predict(rows, return_std=True)
    np.testing.assert_allclose(deviations, np.sqrt(predicted * (1 - predicted)), rtol=0.15)


@pytest.mark.parametrize("loss", ["absolute", "huber", "relative", "poisson", lopsided])
def test_a_clean_law_is_exact_under_any_loss(loss):
    rows = uniform("a b")
    model = fit(rows, 1.7 * rows.a / (rows.b + 0.6), AMPLE, loss=loss)
    assert_law(model, "1.7*a/(b + 0.6)", rows)
    assert model.verdict_ == "exact"


def log_error(y, prediction):
    return (math.log(y) - math.log(prediction)) ** 2


def percentage(y, prediction):
    return abs(1 - prediction / y)


def fourth_power(y, prediction):
    return (y - prediction) ** 4


def insensitive(y, prediction):
    return max(abs(y - prediction) - 2, 0.0)


@pytest.mark.parametrize("loss", [log_error, percentage, fourth_power, insensitive])
def test_a_noisy_law_is_found_under_a_users_loss(loss):
    rows = uniform("a b")
    y = 1.3 * rows.a**3 * rows.b
    y = y * np.exp(0.05 * noise(200)) if loss in (log_error, percentage) else y + 2 * noise(200)
    model = fit(rows, y, 6000, loss=loss)
    assert_law(model, "1.3*a**3*b", rows, rtol=0.03)
    assert (model.constants_.stderr > 1e-4).all()


@pytest.mark.parametrize("loss", ["absolute", "huber"])
@pytest.mark.parametrize("seed", range(4))
def test_a_robust_curve_fit_ignores_outliers(loss, seed):
    y = 5 * np.exp(-X.x / 2) + 0.05 * noise(400, seed) + 30 * (noise(400, seed + 9) > 1.4)
    model = fit(X, y, template="A*exp(-x/tau)", loss=loss, random_state=seed)
    assert model.constants_.value.tolist() == pytest.approx([5, 2], rel=0.02)


def test_the_front_reports_the_loss_asked_for():
    model = fit(X, LINE, 3000, loss="absolute")
    assert model.get_best().loss == pytest.approx(np.abs(model.predict(X) - LINE).mean())


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ("hubr", "Did you mean 'huber'"),
        ("quantile(90)", r"write quantile\(0.9\)"),
        ("logistic", "from 0 to 1, but is .* in row 0"),
        (lambda y: y, "two floats"),
        (lambda y, p: y - p, "least where they agree"),
        (lambda y, p: minimize(abs, y), "Numba cannot compile"),
    ],
)
def test_a_bad_loss_is_refused(loss, message):
    with pytest.raises(ValueError, match=message):
        fit(X, LINE, loss=loss)


@pytest.mark.parametrize("template", ["a + b*x", "b*(x - middle)"])
@pytest.mark.parametrize("seed", range(5))
def test_a_logistic_regression_has_fishers_errors(template, seed):
    coins = np.random.default_rng(seed).random(400) < 1 / (1 + np.exp(9 - 3 * X.x))
    reference = LogisticRegression(C=np.inf, tol=1e-10).fit(X, coins)
    p, design = reference.predict_proba(X)[:, 1], np.column_stack([X.x, X.x**0])
    error = np.sqrt(np.linalg.inv(design.T * (p * (1 - p)) @ design)[0, 0])
    slope = fit(X, coins, loss="logistic", template=template).constants_.loc["b"]
    assert slope.tolist() == pytest.approx([reference.coef_[0, 0], error], rel=1e-3)


def test_a_line_through_counts_is_found_where_least_squares_would_go_negative():
    def deviance(p):
        mean = p[0] + p[1] * X.x
        return np.sum(mean - counts * np.log(mean)) if mean.min() > 0 else np.inf

    counts = np.random.default_rng(0).poisson(np.exp(X.x + 1))
    assert np.polyval(np.polyfit(X.x, counts, 1), 1) < 0
    reference = minimize(deviance, [0, 5], method="Nelder-Mead").x
    model = fit(X, counts, loss="poisson", template="a + b*x")
    assert model.constants_.value.tolist() == pytest.approx(reference, rel=0.01)


def test_a_function_is_not_taken_for_the_loss_that_it_is_named_after():
    def poisson(y, prediction):
        return (y - prediction) ** 2

    deviations = fit(X, LINE, loss=poisson, template="a*x + b").predict(X, return_std=True)[1]
    assert np.ptp(deviations) < 0.01 * deviations.mean()


def test_a_row_of_weight_zero_need_not_suit_the_loss():
    y, weights = np.append(0, LINE[1:]), np.append(0, np.ones(399))
    assert (
        fit(X, y, loss="relative", template="a*x + b", sample_weight=weights).score(X, LINE) > 0.9
    )
