import pickle

import numpy as np
import pytest
from pytest import approx

from balmer.evolution.sources import SOURCES, RandomSource


@pytest.mark.parametrize("name", SOURCES)
def test_mappings_are_consecutive_outputs_of_one_seeded_stream(name):
    source = RandomSource(name, 1)
    first = source.mappings(3, 9)
    rest = pickle.loads(pickle.dumps(source)).mappings(2, 9)
    assert np.array_equal(np.vstack([first, rest]), RandomSource(name, 1).draw(45).reshape(5, 9))
    assert not np.array_equal(first, RandomSource(name, 2).mappings(3, 9))


@pytest.mark.parametrize(("name", "both_high"), [("logistic", 0), ("control", 0.042)])
def test_the_control_shares_the_logistic_histogram_but_not_its_memory(name, both_high):
    x = RandomSource(name, 0).draw(200_000)
    ordered, levels = np.sort(x), np.linspace(0, 1, x.size)
    assert abs(2 / np.pi * np.arcsin(np.sqrt(ordered)) - levels).max() < 0.005
    assert abs(ordered - levels).max() == approx(0.106, abs=0.005)
    assert np.mean((x[:-1] > 0.9) & (x[1:] > 0.9)) == approx(both_high, rel=0.05)


def test_the_tent_map_neither_collapses_nor_repeats():
    x = RandomSource("tent", 0).draw(1_000_000)
    assert np.unique(x).size == x.size
    assert x[1:100] == approx(np.minimum(x[:99] / 0.499, (1 - x[:99]) / 0.501))


@pytest.mark.parametrize(
    ("name", "state"),
    [("logistic", 0.0), ("logistic", 0.5), ("logistic", 0.75), ("sine", 0.5), ("tent", 0.499)],
)
def test_a_dead_orbit_is_reseeded(name, state):
    source = RandomSource(name, 0)
    source._state = state
    x = source.draw(20)
    assert np.unique(x).size == 20
    assert np.all((x > 0) & (x < 1))


def test_bad_input():
    with pytest.raises(ValueError, match="choose from logistic, sine, tent, control, uniform"):
        RandomSource("henon")
    with pytest.raises(ValueError, match="count must be"):
        RandomSource().draw(-1)
    with pytest.raises(ValueError, match="operators must be"):
        RandomSource().mappings(1, 0)
