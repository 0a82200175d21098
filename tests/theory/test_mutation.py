import numpy as np
import pytest
from pytest import approx

from balmer.theory import (
    Density,
    Gaussian,
    Mutation,
    Uniform,
    best_width,
    cmo,
    coupled_model,
    doubling,
    mean_after_cmo,
)


def mutate(constants, proposal, fitness, rng):
    proposed = constants + proposal.quantile(rng.random(constants.size))
    return np.where(fitness(proposed) < fitness(constants), proposed, constants)


@pytest.mark.parametrize("seed", range(4))
def test_the_map_matches_a_simulation_on_a_rugged_fitness(seed):
    rng = np.random.default_rng(seed)
    optimum, width = rng.uniform(-2, 2), rng.uniform(0.3, 3)
    proposal, start = (Uniform, Gaussian)[seed % 2](width), Density.uniform(-1, 1, 500)

    def fitness(c):
        return (c - optimum) ** 2 + np.sin(5 * c)

    simulated = mutate(rng.uniform(-1, 1, 200_000), proposal, fitness, rng)
    levels = np.linspace(0.02, 0.98, 25)
    after = cmo(start, proposal, fitness)
    assert after.cdf(np.quantile(simulated, levels)) == approx(levels, abs=0.01)
    assert mean_after_cmo(start, proposal, fitness) == approx(fitness(simulated).mean(), abs=0.01)


def test_a_tie_keeps_the_constant():
    start = Density.uniform(cells=50)
    assert cmo(start, Gaussian(1), np.ones_like).mass == approx(start.mass)


def test_a_point_mass_sheds_only_its_improving_steps():
    after = cmo(Density.point(3), Uniform(2))
    assert after.atoms == {3: approx(0.5)}
    assert after.mean() == approx(2.75)


def test_doubling_is_a_limit():
    start = Density.normal()
    ratios = [doubling(start, Gaussian(0.5), optimum) for optimum in (0, 1, 2)]
    assert ratios == approx([1.894, 1.988, 2.334], abs=1e-3)
    assert doubling(start, Uniform(1e-4), 1.3) == approx(2, abs=1e-4)


def test_a_width_of_one_is_nearly_the_best():
    start = Density.uniform(-0.5, 0.5, 251)
    best = mean_after_cmo(start, Uniform(best_width(start)))
    assert mean_after_cmo(start, Uniform(1)) / best == approx(1.002, abs=5e-4)


def test_shrinkage_drifts_under_a_fixed_width():
    history = [Density.normal(cells=600)]
    for _ in range(20):
        history.append(cmo(history[-1], Gaussian(1)))
    shrinkage = [history[t].std() / history[t - 1].std() for t in (7, 20)]
    assert shrinkage == approx([0.861, 0.942], abs=2e-3)


def test_changing_shares_and_widths_match_a_simulation():
    explore = Mutation(lambda t: 1 / t, Uniform(6))
    refine = Mutation(lambda t: 1 - 1 / t, lambda t: Gaussian(2.0**-t))
    history = coupled_model(Density.uniform(1, 2), 2, 6, explore, refine)
    rng = np.random.default_rng(0)
    errors = rng.uniform(1, 2, 200_000)
    for t in range(1, 7):
        a, b = rng.choice(errors, (2, errors.size))
        first, rest = np.split(np.where(abs(a) < abs(b), a, b), [errors.size // t])
        explored = mutate(first, Uniform(6), abs, rng)
        errors = np.append(explored, mutate(rest, Gaussian(2.0**-t), abs, rng))
        assert history[t].rms() == approx(np.sqrt(np.mean(errors**2)), rel=0.03)


def test_the_coupled_model_follows_the_error_far_below_the_first_grid():
    history = coupled_model(Density.uniform(-1, 1), 10, 30)
    assert history[-1].rms() == approx(2**0.5 * 1e-30, rel=0.03, abs=0)


def test_a_population_at_the_optimum_stays_there():
    assert coupled_model(Density.point(0), 2, 3, Mutation())[-1].rms() < 1e-100


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: Gaussian(0), "width must be a positive"),
        (lambda p: doubling(p, Gaussian(1), 5), "0 at the optimum"),
        (lambda p: best_width(p, fitness=np.negative), "no width is best"),
        (lambda p: coupled_model(p, 2, 1, Mutation(1, Uniform)), "expected a proposal"),
        (lambda p: coupled_model(p, 2, -1), "generations"),
        (lambda p: coupled_model(p, 2, 3, Mutation(lambda t: t / 2)), "share in generation 3"),
        (lambda p: coupled_model(p, 2, 1, Mutation(0.6), Mutation(0.6)), "more than 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(Density.uniform(cells=20))
