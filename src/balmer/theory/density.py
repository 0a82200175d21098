"""A probability density on a line, point masses included."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import maximum_filter1d
from scipy.special import ndtr

from balmer.formula.arrays import Floats
from balmer.options import check_count
from balmer.theory.checks import as_distribution, as_probabilities, check_positive

CELLS = 1000
NEGLIGIBLE = 1e-13


@dataclass(frozen=True, eq=False, repr=False)
class Density:
    """The density of a fitness or of a constant: `mass[i]` lies evenly over cell i.

    Cell i runs from `edges[i]` to `edges[i + 1]`. A cell of no width is a point mass.
    """

    edges: Floats
    mass: Floats

    def __post_init__(self) -> None:
        edges, mass = np.asarray(self.edges, dtype=float), as_distribution("mass", self.mass)
        if mass.ndim != 1 or edges.shape != (mass.size + 1,):
            raise ValueError("edges and mass must be 1-D, with one more edge than masses")
        if not np.all(np.isfinite(edges)) or np.any(np.diff(edges) < 0):
            raise ValueError("edges must be finite and must not decrease")
        object.__setattr__(self, "edges", edges)
        object.__setattr__(self, "mass", mass)

    def __repr__(self) -> str:
        return f"Density(mean={self.mean():.4g}, std={self.std():.4g}, cells={self.mass.size})"

    @classmethod
    def from_cdf(
        cls, cdf: Callable[[Floats], ArrayLike], low: float, high: float, cells: int = CELLS
    ) -> Density:
        """The law with this distribution function, restricted to [low, high]."""
        check_positive("high - low", high - low)
        check_count("cells", cells, 1)
        edges = np.linspace(low, high, cells + 1)
        mass = np.diff(np.asarray(cdf(edges), dtype=float))
        if not (np.all(mass > -NEGLIGIBLE) and mass.sum() > 0):
            raise ValueError(f"cdf must rise, and never fall, between {low} and {high}")
        return cls._normalised(edges, mass)

    @classmethod
    def uniform(cls, low: float = 0.0, high: float = 1.0, cells: int = CELLS) -> Density:
        return cls.from_cdf(lambda x: x, low, high, cells)

    @classmethod
    def normal(cls, mean: float = 0.0, std: float = 1.0, cells: int = CELLS) -> Density:
        """A Gaussian, cut off at six deviations."""
        check_positive("std", std)
        return cls.from_cdf(lambda x: ndtr((x - mean) / std), mean - 6 * std, mean + 6 * std, cells)

    @classmethod
    def point(cls, value: float) -> Density:
        return cls(np.array([value, value]), np.ones(1))

    @classmethod
    def from_samples(cls, values: ArrayLike, cells: int = CELLS) -> Density:
        """A histogram, in which a repeated value with more than a cell's share is a point mass."""
        check_count("cells", cells, 1)
        values = np.asarray(values, dtype=float)
        if values.size == 0 or not np.all(np.isfinite(values)):
            raise ValueError("values must be finite, and there must be at least one")
        levels, counts = np.unique(values, return_counts=True)
        if levels.size == 1:
            return cls.point(levels[0])
        heavy = counts > max(1, values.size / cells)
        atoms = levels[heavy]
        grid = np.union1d(np.linspace(levels[0], levels[-1], cells + 1), atoms)
        mass = np.histogram(levels[~heavy], grid, weights=counts[~heavy])[0]
        at = np.searchsorted(grid, atoms)
        return cls._normalised(np.insert(grid, at, atoms), np.insert(mass, at, counts[heavy]))

    @classmethod
    def _normalised(cls, edges: Floats, mass: Floats) -> Density:
        mass = np.maximum(mass, 0)
        return cls(edges, mass / mass.sum())

    @property
    def centres(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:]) / 2

    @property
    def widths(self) -> Floats:
        return np.diff(self.edges)

    @property
    def atoms(self) -> dict[float, float]:
        """The point masses, by position."""
        found = (self.widths == 0) & (self.mass > 0)
        return dict(zip(self.centres[found].tolist(), self.mass[found].tolist(), strict=True))

    def mean(self) -> float:
        return float(self.mass @ self.centres)

    def rms(self, about: float = 0.0) -> float:
        """The root-mean-square distance from `about`."""
        return float(np.sqrt(self.mass @ ((self.centres - about) ** 2 + self.widths**2 / 12)))

    def std(self) -> float:
        return self.rms(self.mean())

    def pdf(self, x: ArrayLike) -> Floats:
        """The density without its point masses, interpolated between neighbouring cells."""
        x, widths = np.asarray(x, dtype=float), self.widths
        # Merged grids leave slivers between nearly equal edges, whose height is all rounding.
        wide = widths > 1e-6 * maximum_filter1d(widths, 5)
        if not wide.any():
            return np.zeros_like(x)
        lower, upper, widths = self.edges[:-1][wide], self.edges[1:][wide], widths[wide]
        # A ramp is as short as the narrower cell, so that a wide empty cell stays empty.
        ramp = np.pad(np.minimum(widths[:-1], widths[1:]) / 2, 1)
        knots = np.column_stack([lower + ramp[:-1], upper - ramp[1:]]).ravel()
        return np.interp(x, knots, np.repeat(self.mass[wide] / widths, 2), left=0, right=0)

    def cdf(self, x: ArrayLike) -> Floats:
        """The mass at or below x."""
        return self._mass_below(np.asarray(x, dtype=float), "right")

    def quantile(self, q: ArrayLike) -> Floats:
        """The least x with `cdf(x) >= q`."""
        q = as_probabilities("q", q)
        occupied = self.mass > 0
        mass = self.mass[occupied]
        above = np.cumsum(mass)
        cell = np.minimum(np.searchsorted(above, q), mass.size - 1)
        unused = np.clip((above[cell] - q) / mass[cell], 0, 1)
        return self.edges[1:][occupied][cell] - unused * self.widths[occupied][cell]

    def regrid(self, edges: ArrayLike) -> Density:
        """The same law on other cells. A point mass stays one where its edge is given twice."""
        edges = np.asarray(edges, dtype=float)
        opens_cell = np.append(np.diff(edges) == 0, False)
        opens_cell[0] = True
        below = np.where(opens_cell, self._mass_below(edges, "left"), self.cdf(edges))
        if below[-1] - below[0] < 1 - 1e-6:
            raise ValueError("edges must rise, and must span the density")
        return self._normalised(edges, np.diff(below))

    def trimmed(self) -> Density:
        """The same law without the cells of negligible mass at either end."""
        first = np.searchsorted(np.cumsum(self.mass), NEGLIGIBLE)
        last = self.mass.size - np.searchsorted(np.cumsum(self.mass[::-1]), NEGLIGIBLE)
        return Density(self.edges[first : last + 1], self.mass[first:last])

    def _mass_below(self, x: Floats, side: Literal["left", "right"]) -> Floats:
        """The left or the right limit of the distribution function."""
        edge = np.searchsorted(self.edges, x, side) - 1
        cell = np.clip(edge, 0, self.mass.size - 1)
        # Only a point outside the edges can land in a cell of no width, and it is replaced below.
        width = np.where(self.widths > 0, self.widths, 1)[cell]
        part = np.clip((x - self.edges[cell]) / width, 0, 1)
        inside = np.append(0, np.cumsum(self.mass))[cell] + part * self.mass[cell]
        return np.where(edge == cell, inside, edge > cell)
