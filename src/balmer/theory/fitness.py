"""Fitness densities: of one function class, and of a population made of several."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from balmer.formula.arrays import Floats
from balmer.options import check_count
from balmer.theory.checks import as_distribution
from balmer.theory.density import CELLS, Density


def fitness_density(
    fitness: Callable[..., ArrayLike],
    *constants: Density,
    samples: int = 200_000,
    cells: int = CELLS,
) -> Density:
    """The density of `fitness(c1, c2, …)` when each constant is drawn from its own density.

    `fitness` is called once, with one array per constant. Where it is flat, or has no constant
    to depend on, the result has a point mass.
    """
    check_count("samples", samples, 1)
    points = _even_points(len(constants), samples)
    draws = [density.quantile(u) for density, u in zip(constants, points, strict=True)]
    return Density.from_samples(fitness(*draws), cells)


def _even_points(dimensions: int, count: int) -> Floats:
    """A Kronecker sequence in the unit cube: far more even than random draws, and seedless."""
    ratio = 2.0
    for _ in range(60):
        ratio = (1 + ratio) ** (1 / (dimensions + 1))
    steps = ratio ** -np.arange(1.0, dimensions + 1)
    return np.asarray(0.5 + np.outer(steps, np.arange(count)), dtype=float) % 1


@dataclass(frozen=True, eq=False, repr=False)
class Mixture:
    """Several classes on one fitness axis. Build one with `Mixture.of`."""

    names: tuple[str, ...]
    edges: Floats
    mass: Floats
    """The share of the whole population in each class (row) and cell (column)."""

    @classmethod
    def of(cls, classes: Mapping[str, tuple[float, Density]]) -> Mixture:
        """Combine classes given as `{name: (share, fitness density)}`."""
        shares = as_distribution("the classes' shares", [share for share, _ in classes.values()])
        densities = [density for _, density in classes.values()]
        grid = np.unique(np.concatenate([density.edges for density in densities]))
        atoms = np.unique([position for density in densities for position in density.atoms])
        edges = np.sort(np.concatenate([grid, atoms]))
        mass = np.array([density.regrid(edges).mass for density in densities])
        return cls(tuple(classes), edges, shares[:, None] * mass)

    def __repr__(self) -> str:
        shares = ", ".join(f"{name}: {share:.4g}" for name, share in self.shares.items())
        return f"Mixture({shares})"

    def __getitem__(self, name: str) -> Density:
        """The fitness density within one class."""
        share = self.shares[name]
        if share == 0:
            raise ValueError(f"class {name!r} has died out, so it has no density")
        return Density(self.edges, self.mass[self.names.index(name)] / share)

    @property
    def shares(self) -> dict[str, float]:
        return dict(zip(self.names, self.mass.sum(axis=1).tolist(), strict=True))

    @property
    def total(self) -> Density:
        """The fitness density of the whole population."""
        return Density(self.edges, self.mass.sum(axis=0))
