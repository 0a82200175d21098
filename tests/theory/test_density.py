import numpy as np
import pytest
from pytest import approx

from balmer.theory import Density, Mixture, fitness_density, tournament


def test_moments_and_quantiles():
    normal = Density.normal(2, 3)
    assert (normal.mean(), normal.std(), normal.rms()) == approx((2, 3, 13**0.5), rel=1e-4)
    assert normal.quantile([0.5, 0.841345]) == approx([2, 5], abs=1e-3)
    assert Density.uniform(-0.5, 0.5, cells=1).std() == approx(12**-0.5)


def test_a_point_mass_is_a_jump_in_the_distribution():
    total = Mixture.of({"a": (0.5, Density.uniform(0, 2, 3)), "b": (0.5, Density.point(1))}).total
    assert total.atoms == {1: approx(0.5)}
    assert total.cdf([-1, 1 - 1e-12, 1, 3]) == approx([0, 0.25, 0.75, 1])
    assert total.quantile([0, 0.3, 0.7, 1]) == approx([0, 1, 1, 2])
    assert total.pdf([-1, 1]) == approx([0, 0.25])


def test_a_mixture_keeps_each_class():
    classes = {"low": Density.point(0), "wide": Density.uniform(), "high": Density.point(1)}
    mixture = Mixture.of({name: (1 / 3, density) for name, density in classes.items()})
    for name, density in classes.items():
        assert mixture[name].atoms == approx(density.atoms)
        assert mixture[name].mean() == approx(density.mean())


def test_merged_grids_leave_no_noise_and_no_density_in_gaps():
    ranges = [(0, 2, 2000), (0.5, 1.5, 1000), (8, 9, 1000)]
    total = Mixture.of({str(r): (1 / 3, Density.uniform(*r)) for r in ranges}).total
    overlap = total.centres[abs(total.centres - 1) < 0.49]
    assert total.pdf(overlap) == approx(0.5)
    assert total.pdf([2.1, 7.9]) == approx(0)


def test_densities_from_fitness_functions_give_the_papers_example():
    c = Density.uniform()
    population = Mixture.of(
        {
            "c1 + c2": (0.25, fitness_density(lambda a, b: a + b, c, c)),
            "x + c": (0.5, fitness_density(lambda a: 0.5 + a, c)),
            "2x": (0.25, fitness_density(lambda: 1)),
        }
    )
    assert population["c1 + c2"].cdf([0.5, 1, 1.5]) == approx([0.125, 0.5, 0.875], abs=1e-3)
    after = tournament(population, 10)
    assert after.total.mean() == approx(0.5493, abs=1e-3)
    assert after.shares["2x"] == approx(0.00904, abs=2e-5)


def test_a_plateau_becomes_a_point_mass():
    density = fitness_density(lambda c: np.minimum(c, 0.7), Density.uniform())
    assert density.atoms == {0.7: approx(0.3, abs=1e-4)}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Density([0, 1], [0.9]), "must sum to 1"),
        (lambda: Density([0, 1, 2], [1.5, -0.5]), "negative"),
        (lambda: Density([1, 0], [1]), "must not decrease"),
        (lambda: Density([0, 1, 2], [1]), "one more edge"),
        (lambda: Density.uniform(1, 0), "high - low"),
        (lambda: Density.normal(std=0), "std must be a positive"),
        (lambda: Density.from_cdf(np.cos, 0, 1), "cdf must rise"),
        (lambda: Density.from_samples([1, np.nan]), "finite"),
        (lambda: Density.uniform().regrid([0, 0.5]), "span"),
        (lambda: Density.uniform().quantile(2), "between 0 and 1"),
        (lambda: Mixture.of({"a": (0.9, Density.point(0))}), "shares must sum to 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
