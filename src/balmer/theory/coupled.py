"""Tournaments and the constant-mutation operator together, in the order a GP applies them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from balmer.options import check_count
from balmer.theory.checks import as_probabilities
from balmer.theory.density import Density
from balmer.theory.mutation import moved_mass
from balmer.theory.proposals import Gaussian, Proposal
from balmer.theory.selection import tournament

# Distances from the optimum as parts of the largest: geometric near it, and even further out.
RADII = np.concatenate([np.geomspace(1e-7, 0.1, 140, endpoint=False), np.linspace(0.1, 1, 140)])
SMALLEST_REACH = 1e-140  # Any smaller, and the squares of the radii underflow.


@dataclass(frozen=True)
class Mutation:
    """A CMO applied to a share of the winners.

    Either field may be a function of t, the generation being formed, which starts at 1. With no
    proposal, the step is Gaussian and matches the winners' root-mean-square error.
    """

    share: float | Callable[[int], float] = 1.0
    proposal: Proposal | Callable[[int], Proposal] | None = None

    def share_at(self, t: int) -> float:
        share = self.share(t) if callable(self.share) else self.share
        return float(as_probabilities(f"the share in generation {t}", share))

    def proposal_at(self, t: int, winners: Density) -> Proposal:
        if self.proposal is None:
            return Gaussian(winners.rms())
        proposal: object = self.proposal
        if callable(proposal) and not isinstance(proposal, type):
            proposal = proposal(t)
        if not isinstance(proposal, Proposal):
            raise ValueError(f"expected a proposal such as Uniform(0.1), not {proposal!r}")
        return proposal


def coupled_model(
    error: Density, size: int, generations: int, *mutations: Mutation
) -> list[Density]:
    """The density of a constant's error, c minus its optimum, in generations 0, 1, 2, ….

    Each generation holds tournaments of `size`, then gives each mutation its share of the
    winners and copies the rest. The fitness may be any that grows with the size of the error.
    """
    check_count("generations", generations, 0)
    history = [error]
    for t in range(1, generations + 1):
        shares = [mutation.share_at(t) for mutation in mutations]
        if sum(shares) > 1 + 1e-9:
            raise ValueError(f"the shares in generation {t} sum to {sum(shares):.7g}, more than 1")
        winners = tournament(_zoomed(history[-1]), size, fitness=np.abs)
        mass = max(1 - sum(shares), 0) * winners.mass
        for share, mutation in zip(shares, mutations, strict=True):
            if share > 0:
                mass += share * moved_mass(winners, mutation.proposal_at(t, winners), np.abs)
        history.append(Density(winners.edges, mass))
    return history


def _zoomed(error: Density) -> Density:
    """Move to cells that follow the error down, since it shrinks by orders of magnitude."""
    error = error.trimmed()
    radii = RADII * max(np.abs(error.edges).max(), SMALLEST_REACH)
    return error.regrid(np.concatenate([-radii[::-1], radii]))
