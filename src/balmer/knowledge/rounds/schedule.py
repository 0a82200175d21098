"""How much work each target's rounds get, and when they end. The rules count work, not time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from balmer.budget.spending import Budget
from balmer.finish.finalists import Shortlist
from balmer.finish.sampling import sample_size
from balmer.formula.tree import size
from balmer.knowledge.known import Knowledge
from balmer.knowledge.rounds.backfitting import Backfitting
from balmer.problem.statement import Problem
from balmer.search.run import clear_gain
from balmer.search.stopping import has_stalled

_FIRST_WORK = 1000


@dataclass
class _Course:
    backfitting: Backfitting
    next_work: float
    improved_at: float = 0.0

    def advance(self) -> None:
        """Rounds grow slowly while the formula that holes are posed around still moves."""
        backfitting, standings = self.backfitting, self.backfitting.standings
        before = standings.champion
        backfitting.advance(int(self.next_work))
        gain = standings.objective.refit(before, steps=0).length - standings.champion.length
        if improved := gain > clear_gain(standings.objective.rows):
            self.improved_at = backfitting.work
        self.next_work *= 1.5 if improved and not backfitting.known.is_plain else 3

    @property
    def is_done(self) -> bool:
        backfitting = self.backfitting
        if backfitting.known.is_curve:
            return True
        longest = max(map(size, backfitting.standings.champion.bodies.values()))
        if backfitting.work - self.improved_at >= 500 + longest**3 and backfitting.is_exact:
            return True
        return backfitting.budget.open_ended and has_stalled(backfitting.work, self.improved_at)

    @property
    def seconds_needed(self) -> float:
        """A generous estimate, for finishing."""
        backfitting = self.backfitting
        per_formula = 0.0008 + 4e-7 * sample_size(backfitting.problem.rows)
        widening = 1.5e-4 * backfitting.sample.groups * backfitting.sample.is_large
        return widening + per_formula * (len(backfitting.standings.ranked) + 8)


@np.errstate(all="ignore")
def pursue(tasks: Sequence[tuple[Problem, Knowledge]], budget: Budget) -> list[Shortlist]:
    """Take the targets in turns, so that a limit leaves none of them out."""
    first = max(_FIRST_WORK // len(tasks), 100)
    courses = [
        _Course(Backfitting(*task, budget, place), first) for place, task in enumerate(tasks)
    ]
    while (waiting := [each for each in courses if not each.is_done]) and not budget.is_spent():
        for course in waiting:
            budget.reserve = 1.5 * course.backfitting.slowest + sum(
                c.seconds_needed for c in courses
            )
            if not budget.is_spent():
                course.advance()
    return [course.backfitting.shortlist() for course in courses]
