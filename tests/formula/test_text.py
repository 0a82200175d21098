import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from balmer.formula.arrays import evaluate
from balmer.formula.text import MAX_DEPTH, MAX_LENGTH, number_text, parse, to_text
from balmer.formula.tree import Constant, Variable, call, free_constants
from tests.strategies import NAMES, formulas

X = np.random.default_rng(0).uniform(-2, 2, (20, len(NAMES)))


@given(formulas())
def test_printed_text_reads_back_as_the_same_function(formula):
    again = parse(to_text(formula, NAMES), NAMES)
    np.testing.assert_allclose(evaluate(again, X), evaluate(formula, X), rtol=1e-9)
    assert np.abs(free_constants(again)).tolist() == np.abs(free_constants(formula)).tolist()
    assert parse(to_text(again, NAMES), NAMES) == again


@pytest.mark.parametrize(
    "text",
    [
        *("a - (b - c)", "a - b - c", "a/(b*c)", "a/b*c", "a*(b + c)", "-(a + b)", "-(a*b)"),
        *("-a**2", "(-a)**2", "a**b**c", "(a**b)**c", "a**-b", "(-2)**2*a", "a**(1/3)", "a*-1.5"),
    ],
)
def test_brackets_mean_what_they_mean_in_python(text):
    formula = parse(text, "abc")
    assert to_text(formula, "abc") == text
    expected = eval(text, {"a": 1.5, "b": 2.5, "c": 0.7})
    assert evaluate(formula, np.array([[1.5, 2.5, 0.7]]))[0] == pytest.approx(expected, rel=1e-14)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_fitted_number_reads_back_exactly_and_as_fitted(value):
    assert free_constants(parse(number_text(value), [])) == [value]


@pytest.mark.parametrize("name", ["pi", "None", "sin", "µ", "ﬁ", "T (K)", "it's", "a\nb", "2", ""])
def test_any_name_reads_back(name):
    assert parse(to_text(Variable(1), ["μ", name]), ["μ", name]) == Variable(1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Cannot read"),
        ("x +", "Cannot read"),
        ("x\0", "Cannot read"),
        ("\ud800", "not valid text"),
        ("x^2", r"with \*\*"),
        ("z", "'z', which is not a column"),
        ("sine(x)", "Did you mean 'sin'"),
        ("sin(x, x)", "takes 1, not 2"),
        ("1e999", "too large"),
        ("9" * 400, "too large"),
        ("x.real", "cannot stand"),
        ("x[0]", "cannot stand"),
        ("True", "cannot stand"),
        ("2j", "cannot stand"),
        ("sin(*x)", "cannot stand"),
        ("__import__(x)", "Unknown operator"),
        ("x + 'é' + z", "At character 5 of"),
        ("x" + " " * MAX_LENGTH, "at most 10,000 characters"),
        ("-" * (MAX_DEPTH + 1) + "x", "nest at most"),
        ("-" * (MAX_LENGTH - 1) + "x", "nest at most"),
        ("x" + "+x" * 4000, "nest at most"),
        ("(" * 1000 + "x" + ")" * 1000, "nested parentheses"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_text_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        parse(text, ["x"])


def test_the_deepest_formula_can_be_used():
    formula = parse("x" + " + x" * MAX_DEPTH, ["x"])
    assert to_text(formula, ["x"]).count("x") == MAX_DEPTH + 1
    assert evaluate(formula, np.ones((1, 1))) == MAX_DEPTH + 1


def test_two_minus_signs_cancel():
    rate = Constant(-0.5, name="k")
    formula = call(
        "sub", call("mul", call("neg", rate), Variable(0)), call("mul", rate, Variable(1))
    )
    assert to_text(formula, "AB") == "0.5*A + 0.5*B"
