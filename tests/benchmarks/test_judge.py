import numpy as np
import pytest
import sympy

from benchmarks import laws
from benchmarks.judge import judge
from benchmarks.parametric import FUNCTIONS, Parametric

x0, x1 = sympy.symbols("x:2")


def ruling(formula, law, low=1.0, high=3.0, **options):
    variables = tuple(laws.Variable(name, low, high, "log") for name in "ab")
    law = laws.Law("law", sympy.sympify(law), variables)
    return judge(sympy.sympify(formula), law.formula, *law.clean_rows(600), **options)


def disturb(node, rng):
    if node.is_number:
        return node if node == -1 else node * (1 + rng.choice([-0.0101, 0.0101]))
    if node.is_Pow and node.exp.is_number and (60.0 * node.exp) % 1 < 1e-9:
        return disturb(node.base, rng) ** node.exp
    return node.func(*(disturb(arg, rng) for arg in node.args)) if node.args else node


def check_both_ways(suite):
    for law in suite:
        X, y = law.clean_rows(600)
        disturbed = disturb(law.formula, np.random.default_rng(0))
        assert judge(disturbed, law.formula, X, y, as_returned=False) is None, law.name
        small = 1e-7 * np.median(np.abs(y)) * sympy.sin(x0 / np.median(np.abs(X[:, 0])))
        assert judge(law.formula + small, law.formula, X, y) in ("spare", "size"), law.name


def test_applied_laws_pass_disturbed_and_fail_with_a_small_term():
    check_both_ways(laws.load("applied"))


@pytest.mark.parametrize("suite", laws.PUBLISHED)
def test_published_laws_pass_disturbed_and_fail_with_a_small_term(suite, data_dir):
    check_both_ways(laws.load(suite, data_dir)[::12])


@pytest.mark.parametrize(
    ("formula", "law", "expected"),
    [
        ("0.07957747*x0/x1**2", "x0/(4*pi*x1**2)", None),
        ("sin(2*x0)/2", "sin(x0)*cos(x0)", None),
        ("Max(x0, x1)", "(x0 + x1 + Abs(x0 - x1))/2", None),
        ("x0 - x0**3/6", "sin(x0)", "form"),
        ("x0**0.5", "x0**0.501", "form"),
        ("x0**0.503", "x0**0.501", "constants"),
        ("x0*(sin(x1)**2 + cos(x1)**2)", "x0", "size"),
        ("x0*x1 + 1e-30", "x0*x1", "spare"),
        ("x0*x1 + exp(-90*x0)", "x0*x1", "spare"),
        ("log(2*x0) + 0.4054651081", "log(3*x0)", "spare"),
        ("3*x0", "pi*x0", "constants"),
        ("sqrt(x0 - 5)", "x0", "form"),
        ("I*x0", "x0", "invalid"),
        ("x7", "x0", "invalid"),
        ("gamma(x0)", "x0", "invalid"),
    ],
)
def test_the_broken_rule_is_named(formula, law, expected):
    assert ruling(formula, law) == expected


def test_constants_may_be_off_by_the_noise_level():
    assert ruling("2.01*x0", "2*x0", noise=0.01) is None
    assert ruling("2.03*x0", "2*x0", noise=0.01) == "constants"


def test_extreme_constants_are_refitted_over_many_decades():
    law = "6.6e-34*x0/(1 + 3e-20*x1)"
    options = {"low": 1e15, "high": 1e25, "as_returned": False}
    assert ruling("9e-34*x0/(1 + 1e-20*x1)", law, **options) is None
    assert ruling("6.6e-34*x0/(1e-4 + 3e-20*x1)**0.5", law, **options) == "form"


def test_running_out_of_time_is_a_failure():
    assert ruling("2*x0", "2*x0", seconds=-1) == "undecided"


@pytest.mark.parametrize("function", FUNCTIONS)
def test_values_and_derivatives_match_sympy(function):
    a, b = sympy.symbols("a b", positive=True)
    shift = x1 if function is sympy.acosh else -x1 / 3
    formula = function(a * x0 + shift / 2) * x1**b
    values = {a: 0.37, b: 1.23}
    point = {x0: 1.1, x1: 1.7}
    model = Parametric(formula.subs(values))
    value, jacobian = model(model.constants, np.array([[1.1, 1.7]]))
    formula = formula.subs(point)
    assert value[0] == pytest.approx(float(formula.subs(values)))
    for symbol, number in values.items():
        slope = jacobian[0, list(model.constants).index(number)]
        assert slope == pytest.approx(float(formula.diff(symbol).subs(values)))
