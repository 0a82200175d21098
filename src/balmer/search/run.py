"""The order in which the islands' epochs run, and what they share.

The plan counts work and never time, and the islands never depend on the workers. Each epoch sees
the front as it stood when the same island's last epoch was merged, and results are merged in the
order they were planned. So a seed gives one result on any number of threads.
"""

import itertools
import math
import queue
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from balmer.formula.arrays import Floats
from balmer.formula.tree import Formula
from balmer.search.archive import Candidate, Front, entries, new_front, starting_front
from balmer.search.epoch import Island, run_epoch
from balmer.search.islands import FEWEST_ROWS, ISLANDS, MOST_ROWS, Colony, found_colony
from balmer.search.noise import ROUNDING, NoiseModel, likeliest, rms
from balmer.search.prices import LOSS_FLOOR, PURE_LOSS
from balmer.search.problem import Problem, Sample, new_grammar, new_sample
from balmer.search.rounding import ROUNDING_TOLERANCE, rounding_errors
from balmer.search.spelling import spell
from balmer.search.workspace import Workspace, new_workspace

# The front is refitted on at most this many rows while the search runs.
REFEREE_ROWS = 16_384

_FIRST_EPOCH, _LONGEST_EPOCH = 250, 1500
# Under this loss the errors are the arithmetic's, and say nothing about noise.
_CLEAN_LOSS = 1e-16
# Rounding can explain a loss only up to this one.
_ROUNDED_LOSS = 1e-4
# Screening tells contenders apart while their gap in log loss, times its rows, exceeds this.
_CLEAR_GAP = 64


class _Epoch(NamedTuple):
    colony: Colony
    evaluations: int
    outcome: Callable[[], Front]


class Search:
    def __init__(self, problem: Problem, seed: int, starts: Sequence[Formula] = ()) -> None:
        self.problem = problem
        self.seed = seed
        rows = problem.rows
        most = REFEREE_ROWS * len(rows.y) // max(len(rows.X), len(rows.y))
        self.places = rows.draw(np.random.default_rng(seed), most)
        self.rows = rows.take(self.places)
        self.spare_seconds = math.inf  # for finishing, once the search has ended
        self.grammar = new_grammar(replace(problem, rows=self.rows))
        self.evaluations = 0
        self.work = 0.0  # evaluations, counted by their cost
        self.screening_rows = FEWEST_ROWS
        self.improved_at = 0.0  # the work at which the champion last got clearly better
        self._colonies: dict[int, Colony] = {}
        self._founded = 0
        self._idle: queue.SimpleQueue[Workspace] = queue.SimpleQueue()
        self._front = starting_front(starts)
        self._weigh_by_target()

    def champion(self) -> Candidate:
        return min(self.entries, key=lambda candidate: candidate.length)

    def is_exact(self) -> bool:
        """Whether the shortest description leaves nothing but rounding."""
        floored = self.champion().loss < LOSS_FLOOR and not self._is_misweighted()
        return floored or self.noise == ROUNDING

    def _is_misweighted(self) -> bool:
        """Whether the data have turned out clean, while the weights are still those for noise."""
        suited = ROUNDING, self.problem.noise_models[0]
        return self.champion().loss < _CLEAN_LOSS and self.noise not in suited

    def formula(self, entry: Candidate, decimals: bool = False) -> Formula:
        return spell(entry.tree, self.problem.operator_names, decimals)

    def steps(self, executor: Executor | None, most: float) -> Iterator[None]:
        """Run until `most` evaluations, and yield whenever the search may be stopped.

        Easy laws need one island and little work, so islands and epochs grow from stage to stage.
        """
        planned = 0
        for stage in itertools.count():
            islands = min(ISLANDS, 2**stage)
            pending: deque[_Epoch] = deque()
            for index in list(range(islands)) * min(3 + stage, 12):
                if len(pending) == islands:
                    self._merge(pending.popleft())
                    yield
                if self._is_misweighted():
                    break
                if planned < most:
                    colony = self._colony(index)
                    work = min(_FIRST_EPOCH * 2**stage, _LONGEST_EPOCH)
                    count = int(min(work / colony.cost, most - planned))
                    pending.append(_Epoch(colony, count, self._start(executor, colony, count)))
                    planned += count
            while pending:
                self._merge(pending.popleft())
                yield
            if planned >= most:
                return
            self._adapt_noise()
            self._adapt_rows()

    def _colony(self, index: int) -> Colony:
        if index not in self._colonies or self._colonies[index].life <= 0:
            self._founded += 1
            seed = self.seed, self._founded
            self._colonies[index] = found_colony(
                index, seed, self.grammar, self.rows, self._weights, self.screening_rows
            )
        return self._colonies[index]

    def _start(self, executor: Executor | None, colony: Colony, count: int) -> Callable[[], Front]:
        """Returns a call that gives the epoch's front. Without an executor it does the work."""
        shared = Front.from_buffer_copy(self._front)
        # Once the law is in hand, every island helps to shorten it.
        if not colony.isolated or self.champion().loss < PURE_LOSS:
            colony.mark_news(shared)
        arguments = colony.island, colony.screen, shared, count
        if executor is None:
            return lambda: self._run(*arguments)
        return executor.submit(self._run, *arguments).result

    def _run(self, island: Island, screen: Sample, shared: Front, count: int) -> Front:
        try:
            work = self._idle.get_nowait()
        except queue.Empty:
            length = self._whole.data.length
            work = new_workspace(length, length)
        run_epoch(work, island, self.grammar, screen, self._whole, shared, count)
        self._idle.put(work)
        return shared

    def _merge(self, epoch: _Epoch) -> None:
        before = self.champion().length
        self._take_news(epoch.outcome(), self._front)
        self.evaluations += epoch.evaluations
        self.work += epoch.evaluations * epoch.colony.cost
        epoch.colony.life -= epoch.evaluations
        clear = 0.5 if self.is_exact() else 3 + 0.005 * len(self.rows.y)
        if self.champion().length < before - clear:
            self.improved_at = self.work

    def _take_news(self, source: Front, front: Front) -> None:
        for size, candidate in enumerate(source.by_size):
            if candidate.news and candidate.length < front.by_size[size].length:
                candidate.news = False
                front.by_size[size] = candidate
        self._front = front
        self.entries: list[Candidate] = entries(front)

    def _adapt_noise(self) -> None:
        """Weigh the rows by the likeliest account of the champion's residuals."""
        champion, rows = self.champion(), self.rows
        if self._is_misweighted():
            self._weigh_by_target()
            return
        formula = self.formula(champion)
        predicted = rows.predict(formula)
        if champion.loss < LOSS_FLOOR or not np.isfinite(predicted).all():
            return
        if champion.loss < _ROUNDED_LOSS and rows.windows is None:
            errors = rounding_errors(formula, rows.X, rows.y)
            if rms((rows.y - predicted) / errors) < ROUNDING_TOLERANCE:
                if self.noise != ROUNDING:
                    self._reweigh(ROUNDING, rows.prior / errors)
                return
        if champion.loss < _CLEAN_LOSS:
            return
        noise = likeliest(self.problem.noise_models, rows, predicted)
        weights = noise.weights(rows, predicted)
        if noise != self.noise or np.log(weights / self._weights).std() > 0.03:
            self._reweigh(noise, weights)

    def _weigh_by_target(self) -> None:
        noise = self.problem.noise_models[0]
        self._reweigh(noise, self.rows.prior * noise.inverse_scales(self.rows.y))

    def _reweigh(self, noise: NoiseModel, weights: Floats) -> None:
        """Have the referee score the front again, under new weights."""
        self.noise: NoiseModel = noise
        self._weights = weights
        self._whole = new_sample(self.rows, weights)
        for candidate in entries(self._front):
            candidate.news = True
        rescored = self._run(Island(front=self._front), self._whole, new_front(), 0)
        self._take_news(rescored, new_front())
        for colony in self._colonies.values():
            colony.known.clear()

    def _adapt_rows(self) -> None:
        """Screen on more rows as the contenders get closer, and on fewer if they draw apart."""
        if self.is_exact():
            return
        third = max(self.grammar.max_size // 3, self.entries[0].size)
        short = min(entry.loss for entry in self.entries if entry.size <= third)
        ratio = max(short, LOSS_FLOOR) / max(self.entries[-1].loss, LOSS_FLOOR)
        gap = math.log(ratio) * self.screening_rows
        if gap < _CLEAR_GAP and self.screening_rows < min(len(self.rows.y), MOST_ROWS):
            self.screening_rows *= 2
        elif gap > 4 * _CLEAR_GAP and self.screening_rows > FEWEST_ROWS:
            self.screening_rows //= 2
        else:
            return
        self._colonies.clear()
