import numpy as np
import pytest
import sympy

from benchmarks import laws, random_laws
from benchmarks.judge import rms
from benchmarks.parametric import evaluate

LAW = laws.Law(
    "law",
    sympy.sympify("2.5*x0*sqrt(x1 - 2)/x2"),
    (
        laws.Variable("a", 1e-3, 1e3, "log", sign="+-"),
        laws.Variable("b", 1, 5),
        laws.Variable("c", 1, 9, integer=True),
    ),
)
PLAIN = laws.sample(LAW)


def test_tables_follow_the_ranges_and_drop_undefined_rows():
    a, b, c = PLAIN.X.T
    assert PLAIN.y == pytest.approx(2.5 * a * np.sqrt(b - 2) / c)
    assert len(a) == 500
    assert 0.3 < np.median(np.abs(a)) < 3
    assert 0.4 < np.mean(a < 0) < 0.6
    assert set(c) == set(range(1, 10))


def test_the_seed_decides_the_table():
    assert np.array_equal(laws.sample(LAW, 0).X, PLAIN.X)
    assert not np.array_equal(laws.sample(LAW, 1).X, PLAIN.X)


@pytest.mark.parametrize(
    "variant",
    [
        {"irrelevant": 5},
        {"rescale": 1e20},
        {"rescale": 1e-20},
        {"reorder": True},
        {"shuffle": True},
    ],
)
def test_rearranged_tables_hold_the_same_targets_and_the_restated_law(variant):
    problem = laws.sample(LAW, **variant)
    assert problem.X.shape == (500, 3 + variant.get("irrelevant", 0))
    assert not np.array_equal(problem.X[:, :3], PLAIN.X)
    assert np.sort(problem.y) == pytest.approx(np.sort(PLAIN.y))
    assert evaluate(problem.law.formula, problem.X) == pytest.approx(problem.y)
    assert problem.judge(problem.law.formula) is None
    assert (problem.judge(LAW.formula) is None) == ("shuffle" in variant)


def test_noise_and_outliers_are_shares():
    noisy = laws.sample(LAW, noise=0.1)
    assert rms(noisy.y - PLAIN.y) / rms(PLAIN.y) == pytest.approx(0.1, rel=0.1)
    spoilt = laws.sample(LAW, outliers=0.02)
    assert np.sum(np.abs(spoilt.y - PLAIN.y) > 3 * rms(PLAIN.y)) == 10
    assert (noisy.noise, spoilt.noise) == (0.1, 0)


def test_rounding_sets_the_noise_level():
    rounded = laws.sample(LAW, digits=4)
    assert all(value == float(f"{value:.4g}") for value in [*rounded.X.flat, *rounded.y])
    assert 1e-5 < rounded.noise < 1e-3
    single = laws.sample(LAW, float32=True)
    assert single.X.dtype == single.y.dtype == np.float32


def test_the_applied_halves_share_no_law():
    tune, test = ({law.name for law in laws.load(f"applied-{h}")} for h in ("tune", "test"))
    assert len(tune) == len(test) >= 50
    assert not tune & test


def test_random_laws_are_seeded_by_name():
    assert laws.random_law("a") == laws.random_law("a")
    assert laws.random_law("a").formula != laws.random_law("b").formula


@pytest.mark.parametrize(
    ("formula", "degenerate"),
    [
        ("2.1*x0*exp(-0.7*x1)", False),
        ("2.1*x0*exp(-0.7*x0)", True),
        ("2.1*x0*log(x1 - 2)", True),
        ("2.1*x0/(x1 - 2)**2", True),
        ("2.1*x0*tanh(9.5*x1)", True),
    ],
)
def test_degenerate_laws_are_rejected(formula, degenerate):
    X = np.random.default_rng(0).uniform(1, 3, (600, 2))
    assert random_laws.is_degenerate(sympy.sympify(formula), X) == degenerate
