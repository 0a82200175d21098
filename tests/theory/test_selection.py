import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from balmer.theory import (
    Density,
    Mixture,
    best_share,
    half_life,
    ranked_shares,
    tournament,
    worst_share,
)

weights = st.lists(st.integers(0, 100), min_size=1, max_size=12).filter(any)


@given(weights, st.integers(1, 20), st.integers(0, 4))
def test_closed_form_equals_repeated_differences_of_powers(counts, size, rounds):
    shares = start = np.array(counts) / sum(counts)
    for _ in range(rounds):
        survival = np.append(np.cumsum(shares[::-1])[::-1], 0)
        shares = -np.diff((survival / survival[0]) ** size)
    assert ranked_shares(start, size, rounds) == approx(shares, abs=1e-9)


@given(weights, st.integers(1, 1000), st.integers(0, 500))
def test_tournaments_never_raise_the_mean(counts, size, rounds):
    density = Density(np.arange(len(counts) + 1), np.array(counts) / sum(counts))
    assert tournament(density, size, rounds).mean() <= density.mean() + 1e-12


def test_closed_forms():
    assert best_share(0.1, 2, 3) == approx(1 - 0.9**8)
    assert worst_share(0.1, 2, [0, 1, 3]) == approx([0.1, 1e-2, 1e-8], rel=1e-12)
    assert best_share(1e-30, 2, 10) == approx(1024e-30, rel=1e-12, abs=0)


def test_half_life():
    assert best_share(0.01, 2, half_life(0.01, 2)) == approx(0.5)
    assert np.argmax(best_share(0.01, 2, range(10)) > 0.5) == 7
    costs = [n * half_life(0.01, n) for n in (2, 3, 10, 20)]
    assert costs == approx([12.22, 11.56, 18.39, 28.26], abs=0.005)


def test_classes_with_one_density_keep_their_shares():
    mixture = Mixture.of({"a": (0.3, Density.normal()), "b": (0.7, Density.normal())})
    assert tournament(mixture, 7, 2).shares == approx(mixture.shares)


def test_two_rounds_of_five_equal_one_of_twenty_five():
    start = Density.normal(cells=12_000)
    twice = tournament(tournament(start, 5, fitness=abs), 5, fitness=abs)
    assert twice.mass == approx(tournament(start, 25, fitness=abs).mass)
    assert twice.std() == approx(0.0672, abs=1e-4)
    assert tournament(start, 17, fitness=abs).std() == approx(0.0966, abs=1e-4)


def test_undefined_fitness_ranks_last():
    after = tournament(Density.uniform(-1, 1), 2, fitness=lambda c: np.where(c < 0, np.nan, c))
    assert after.cdf(0) == approx(0.25)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tournament(Density.uniform(), 0), "tournament size"),
        (lambda: tournament(Density.uniform(), 2.5), "tournament size"),
        (lambda: tournament(Density.uniform(), 2, fitness=np.sum), "same shape"),
        (lambda: ranked_shares([0.5, 0.4], 2), "must sum to 1, not 0.9"),
        (lambda: ranked_shares([1], 2, -1), "rounds"),
        (lambda: best_share(1.1, 2, 1), "between 0 and 1"),
        (lambda: half_life(0.5, 2), "between 0 and 1/2"),
        (lambda: half_life(0.1, 1), "at least 2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
