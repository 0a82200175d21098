"""One search: the front that its islands share, and how it adapts to what they find.

Each epoch sees the front as it stood when the epoch was planned, and results are merged in the
order of the plan. Planning changes nothing, so the whole state is a function of the seed and the
count of epochs merged, on any number of workers.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from balmer.formula.tree import Formula
from balmer.problem.noise import ROUNDING, NoiseModel
from balmer.problem.rows import Rows
from balmer.problem.statement import Problem
from balmer.search.candidates.archive import Candidate, Front, entries, new_front, starting_front
from balmer.search.candidates.prices import LOSS_FLOOR, PURE_LOSS
from balmer.search.candidates.spelling import spell
from balmer.search.islands.colonies import FEWEST_ROWS, MOST_ROWS, Epoch, found_colony, plan_epoch
from balmer.search.islands.packing import pack, unpack
from balmer.search.islands.referee import Outcome, Referee
from balmer.search.islands.schedule import Schedule
from balmer.search.islands.workers import Task, Workers
from balmer.search.rational import rational_law
from balmer.search.relevance import Relevance
from balmer.search.survey import hard_rows, missing_rows
from balmer.search.weighing import CLEAN_LOSS, Weighing, by_residuals, by_target

# The front is refitted on this many random rows while the search runs, or fewer if they are wide.
REFEREE_ROWS, _FEWEST_REFEREE_ROWS, _REFEREE_CELLS = 16_384, 1024, 2_000_000
_MOST_ADDED_ROWS = 1024
# Screening tells contenders apart while their gap in log loss, times its rows, exceeds this.
_CLEAR_GAP = 64
# In rows. The second keeps the surveys of a big table under a tenth of the time.
_SURVEY, _SURVEYED_PER_WORK = 1 << 19, 50

_COUNTERS = ("evaluations", "work", "improved_at", "screening_rows", "_surveyed", "_unsurveyed")


def clear_gain(rows: Rows) -> float:
    """The nats that count as progress."""
    return 3 + 0.005 * len(rows.y)


class Search:
    def __init__(self, problem: Problem, seed: int, starts: Sequence[Formula] = ()) -> None:
        self.problem = problem
        self.seed = seed
        self.evaluations = 0
        self.work = 0.0  # evaluations, counted by their cost
        self.improved_at = 0.0  # the work at which the champion last got clearly better
        self.screening_rows = FEWEST_ROWS
        self.spare_seconds = math.inf  # for finishing, once the search has ended
        self.is_cut_short = False  # whether the last epoch was shorter than planned
        self._schedule = Schedule()
        self._surveyed = 0  # rows in all
        self._unsurveyed = 0  # rows that the champion has yet to be tried on

        table = problem.rows
        most = min(REFEREE_ROWS, max(_REFEREE_CELLS // table.X.shape[1], _FEWEST_REFEREE_ROWS))
        most = most * len(table.y) // max(len(table.X), len(table.y))
        self._use_rows(table.draw(np.random.default_rng(seed), most))
        self._drawn = len(self.places)
        self._relevance = Relevance(self.rows)
        self._front = starting_front(starts, problem.operators)
        self._reweigh(by_target(self._searched))
        self._restart_survey()
        self._hard = np.zeros(0, dtype=int)
        self._scores = self._relevance.scores(self.formula(self._champion))

    @property
    def noise(self) -> NoiseModel:
        return self._weighing.noise

    def champion(self) -> Candidate:
        return self._champion

    def is_exact(self) -> bool:
        """Whether the shortest description leaves nothing but rounding."""
        floored = self._champion.loss < LOSS_FLOOR and not self._is_misweighted()
        return floored or self.noise == ROUNDING

    def is_surveyed(self) -> bool:
        """Whether the champion has been tried on every row of the table."""
        return self._unsurveyed <= 0

    def _is_misweighted(self) -> bool:
        """Whether the data have turned out clean, while the weights are still those for noise."""
        suited = ROUNDING, self.problem.noise_models[0]
        return self._champion.loss < CLEAN_LOSS and self.noise not in suited

    def formula(self, entry: Candidate, decimals: bool = False) -> Formula:
        return spell(entry.tree, self.problem.operators, decimals)

    def steps(self, workers: Workers | None, most: float) -> Iterator[None]:
        """Run until `most` evaluations. It yields after each epoch, and often while it waits."""
        workers, schedule = workers or Workers(), self._schedule
        tasks: dict[int, Task] = {}
        try:
            while self.evaluations < most:
                self._hand_out(workers, tasks, most - self.evaluations)
                while not tasks[schedule.turns[0]].wait():
                    yield
                task = tasks.pop(schedule.turns[0])
                self._merge(task.epoch, task.outcome())
                for index in tasks.keys() - schedule.epochs.keys():
                    tasks.pop(index).cancel()
                yield
        finally:
            for task in tasks.values():
                task.cancel()

    def _hand_out(self, workers: Workers, tasks: dict[int, Task], left: float) -> None:
        """Plan every island's epoch, and start those that the evaluations left will reach."""
        turns, epochs = self._schedule.turns, self._schedule.epochs
        size, bundle = workers.bundle_size(len(turns)), dict[int, Epoch]()
        for index in turns:
            if index not in epochs:
                epochs[index] = self._plan(index)
            if left > 0 and index not in tasks:
                count = int(min(epochs[index].evaluations, left))
                bundle[index] = replace(epochs[index], evaluations=count)
            left -= epochs[index].evaluations
            if len(bundle) == size or (bundle and left <= 0):
                tasks |= workers.start(self._referee, bundle)
                bundle = {}

    def _plan(self, index: int) -> Epoch:
        schedule, seed = self._schedule, (self.seed, self._schedule.merged, index)
        colony = schedule.colonies.get(index) or found_colony(
            index,
            seed,
            self._referee.grammar,
            self.rows,
            self._weighing.weights,
            self.screening_rows,
            self._hard,
        )
        # Once the law is in hand, every island helps to shorten it.
        listens = not colony.isolated or self._champion.loss < PURE_LOSS
        columns = self._relevance.choose(self._scores, index, seed)
        return plan_epoch(colony, self._front, listens, columns, schedule.epoch_work(self.work))

    def _merge(self, epoch: Epoch, outcome: Outcome) -> None:
        schedule = self._schedule
        self.is_cut_short = epoch.evaluations < schedule.epochs[schedule.turns[0]].evaluations
        schedule.complete(outcome[0])
        self.evaluations += epoch.evaluations
        self.work += epoch.evaluations * epoch.colony.cost
        self._admit(unpack(outcome[1], Front()))
        self._survey()
        if schedule.left <= 0 or self._is_misweighted():
            self._solve_outright()
            self._adapt_weights()
            self._adapt_screens()
            schedule.next_stage(self.work)

    def _admit(self, source: Front) -> None:
        before, was_exact = self._champion.length, self.is_exact()
        self._take_news(source, self._front)
        if self._champion.length < before - (0.5 if self.is_exact() else clear_gain(self.rows)):
            self.improved_at = self.work
            self._restart_survey()
        if self.is_exact() and not was_exact:
            self._schedule.epochs.clear()  # They were planned without the law.

    def _take_news(self, source: Front, front: Front) -> None:
        for size, candidate in enumerate(source.by_size):
            if candidate.news and candidate.length < front.by_size[size].length:
                candidate.news = False
                front.by_size[size] = candidate
        self._use_front(front)

    def _use_front(self, front: Front) -> None:
        self._front = front
        self.entries: list[Candidate] = entries(front)
        self._champion = min(self.entries, key=lambda candidate: candidate.length)

    def _use_rows(self, places: Any) -> None:
        self.places, self.rows = places, self.problem.rows.take(places)
        self._searched = replace(self.problem, rows=self.rows)

    def _use_weights(self, weighing: Weighing) -> None:
        self._weighing, self._referee = weighing, Referee(self._searched, weighing.weights)

    def _reweigh(self, weighing: Weighing) -> None:
        self._use_weights(weighing)
        self._take_news(self._referee.rescore(self._front), new_front())
        self._schedule.forget_lengths()

    def _solve_outright(self) -> None:
        """At stages 1, 2, 4, 8, …, as the champion comes closer."""
        if (
            self._schedule.stage.bit_count() != 1
            or self.is_exact()
            or self.rows.windows is not None
        ):
            return
        if law := rational_law(self.rows, self.formula(self._champion)):
            self._admit(self._referee.rescore(starting_front([law], self.problem.operators)))

    def _adapt_weights(self) -> None:
        if self._is_misweighted():
            self._reweigh(by_target(self._searched))
            return
        weighing = by_residuals(self._searched, self.formula(self._champion), self._champion.loss)
        if weighing and not weighing.resembles(self._weighing):
            self._reweigh(weighing)

    def _adapt_screens(self) -> None:
        """Screen on more rows as the contenders get closer, and on fewer if they draw apart."""
        formula = self.formula(self._champion)
        self._scores = self._relevance.scores(formula)
        if self.is_exact():
            self._hard = self._hard[:0]
            return
        if self.rows.windows is None and len(self.rows.y) > FEWEST_ROWS:
            self._hard = hard_rows(formula, self.rows, self.noise)
        third = max(self.problem.max_size // 3, self.entries[0].size)
        short = min(entry.loss for entry in self.entries if entry.size <= third)
        ratio = max(short, LOSS_FLOOR) / max(self.entries[-1].loss, LOSS_FLOOR)
        gap = math.log(ratio) * self.screening_rows
        if gap < _CLEAR_GAP and self.screening_rows < min(self._drawn, MOST_ROWS):
            self.screening_rows *= 2
        elif gap > 4 * _CLEAR_GAP and self.screening_rows > FEWEST_ROWS:
            self.screening_rows //= 2
        else:
            return
        self._schedule.colonies.clear()
        self._schedule.epochs.clear()

    def _restart_survey(self) -> None:
        table = self.problem.rows
        room = self._drawn <= len(self.places) < min(len(table.y), self._drawn + _MOST_ADDED_ROWS)
        self._unsurveyed = len(table.y) if room and table.windows is None else 0

    def _survey(self) -> None:
        """Try the champion on the next part of a big table, and give the referee its worst rows."""
        due = self._schedule.stage > 1 and self._surveyed < _SURVEYED_PER_WORK * self.work
        if self.is_surveyed() or not (due or self.is_exact()):
            return
        table, formula = self.problem.rows, self.formula(self._champion)
        start = self._surveyed % len(table.y)
        part = table.take(slice(start, start + _SURVEY))
        self._surveyed += len(part.y)
        self._unsurveyed -= len(part.y)
        added = np.setdiff1d(
            start + missing_rows(formula, part, self.rows, self.noise), self.places
        )
        if not any(model.heavy for model in self.problem.noise_models):
            # Nothing would weigh an outlier down, so it must not count for more than its share.
            added = added[~np.isfinite(table.take(added).predict(formula))]
        if len(added) and len(self.places) < self._drawn + _MOST_ADDED_ROWS:
            self._use_rows(np.append(self.places, added))
            weighing = by_residuals(self._searched, formula, max(self._champion.loss, CLEAN_LOSS))
            self._reweigh(weighing or by_target(self._searched))
            self._hard = hard_rows(formula, self.rows, self.noise)

    def outcome(self) -> dict[str, Any]:
        """What `restore` needs for a search that will not go on."""
        models = *self.problem.noise_models, ROUNDING
        return {name: getattr(self, name) for name in _COUNTERS} | {
            "front": pack(self._front),
            "added": self.places[self._drawn :],
            "noise": models.index(self.noise),
            "weights": self._weighing.weights,
        }

    def state(self) -> dict[str, Any]:
        """What `restore` needs to go on. Later steps do not change it."""
        plan = {"schedule": self._schedule.state(), "hard": self._hard, "scores": self._scores}
        return self.outcome() | plan

    def restore(self, state: dict[str, Any]) -> None:
        for name in _COUNTERS:
            setattr(self, name, state[name])
        self._use_rows(np.append(self.places[: self._drawn], state["added"]))
        noise = (*self.problem.noise_models, ROUNDING)[state["noise"]]
        self._use_weights(Weighing(noise, state["weights"]))
        self._use_front(unpack(state["front"], Front()))
        if "schedule" in state:
            self._schedule = Schedule.restore(state["schedule"])
            self._hard, self._scores = state["hard"], state["scores"]
