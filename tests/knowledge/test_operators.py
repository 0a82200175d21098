import math
import pickle

import numpy as np
import pytest
import scipy.special
import sympy

import balmer
from balmer.formula.arrays import evaluate
from balmer.formula.custom import read_operators
from balmer.formula.text import parse
from balmer.formula.tree import free_constants, with_constants
from benchmarks.fitting import fit_constants
from tests.fits import AMPLE, fit, noise, uniform
from tests.numeric.test_curves import reference_fit

X = uniform("a b", 0.5, 3)
GAUSS = "gauss(u) = exp(-u**2)"


def lgam(u):
    return math.lgamma(u)


def hypot(u, v):
    return math.sqrt(u * u + v * v)


def test_an_operator_with_a_formula_is_found_saved_and_exported(tmp_path):
    y = 2.5 * X.b * np.exp(-((1.3 * X.a - 2.1) ** 2))
    model = fit(X, y, AMPLE, operators=["+", "-", "*", GAUSS])
    assert "gauss(" in model.get_best().equation
    model.save(tmp_path / "m.json")
    for other in balmer.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model)):
        assert other.sympy().has(sympy.exp)
        exec(other.export("python"), scope := {})
        np.testing.assert_allclose(scope["formula"](X.a, X.b), y)


def test_a_python_operator_is_found_but_not_saved(tmp_path):
    y = 0.7 * scipy.special.gammaln(X.a + 1.9 * X.b)
    model = fit(X, y, AMPLE, operators=["+", "*", lgam, hypot])
    assert model.sympy().has(sympy.Function("lgam"))
    np.testing.assert_allclose(model.predict(X), y)
    with pytest.raises(ValueError, match=r"no code.*as a formula"):
        model.save(tmp_path / "m.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (GAUSS, "gauss(0.9*x - 0.3*z)"),
        ("hill(u, n) = u**n/(2**n + max(u, 0.5)**1.5)", "hill(3.0*x, 1.4*z)"),
        (hypot, "hypot(0.9*x, 1.4*z)"),
        (np.arcsinh, "arcsinh(1.2*x + 2.0*z)"),
    ],
)
def test_its_slopes_lead_to_scipys_optimum(source, text):
    from tests.numeric.test_curves import X

    formula = parse(text, ["x", "z"], read_operators([source]))
    y = evaluate(formula, X) + 0.01 * noise(len(X))
    start = with_constants(formula, 1.1 * np.array(free_constants(formula)))
    found = free_constants(fit_constants(start, X, y))
    np.testing.assert_allclose(found, reference_fit(formula, y), rtol=1e-5)


def bessel(u):
    return scipy.special.j0(u)


@pytest.mark.parametrize(
    ("operators", "message"),
    [
        ([bessel], "Numba cannot compile 'bessel'"),
        ([lambda u: u], "plain name"),
        (["exp(u) = 2**u"], "cannot be named 'exp'"),
        (["f(u, v, w) = u + v + w"], "one or two operands"),
        (["f(u) = u + v"], "'v'"),
        (["f = 2*u"], "in the form"),
        (["f(u) = u + 1", "f(u) = u + 2"], "defined twice"),
        ([f"f{k}(u) = u + {k}" for k in range(9)], "at most 8"),
    ],
)
def test_a_bad_operator_is_refused(operators, message):
    with pytest.raises(ValueError, match=message):
        fit(X, X.a, operators=["+", *operators])


def test_a_function_may_be_named_like_an_operand():
    def B(u):
        return math.lgamma(u)

    X = uniform("x")
    model = fit(X, X.x.map(math.lgamma), operators=["+", B])
    assert model.latex().startswith("B") and "<mi>B</mi>" in model._repr_mimebundle_()["text/html"]
