"""All that a worker needs to run epochs: the searched rows, their weights and the grammar."""

import threading
from typing import Any

from balmer.formula.arrays import Floats
from balmer.numeric.structs import view
from balmer.problem.statement import Problem
from balmer.search.candidates.archive import Front, entries, new_front
from balmer.search.candidates.grammar import new_grammar
from balmer.search.candidates.sample import new_sample
from balmer.search.candidates.workspace import own_workspace
from balmer.search.islands.colonies import Epoch
from balmer.search.islands.epoch import Island, run_epoch
from balmer.search.islands.packing import pack, unpack

Outcome = tuple[bytes, bytes]  # the island, and the front with the island's news marked


class _Scratch(threading.local):
    """Fresh pages for each epoch's island would take milliseconds."""

    def __init__(self) -> None:
        self.island, self.front = Island(), Front()


_scratch = _Scratch()


class Referee:
    def __init__(self, problem: Problem, weights: Floats) -> None:
        self.problem, self.weights = problem, weights
        self.grammar = new_grammar(problem)
        self._whole = new_sample(problem.rows, weights)

    def __reduce__(self) -> tuple[Any, ...]:
        """The grammar and the sample hold addresses, so each process builds its own."""
        return Referee, (self.problem, self.weights)

    def run(self, epoch: Epoch) -> Outcome:
        colony = epoch.colony
        island, front = unpack(colony.island, _scratch.island), unpack(epoch.front, _scratch.front)
        screen = new_sample(self.problem.rows.take(colony.places), colony.weights)
        work = own_workspace(max(self._whole.data.length, screen.data.length))
        work.columns = view(epoch.columns.copy())
        run_epoch(work, island, self.grammar, screen, self._whole, front, epoch.evaluations)
        return pack(island), pack(front)

    def rescore(self, front: Front) -> Front:
        """The same formulas refitted under these weights, and marked as news."""
        island, rescored = Island(front=front), new_front()
        for candidate in entries(island.front):
            candidate.news = True
        work = own_workspace(self._whole.data.length)
        run_epoch(work, island, self.grammar, self._whole, self._whole, rescored, 0)
        return rescored
