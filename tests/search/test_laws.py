import numpy as np
import pandas as pd
import pytest
import sympy

from tests.fits import AMPLE, assert_law, fit, noise, uniform, values

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    "law",
    [
        "a*b + c",
        "a*b/c**2",
        "a*b/(a + b)",
        "sqrt(a**2 + b**2)",
        "a*exp(-b/c)",
        "a*log(b/c)",
        "a*sin(b*c)",
        "exp(-a**2/2)/sqrt(2*pi)",
        "a/(1 + 0.37*b)",
        "2.7*a**1.31/b**0.42",
    ],
)
def test_a_law_is_found_and_holds_outside_the_data(law):
    X = uniform("a b c spare")
    model = fit(X, values(law, X), AMPLE)
    assert_law(model, law, uniform("a b c spare", 0.2, 9, seed=1))
    assert model.verdict_ == "exact"
    assert model.n_evals_ < AMPLE


def test_overflow_does_not_stall_the_search():
    X = np.random.default_rng(0).integers(0, 100, (80, 3))
    assert fit(X, np.exp(X[:, 0]), AMPLE).sympy() == sympy.exp(sympy.Symbol("x0"))


def test_a_fractional_power_is_found():
    X = uniform("x", 0, 1)
    assert_law(fit(X, X.x**0.6, AMPLE), "x**0.6", uniform("x", 0, 100))


def test_a_tiny_constant_is_kept():
    X = 10 ** uniform("f", 9, 15, rows=100)
    assert fit(X, 6.626e-34 * X.f, AMPLE).get_best().equation == "6.626e-34*f"


def test_coefficients_are_in_the_users_units():
    X, x = pd.DataFrame({"x": np.linspace(0, 10, 60)}), sympy.Symbol("x")
    assert fit(X, 3 * X.x**2 - 2 * X.x + 1, AMPLE).sympy().expand() == 3 * x**2 - 2 * x + 1


def test_a_known_constant_is_written_exactly():
    X, (q, v, r) = uniform("q v r"), sympy.symbols("q v r")
    assert fit(X, X.q * X.v / (2 * np.pi * X.r), AMPLE).sympy() == q * v / (2 * sympy.pi * r)


def test_one_column_is_enough():
    X, law = uniform("x", -3, 3, rows=100), "2*cos(x) + x**2 - 2"
    assert_law(fit(X, values(law, X), AMPLE), law, 3 * X)


def test_a_tiny_table_with_error_bars_gives_the_power_law():
    rows = [(d, n) for d in (2, 4, 8, 16, 32) for n in (100, 400, 1000, 2000)]
    X = pd.DataFrame(rows, columns=["d", "N"])
    law = 3.44 * X.d**0.285 * X.N**-0.634
    model = fit(X, law * (1 + 0.15 * noise(20)), 50_000, sigma=0.15 * law)
    logs = np.column_stack([np.ones(20), np.log(X)])
    coefficients, misfit, *_ = np.linalg.lstsq(logs, np.log(model.predict(X)))
    assert misfit < 1e-20, model.sympy()
    assert coefficients[1:] == pytest.approx([0.285, -0.634], abs=0.1)


def test_rydbergs_law_is_the_great_leap_in_hydrogen(request):
    X = pd.read_csv(request.config.rootpath / "examples" / "hydrogen.csv")
    model = fit(X, X.pop("wavelength"), None)
    leap = model.results_[0].leap()
    unseen = pd.DataFrame({"lower": [1, 6, 20], "upper": [30, 7, 21]})
    rydberg = 91.176 / (1 / unseen.lower**2 - 1 / unseen.upper**2)
    np.testing.assert_allclose(model.predict(unseen, leap), rydberg, rtol=2e-5)
    assert model.get_best(leap).complexity <= 13


def test_a_law_found_after_the_errors_looked_heavy_tailed_is_still_chosen():
    x, u, v = np.random.default_rng(0).standard_normal((3, 50)) * [[8], [40], [400]]
    X = pd.DataFrame({"x": x, "u": u, "v": v})
    law = "720*x**2 - 29.3*x*u - 13.7*x*v - 10*x**4 - x**3*u + 11*u**2 + u*v"
    model = fit(X, values(law, X), 400_000)
    assert model.verdict_ == "exact"
    np.testing.assert_allclose(model.predict(3 * X), values(law, 3 * X), rtol=1e-8)


def test_a_scale_inside_a_logarithm_brings_no_spare_term():
    X = uniform("a b", 1, 50)
    model = fit(X, values("1.93*a*log(41.3*b)", X), AMPLE)
    assert len(model.constants_) == 2


@pytest.mark.parametrize(
    "law",
    ["a*b/((c - d)**2 + (e - f)**2 + 0.37)", "a/sqrt((b - 1.3*c)**2 + d*e + 7.1*f)"],
)
def test_a_long_ratio_of_polynomials_is_solved_outright(law):
    X, fresh = uniform("a b c d e f", rows=400), uniform("a b c d e f", 0.5, 6, seed=1)
    model = fit(X, values(law, X), 6000)
    assert model.verdict_ == "exact"
    np.testing.assert_allclose(model.predict(fresh), values(law, fresh), rtol=1e-8)


def test_a_saturation_is_written_so_that_it_is_defined_at_zero():
    X = pd.DataFrame({"x": np.linspace(0.25, 20, 60)})
    assert fit(X, 4.7 * X.x / (2.3 + X.x)).get_best().equation == "4.7*x/(x + 2.3)"
