"""Islands, and the order in which their epochs run.

The plan counts work and never time, and the islands never depend on the workers. Each epoch sees
the front as it stood when the same island's last epoch was merged, and results are merged in the
order they were planned. So a seed gives one result on any number of threads.
"""

import itertools
import math
import queue
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from balmer.evolution.chance import new_stream
from balmer.evolution.mapping import new_mapping
from balmer.formula.arrays import Floats, evaluate
from balmer.formula.tree import Formula
from balmer.search.archive import Candidate, Front, entries, new_front
from balmer.search.epoch import Island, run_epoch
from balmer.search.noise import MIXED, NoiseModel
from balmer.search.prices import LOSS_FLOOR
from balmer.search.problem import Problem, Sample, new_grammar, new_sample
from balmer.search.proposals.moves import MOVES
from balmer.search.spelling import spell
from balmer.search.workspace import Workspace, new_workspace

ISLANDS = 8
# Finalists are refitted on at most this many rows while the search runs.
REFEREE_ROWS = 16_384

_FEWEST_ROWS, _MOST_ROWS = 64, 4096
K = {}


class Finalist(NamedTuple):
    formula: Formula
    price: float  # its description length in nats, without the misfit


@dataclass
class _Colony:
    """An island, with the rows that it screens on."""

    island: Island
    screen: Sample
    life: float  # evaluations until it starts afresh
    isolated: bool
    known: list[float] = field(default_factory=list)  # the lengths in the front it last saw


class Search:
    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem = problem
        self.seed = seed
        self.rng = np.random.default_rng(seed)
        rows = self.rng.permutation(len(problem.y))[:REFEREE_ROWS]
        self.X, self.y, self.prior = problem.X[rows], problem.y[rows], problem.prior[rows]
        self.grammar = new_grammar(problem.X, problem.operators, problem.max_size)
        for k, v in K.items():
            if isinstance(k, int):
                self.grammar.knobs[k] = v
        self.noise = MIXED if MIXED in problem.noise_models else problem.noise_models[0]
        self.weights = self.prior * self.noise.inverse_scales(self.y)
        self.whole = new_sample(self.X, self.y, self.weights)
        self.front = new_front()
        self.entries: list[Candidate] = []
        self.evaluations = 0
        self.work = 0.0  # evaluations, counted by their cost
        self.screening_rows = _FEWEST_ROWS
        self._colonies: dict[int, _Colony] = {}
        self._founded = 0
        self._idle: queue.SimpleQueue[Workspace] = queue.SimpleQueue()

    def champion(self) -> Candidate:
        return min(self.entries, key=lambda candidate: candidate.length)

    def finalists(self) -> list[Finalist]:
        """The front, from the smallest formula up."""
        return [
            Finalist(
                spell(entry.tree, self.problem.operator_names),
                entry.length - 0.5 * len(self.y) * math.log(max(entry.loss, LOSS_FLOOR)),
            )
            for entry in self.entries
        ]

    def epochs(self, executor: Executor | None, most: float) -> Iterator[None]:
        """Run until `most` evaluations, yielding after each epoch is merged."""
        planned = 0
        for stage in itertools.count():
            islands = min(int(K.get("islands", ISLANDS)), 2**stage)
            pending: deque[tuple[_Colony, int, Callable[[], Front]]] = deque()
            for turn in range(islands * min(3 + stage, 16) + islands):
                if turn >= islands and pending:
                    self._merge(*pending.popleft())
                    yield
                if turn < islands * min(3 + stage, 16) and planned < most:
                    colony = self._colony(turn % islands)
                    count = min(250 * 2**stage, K.get("epoch", 1000)) / _cost(colony.screen)
                    count = int(min(max(count, 1), most - planned))
                    planned += count
                    pending.append((colony, count, self._start(executor, colony, count)))
            if planned >= most:
                return
            self.adapt()

    def _colony(self, index: int) -> _Colony:
        if index not in self._colonies or self._colonies[index].life <= 0:
            self._colonies[index] = self._found(index)
        return self._colonies[index]

    def _found(self, index: int) -> _Colony:
        self._founded += 1
        count = max(int(K.get("rows", _FEWEST_ROWS)), self.screening_rows >> index % 3)
        rows = self.rng.choice(len(self.y), min(count, len(self.y)), replace=False)
        island = Island(
            new_stream(self.seed, self._founded),
            new_mapping([w * K.get(name, 1) for name, w in MOVES.items()]),
            new_mapping(list(self.grammar.functions)),
            K.get("parsimony", 0.2) * K.get("spread", 2) ** self.rng.uniform(-1, 1),
        )
        island.parsimony *= _FEWEST_ROWS / max(count, _FEWEST_ROWS)
        island.max_size = (
            self.grammar.max_size
            if self.rng.random() > K.get("small", 0.4)
            else min(self.grammar.max_size, int(self.rng.uniform(14, 36)))
        )
        island.front = new_front()
        weights = self.weights[rows]
        if self.screening_rows == _FEWEST_ROWS and self.rng.random() < K.get("mixed", 0.75):
            weights = self.prior[rows] * MIXED.inverse_scales(self.y[rows])
        screen = new_sample(self.X[rows], self.y[rows], weights)
        life = K.get("life", 3000) * K.get("growth", 1.7) ** index
        return _Colony(island, screen, life, self.rng.random() < K.get("isolated", 0.7))

    def _start(self, executor: Executor | None, colony: _Colony, count: int) -> Callable[[], Front]:
        """Returns a call that gives the epoch's front. Without an executor it does the work."""
        shared = Front.from_buffer_copy(self.front)
        lengths = [candidate.length for candidate in shared.by_size]
        if not colony.isolated or self.is_exact():
            for candidate in entries(shared):
                known = colony.known[candidate.size] if colony.known else math.inf
                candidate.news = candidate.length < known
            colony.known = lengths
        arguments = colony.island, colony.screen, shared, count
        if executor is None:
            return lambda: self._run(*arguments)
        return executor.submit(self._run, *arguments).result

    def is_exact(self) -> bool:
        return bool(self.entries) and self.champion().loss < 1e-24

    def _run(self, island: Island, screen: Sample, shared: Front, count: int) -> Front:
        try:
            work = self._idle.get_nowait()
        except queue.Empty:
            work = new_workspace(len(self.y), min(len(self.y), _MOST_ROWS))
        run_epoch(work, island, self.grammar, screen, self.whole, shared, count)
        self._idle.put(work)
        return shared

    def _merge(self, colony: _Colony, count: int, outcome: Callable[[], Front]) -> None:
        for size, candidate in enumerate(outcome().by_size):
            if candidate.news and candidate.length < self.front.by_size[size].length:
                candidate.news = False
                self.front.by_size[size] = candidate
        self.entries = entries(self.front)
        self.evaluations += count
        self.work += count * _cost(colony.screen)
        colony.life -= count

    def adapt(self) -> None:
        """Choose the noise model and the number of screening rows from the front."""
        champion, before = self.champion(), (self.noise, self.screening_rows)
        predicted = evaluate(spell(champion.tree, self.problem.operator_names), self.X)
        if champion.loss < 1e-16 and MIXED in self.problem.noise_models:
            noise = MIXED
        else:
            noise = min(
                self.problem.noise_models,
                key=lambda model: model.misfit(self.y, predicted, self.prior),
            )
        if (
            noise != self.noise
            or ((noise.heavy or noise.kind != "additive")
            and champion.loss > 1e-16)
        ):
            self._reweigh(noise, noise.weights(self.y, predicted, self.prior))
        losses = [(c.size, c.loss) for c in entries(self.front)]
        half = min(
            loss for size, loss in losses if size <= max(self.grammar.max_size // 3, losses[0][0])
        )
        gain = math.log(max(half, 1e-300) / max(losses[-1][1], 1e-300))
        if (
            losses[-1][1] > 1e-24
            and gain * self.screening_rows < K.get("grow", 64)
            and self.screening_rows < min(len(self.y), _MOST_ROWS)
        ):
            self.screening_rows *= 2
        elif (
            gain * self.screening_rows > 4 * K.get("grow", 64)
            and self.screening_rows > _FEWEST_ROWS
        ):
            self.screening_rows //= 2
        if before[1] != self.screening_rows:
            self._colonies.clear()

    def _reweigh(self, noise: NoiseModel, weights: Floats) -> None:
        """Have the referee score the front again, under new weights."""
        self.noise, self.weights = noise, weights
        self.whole = new_sample(self.X, self.y, weights)
        carrier = Island()
        carrier.front = self.front
        for candidate in entries(carrier.front):
            candidate.news = True
        front = self._run(carrier, self.whole, new_front(), 0)
        for candidate in front.by_size:
            candidate.news = False
        if entries(front):
            self.front, self.entries = front, entries(front)
        for colony in self._colonies.values():
            colony.known = []


def _cost(sample: Sample) -> float:
    """Of one evaluation, against one on the fewest rows."""
    return 0.5 + 0.5 * sample.data.length / _FEWEST_ROWS
