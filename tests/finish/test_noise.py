import numpy as np
import pandas as pd
import pytest
import sympy

from tests.fits import AMPLE, assert_law, fit, noise, uniform, values

pytestmark = pytest.mark.filterwarnings("error")

LAW = "2.37*a**2/b"
X, OUTSIDE = uniform("a b c", rows=300), uniform("a b c", 0.3, 12, seed=1)
Y = values(LAW, X)


@pytest.mark.parametrize(
    ("kind", "scale"), [("additive", 0.3), ("relative", 0.03 * Y)], ids=["additive", "relative"]
)
def test_the_law_and_the_kind_of_noise_are_found(kind, scale):
    model = fit(X, Y + scale * noise(300))
    assert_law(model, LAW, OUTSIDE, rtol=0.01)
    assert (model.verdict_, model.results_[0].noise.model) == ("within noise", kind)


def test_gross_outliers_do_not_change_the_law():
    y = Y + 0.1 * noise(300)
    y[:6] += [80, -60, 150, 90, -200, 70]
    assert_law(fit(X, y, 40_000), LAW, OUTSIDE, rtol=0.005)


def test_sigma_lets_a_few_precise_rows_decide():
    sigma = np.where(np.arange(300) < 20, 1e-4, 10)
    assert_law(fit(X, Y + sigma * noise(300), sigma=sigma), LAW, OUTSIDE, rtol=1e-4)


def test_weights_let_precise_rows_outweigh_many_rough_ones():
    first = np.arange(300) < 100
    y = np.where(first, Y + 0.01 * noise(300), Y + 100 * noise(300))
    weights = np.where(first, 1, 1e-8)
    model = fit(X, y, sample_weight=weights)
    assert_law(model, LAW, OUTSIDE, rtol=1e-3)
    expected = np.average((y - model.predict(X)) ** 2, weights=weights)
    assert model.get_best().loss == pytest.approx(expected)


def test_rows_of_no_weight_might_as_well_be_absent():
    y, kept = Y + noise(300), np.arange(300) % 3 > 0
    weighted = fit(X, np.where(kept, y, 1e9), 3000, sample_weight=kept)
    assert str(weighted) == str(fit(X[kept], y[kept], 3000))


def test_pure_noise_gives_a_constant():
    shapes = [(10, 1), (20, 3), (50, 10), (100, 2), (300, 5), (2000, 1)]
    verdicts = []
    for seed, (rows, columns) in enumerate(shapes):
        model = fit(np.random.default_rng(seed).random((rows, columns)), noise(rows, 99), 10_000)
        assert (model.verdict_ == "nothing found") == model.sympy().is_number
        verdicts.append(model.verdict_)
    assert verdicts.count("nothing found") >= len(shapes) - 1


@pytest.mark.parametrize("store", ["%.7g", "%.6f", "float32"])
def test_rounded_data_give_the_exact_law(store):
    table = X.assign(y=Y)
    table = table.astype(store) if store == "float32" else table.map(lambda v: float(store % v))
    model = fit(table, table.pop("y"), AMPLE)
    assert_law(model, LAW, OUTSIDE, rtol=1e-6)
    assert model.verdict_ == "exact"


def test_faint_noise_is_not_called_exact():
    assert fit(X, Y * (1 + 1e-7 * noise(300))).verdict_ == "within noise"


def test_a_formula_that_misses_the_law_is_approximate():
    model = fit(X, np.exp(X.a) + 0.01 * noise(300), 3000, operators=["+", "*"], max_size=5)
    assert model.verdict_ == "approximate"


def test_errors_beyond_sigma_are_pointed_out():
    model = fit(X, Y + 0.3 * noise(300), sigma=0.1)
    assert model.verdict_ == "approximate"
    assert "times the given sigma" in str(model)


@pytest.mark.parametrize("seed", range(4))
def test_no_pole_lies_between_the_rows(seed):
    x = np.sort(np.random.default_rng(seed).uniform(0, 10, 25))
    y = np.floor(x / 2) + 0.2 * noise(25, seed)
    y[12] += 3
    between = fit(x[:, None], y).predict(np.linspace(x[0], x[-1], 100_000)[:, None])
    assert np.abs(between - y.mean()).max() < 2 * np.ptp(y)


def test_a_pole_that_the_data_show_is_kept():
    X = pd.DataFrame({"x": np.linspace(0, 4, 60)})
    assert_law(fit(X, 1 / (X.x - 1.7), AMPLE), "1/(x - 1.7)", 3 * X)


def test_six_rows_are_not_interpolated():
    X = pd.DataFrame({"a": [0.387, 0.723, 1.0, 1.524, 5.203, 9.537]})
    y = 365.25 * X.a**1.5 * (1 + 0.002 * noise(6))
    assert_law(fit(X, y, 60_000), "365.25*a**1.5", X, rtol=0.01)


def test_a_decimal_is_not_split_into_fractions():
    X = uniform("a b", -3, 3)
    law = "2.5*a**4 - 1.3*a**3 + 0.5*b**2 - 1.7*b"
    polynomial = sympy.Poly(sympy.expand(fit(X, values(law, X), 100_000).sympy()))
    assert len(polynomial.terms()) == 4


def test_rounding_a_constant_does_not_cost_the_law_its_place_on_many_rows():
    X = uniform("a b", rows=10_000)
    y = 0.15873 * X.a * X.b + 0.002 * noise(10_000)
    model = fit(X, y, 15_000)
    assert_law(model, "0.15873*a*b", X, rtol=1e-4)
    assert model.equations_.complexity[model.equations_.bits.idxmin()] == 5


@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("kepler", "365*x0**(3/2)"),
        ("hubble", "470*x0"),
        ("leavitt", "15.56 - 2*x0"),
        ("bode", "0.4 + 0.3*exp(0.69*x0)"),
    ],
)
def test_the_discoverers_own_measurements_give_their_laws(data_dir, name, law):
    table = np.loadtxt(data_dir / "first_principles" / f"{name}.csv", delimiter=",", skiprows=1)
    model = fit(table[:, :1], table[:, 1], 25_000)
    assert_law(model, law, pd.DataFrame({"x0": np.linspace(0.3, 4, 9)}), rtol=0.02)
