import numpy as np
import pytest
from scipy import sparse

from balmer.budget.spending import Resources, spend
from balmer.formula.arrays import evaluate
from balmer.formula.operators import operators_named
from balmer.formula.text import parse
from balmer.problem.noise import NoiseModel
from balmer.problem.rows import Rows
from balmer.problem.statement import DEFAULT_OPERATORS, Problem

NAMES = ("a", "b")


def searched(rows, evaluations, starts=()):
    operators = operators_named(DEFAULT_OPERATORS)
    problem = Problem(NAMES, "y", rows, (NoiseModel("additive"),), operators, 60)
    with spend(Resources(n_jobs=1), seed=0) as budget:
        return budget.search(problem, evaluations, starts)


@pytest.mark.parametrize(("outputs", "points"), [(90, 300), (70, 41)])
def test_a_law_is_found_from_weighted_sums_of_its_values(outputs, points):
    rng = np.random.default_rng(0)
    X, law = rng.uniform(-2, 2, (points, 2)), parse("1.7*a*b - sin(1.3*b)", NAMES)
    near = np.abs(np.arange(outputs)[:, None] * points / outputs - np.arange(points)) < 6
    windows = sparse.csr_array(near * rng.normal(size=near.shape))
    search = searched(Rows(X, windows @ evaluate(law, X), np.ones(outputs), windows), 20_000)
    fresh = rng.uniform(-4, 4, (50, 2))
    assert search.is_exact()
    assert evaluate(search.formula(search.champion()), fresh) == pytest.approx(evaluate(law, fresh))


@pytest.mark.parametrize(
    "text",
    [
        "2.5*a/(b + 1.2)**2 - 3**a",
        "-sqrt(a*b + 0.7)/exp(-a/b)",
        "(-2.1*(a - 9))**1.37 + a**b",
        "cos(2.2*a - b)**2/(3*pi)",
    ],
)
def test_a_starting_formula_keeps_its_values(text):
    X, law = np.random.default_rng(0).uniform(1, 3, (80, 2)), parse(text, NAMES)
    search = searched(Rows(X, evaluate(law, X), np.ones(80)), 0, [law])
    assert search.evaluations == 0
    assert evaluate(search.formula(search.champion()), X) == pytest.approx(evaluate(law, X))
