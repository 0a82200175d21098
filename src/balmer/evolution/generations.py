"""The generational GP of both papers, from a table and a plan to the best trees found."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from balmer.evolution.breeding import MAX_CHILD_SIZE, MOVES, SELECTIONS, Breeder, fill_slots
from balmer.evolution.chance import new_stream
from balmer.evolution.dpmogp import DPMOGP, new_probe, prelearn, probe_depth
from balmer.evolution.growth import new_primitives
from balmer.evolution.mapping import Mapping, new_mapping
from balmer.evolution.plan import Plan
from balmer.evolution.population import Population, read_tree
from balmer.evolution.scoring import champion_start, new_scorer
from balmer.formula.arrays import Floats
from balmer.formula.operators import operators_named
from balmer.formula.tree import Call, Formula, columns, walk
from balmer.numeric.structs import view
from balmer.numeric.trees import pack

# A population has stalled when its best fitness falls by less than this share within `patience`.
_LEAST_GAIN = 0.05
# This last share of a run that has started again goes to the best tree from all its starts.
_FINAL_SHARE = 0.25
# A kernel returns after this much work, so that Ctrl-C is heard and memory grows in small steps.
_MOST_SLOTS, _MOST_ROWS = 2048, 2**22


class Generation(NamedTuple):
    """The fitness and size of one generation, and the work done up to its end."""

    best: float
    median: float
    mean: float  # of the finite values
    mean_size: float
    candidates: int  # one per slot and probe, as the papers count their budgets
    evaluations: int  # the candidates that were run on the rows: no copies, repeats or giants
    nodes: int  # in those trees
    afresh: bool  # whether it was drawn at random


class Evolution:
    """One run. Iterate to look at each generation's `population`, or call `run`.

    With a `shape`, every initial tree is that formula with new constants.
    """

    def __init__(
        self, X: Floats, y: Floats, plan: Plan, seed: int, shape: Formula | None = None
    ) -> None:
        self.plan, self.seed = plan, seed
        self.operators = operators_named(plan.operators)
        self.population = Population(plan.population_size)
        self.history: list[Generation] = []
        self._probes = 0
        self._spread = float(y.std() or np.abs(y).max() or 1)
        self._slots_per_call = max(1, min(_MOST_SLOTS, _MOST_ROWS // len(y), plan.population_size))
        scorer, self._records, self._champions = new_scorer(X, y, plan.max_size)
        self._breeder = Breeder(
            new_primitives(self.operators, X.shape[1], plan.constant_range),
            scorer,
            new_stream(seed, 0),
            new_mapping(plan.shares_at(1)),
            selection=SELECTIONS.index(plan.selection),
            tournament_size=plan.tournament_size,
            least_depth=plan.depths[0],
            most_depth=plan.depths[1],
            max_size=plan.max_size,
            size_penalty=plan.size_penalty,
            online=bool(plan.learning.online),
        )
        if shape is not None:
            self._check_shape(shape)
            self._breeder.shape = view(pack(shape))

    def __iter__(self) -> Iterator[Generation]:
        if self.history:
            raise ValueError("An Evolution runs once. Make another to run again.")
        plan, started = self.plan, 0
        if plan.learning.prelearning:
            self._prelearn(plan.learning)
        final = math.ceil((1 - _FINAL_SHARE) * plan.generations)
        for generation in range(plan.generations + 1):
            if generation < final and self._has_stalled(started):
                started = generation
            if generation > started:
                self._follow_schedules(generation)
            if generation == final and started > 0:
                self._revive_best()
            self._fill(afresh=generation == started)
            self.history.append(self._summary(afresh=generation == started))
            yield self.history[-1]

    def run(self) -> Self:
        for _ in self:
            pass
        return self

    @property
    def error(self) -> float:
        """The least RMSE of any tree so far."""
        return float(self._records.min())

    def best(self) -> Formula:
        """The tree of least fitness so far."""
        return self._champion(self._best_size())

    def front(self) -> list[Formula]:
        """Each tree that fits better than all smaller ones so far, smallest first."""
        falls = self._records[1:] < np.minimum.accumulate(self._records)[:-1]
        return [self._champion(1 + int(index)) for index in np.flatnonzero(falls)]

    def operator_probabilities(self) -> dict[str, float]:
        names = [operator.name for operator in self.operators]
        return dict(zip(names, _probabilities(self._breeder.primitives.mapping), strict=True))

    def move_probabilities(self) -> dict[str, float]:
        return dict(zip(MOVES, _probabilities(self._breeder.moves), strict=True))

    def _check_shape(self, shape: Formula) -> None:
        nodes, arities = list(walk(shape)), {operator.arity for operator in self.operators}
        if len(nodes) > self.plan.max_size:
            raise ValueError(f"The shape has {len(nodes)} nodes, more than max_size.")
        if any(column >= self._breeder.primitives.columns for column in columns(shape)):
            raise ValueError("The shape uses a column that X lacks.")
        if any(isinstance(node, Call) and node.operator.arity not in arities for node in nodes):
            raise ValueError("No operator takes as many operands as one in the shape does.")

    def _prelearn(self, settings: DPMOGP) -> None:
        primitives, scorer = self._breeder.primitives, self._breeder.scorer
        depth = settings.depth or probe_depth(self.operators)
        probe = new_probe(primitives, scorer, new_stream(self.seed, 1), settings.trees, depth)
        weights = prelearn(settings, probe, len(self.operators), np.random.default_rng(self.seed))
        primitives.mapping = new_mapping(list(weights))
        self._probes = scorer.evaluations

    def _has_stalled(self, started: int) -> bool:
        history, patience = self.history, self.plan.patience
        if patience is None or len(history) - started <= patience:
            return False
        return not history[-1].best < (1 - _LEAST_GAIN) * history[-1 - patience].best

    def _follow_schedules(self, generation: int) -> None:
        breeder, plan = self._breeder, self.plan
        if callable(plan.shares):
            for move, share in enumerate(plan.shares_at(generation)):
                breeder.moves.prior[move] = share
        best_error = self.population.best_error()
        breeder.steps = plan.constant_mutation.steps(generation, best_error, self._spread)

    def _revive_best(self) -> None:
        size = self._best_size()
        if math.isfinite(error := self._records[size]):
            self.population.flood(self._champion(size), error)

    def _fill(self, afresh: bool) -> None:
        population, size = self.population, self.plan.population_size
        for start in range(0, size, self._slots_per_call):
            stop = min(start + self._slots_per_call, size)
            population.reserve((stop - start) * self.plan.max_size + MAX_CHILD_SIZE)
            fill_slots(self._breeder, population.forest, start, stop, afresh)

    def _summary(self, afresh: bool) -> Generation:
        fitness, scorer = np.sort(self.population.fitness), self._breeder.scorer
        finite = fitness[: fitness.searchsorted(np.inf)]
        return Generation(
            float(fitness[0]),
            float(fitness[(len(fitness) - 1) // 2]),
            float(finite.sum() / len(finite)) if len(finite) else math.inf,
            float(self.population.sizes().sum() / len(fitness)),
            self._probes + (len(self.history) + 1) * len(fitness),
            scorer.evaluations,
            scorer.nodes,
            afresh,
        )

    def _best_size(self) -> int:
        return int(
            np.argmin(self._records + self.plan.size_penalty * np.arange(len(self._records)))
        )

    def _champion(self, size: int) -> Formula:
        return read_tree(self._champions[champion_start(size) :][:size])


def _probabilities(mapping: Mapping) -> list[float]:
    weights = [mapping.weights[choice] for choice in range(mapping.count)]
    return [weight / sum(weights) for weight in weights]
