"""What the constant-mutation operator (CMO) does to the density of one constant.

The operator proposes a step and takes it only if the fitness falls. By default the fitness is
c², which puts the optimum at 0.
"""

import numpy as np
from scipy.optimize import minimize_scalar

from balmer.formula.arrays import Floats
from balmer.theory.density import Density
from balmer.theory.proposals import Proposal, Uniform
from balmer.theory.selection import Fitness, score

MARGIN_CELLS = 200
MAX_CELLS = 2000
STEP_QUANTILES = (np.arange(256) + 0.5) / 256


def cmo(density: Density, proposal: Proposal, fitness: Fitness = np.square) -> Density:
    """The density after every individual has had one proposal.

    Mass moves from the centre of a cell, so the proposal should span several cells.
    """
    density = _with_room(density, proposal)
    return Density(density.edges, moved_mass(density, proposal, fitness)).trimmed()


def moved_mass(density: Density, proposal: Proposal, fitness: Fitness) -> Floats:
    """The mass in each cell after one proposal each. A step past the edges is refused."""
    scores = score(fitness, density.centres)
    source = density.mass > 0
    proposed = np.diff(proposal.cdf(density.edges - density.centres[source, None]))
    accepted = proposed * (scores < scores[source, None])
    mass = density.mass[source] @ accepted
    mass[source] += density.mass[source] * (1 - accepted.sum(axis=1))
    return np.maximum(mass, 0)


def _with_room(density: Density, proposal: Proposal) -> Density:
    """Add empty cells as far out as a step can go."""
    edges = density.edges
    if density.mass.size > MAX_CELLS:  # The map's cost is quadratic in the cells.
        edges = edges[np.linspace(0, edges.size - 1, MAX_CELLS + 1).astype(int)]
    reach = proposal.quantile(np.array(1 - 1e-9))
    margin = reach * np.linspace(0, 1, MARGIN_CELLS + 1)[1:]
    return density.regrid(np.concatenate([edges[0] - margin[::-1], edges, edges[-1] + margin]))


def mean_after_cmo(density: Density, proposal: Proposal, fitness: Fitness = np.square) -> float:
    """The mean fitness after one proposal each. It holds for steps narrower than a cell too."""
    occupied = density.mass > 0
    constants = density.centres[occupied, None]
    proposed = constants + proposal.quantile(STEP_QUANTILES)
    kept = np.minimum(score(fitness, constants), score(fitness, proposed))
    return float(density.mass[occupied] @ kept.mean(axis=1))


def best_width(
    density: Density, shape: type[Proposal] = Uniform, fitness: Fitness = np.square
) -> float:
    """The width of proposal that lowers the mean fitness most in one step."""

    def outcome(log_width: float) -> float:
        return mean_after_cmo(density, shape(np.exp(log_width)), fitness)

    # Both very narrow and very wide steps change nothing, so a scan has to find the valley.
    scan = np.log(density.std() or density.rms() or 1.0) + np.arange(-7.0, 15.0)
    best = int(np.argmin([outcome(log_width) for log_width in scan]))
    if best in (0, scan.size - 1):
        raise ValueError("no width is best: the fitness is flat, already least, or has no minimum")
    found = minimize_scalar(outcome, bounds=(scan[best - 1], scan[best + 1]), method="bounded")
    return float(np.exp(found.x))


def doubling(density: Density, proposal: Proposal, optimum: float = 0.0) -> float:
    """The factor by which one CMO step raises the density at the optimum.

    Nothing leaves the optimum and every step onto it is taken, whatever the fitness function.
    The factor tends to 2 as the proposal narrows.
    """
    height = float(density.pdf(optimum))
    if not height > 0:
        raise ValueError(f"the density is 0 at the optimum {optimum!r}, so it has no ratio there")
    arriving = density.pdf(optimum - proposal.quantile((np.arange(10_000) + 0.5) / 10_000))
    return 1 + float(arriving.mean()) / height
