"""From time series to differential equations: rounds of searching, each judged by simulation."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence

import numpy as np

from balmer.budget.spending import spend
from balmer.dynamics.odes.advice import Adviser, read_brief
from balmer.dynamics.odes.landmarks import blurred, condense, tabulate
from balmer.dynamics.odes.outcome import conclude
from balmer.dynamics.odes.standings import Form, Standings
from balmer.dynamics.odes.starts import borrowed, polynomials
from balmer.dynamics.odes.threads import one_blas_thread
from balmer.dynamics.series import Series
from balmer.dynamics.system import System
from balmer.dynamics.tracing.course import PRECISE, trace
from balmer.dynamics.tracing.records import usable
from balmer.finish.finalists import Finalist
from balmer.formula.tree import Formula, columns, shape, size
from balmer.problem.rows import Rows
from balmer.search.run import Search
from balmer.settings import Settings

# Evaluations for one search. They double from round to round.
_FIRST_WORK, _MOST_WORK = 1500, 48_000
_PATIENCE = {"exact": 3.0, "within noise": 30.0, "approximate": 150.0}  # times the size cubed
_LONGEST_PATIENCE = 250_000
_MOST_ROUNDS = 30  # with no limit given
_FIRST_TIMED_ROUND = 2
_CURVE_ROUNDS = 3  # for a template that leaves only constants to find


def discover_ode(
    series: Series,
    order: int,
    settings: Settings,
    progress: Callable[[Search], None] | None = None,
) -> System:
    """Search for each state's derivative of this order. Ctrl-C keeps the result so far."""
    brief, loss = read_brief(series, order, settings)
    brief.prepare()
    with (
        spend(settings, brief.seed, progress) as budget,
        one_blas_thread(),
        np.errstate(all="ignore"),
    ):
        adviser, course = Adviser(brief, budget), trace(usable(series, order), order)
        plain = [not loss and adviser.is_plain(state) for state in range(len(series.states))]
        standings = Standings(course, brief.constraints, plain)
        _Rounds(standings, adviser).run()
        results = conclude(series, standings, brief, loss)
    return System("ode", order, brief.present(dict(enumerate(results)), budget))


class _Spent(Exception):
    """A search got no evaluations.

    That is the only way in which the clock ends the rounds, so `max_evals` ends them at the same
    place.
    """


class _Rounds:
    def __init__(self, standings: Standings, adviser: Adviser) -> None:
        self.standings, self.adviser, self.budget = standings, adviser, adviser.budget
        self.order = standings.course.order
        self.time_column = len(adviser.brief.names) - 1
        self.states = range(len(standings.chosen))
        self.count = 0  # of the rounds so far
        self.waited = [0 for _ in self.states]  # evaluations since the equation last changed
        # The system's shapes when each equation was last fitted to its simulation.
        self.seen: list[list[Formula]] = [[] for _ in self.states]
        self.overhead_since = time.perf_counter()  # moved on by the time that searches take

    def search(
        self, state: int, rows: Rows, starts: Sequence[Formula], evaluations: int
    ) -> list[Finalist]:
        """Every search for a right-hand side. The rows hold the first so many of the names."""
        width, began, budget = rows.X.shape[1], time.perf_counter(), self.budget
        starts = [formula for formula in starts if max(columns(formula), default=0) < width]
        before = budget.evaluations
        is_cut = evaluations and before and budget.is_spent()
        found = self.adviser.search(state, rows, starts, 0 if is_cut else evaluations)
        if spent := budget.evaluations - before:
            self.waited[state] += spent
            self.overhead_since += time.perf_counter() - began
        elif evaluations and self.count and not self.adviser.is_curve(state):
            raise _Spent
        return found

    def run(self) -> None:
        with contextlib.suppress(_Spent):
            while self.count < 2 or not self.is_done():
                for state in self.states:
                    self.take_turn(state)
                if self.standings.orbit:
                    self.standings.reconsider()
                self.count += 1
        if self.count < 2 and not self.standings.orbit:
            self.standings.reconsider()
        # An equation may have taken on terms only to make up for the faults of another.
        for state in self.states:
            self.search_simulation(state, self.adviser.width(state, self.uses_time(state)), 0)

    def is_done(self) -> bool:
        tired = self.budget.open_ended and self.count >= _MOST_ROUNDS
        return tired or all(map(self.is_settled, self.states))

    def is_settled(self, state: int) -> bool:
        """The longer a formula that fits, the likelier a shorter one exists."""
        if self.adviser.is_curve(state):
            return self.count >= _CURVE_ROUNDS
        verdict, waited = self.standings.verdict(state), self.waited[state]
        patience = _PATIENCE[verdict] * (70 + size(self.formula(state)) ** 3)
        if verdict == "approximate" and self.standings.error(state) > PRECISE:
            patience = math.inf
        if verdict != "approximate" or self.budget.open_ended:
            patience = min(patience, _LONGEST_PATIENCE)
        return waited >= patience

    def formula(self, state: int) -> Formula:
        return self.standings.chosen[state].formula

    def uses_time(self, state: int) -> bool:
        return self.time_column in columns(self.formula(state))

    def take_turn(self, state: int) -> None:
        standings, count, before = self.standings, self.count, shape(self.formula(state))
        fits = standings.verdict(state) != "approximate"
        work = 0 if self.is_settled(state) else min(_FIRST_WORK << count, _MOST_WORK)
        lost = not fits and count >= _FIRST_TIMED_ROUND and standings.error(state) > PRECISE
        # Time can imitate any state of one trajectory, so some rounds go without it.
        width = self.adviser.width(state, (lost or self.uses_time(state)) and count % 3 != 1)
        if work and not (standings.orbit and fits):
            for form in standings.forms[state]:
                self.search_course(state, form, width, work)
        if count and not standings.orbit:
            standings.reconsider()
        self.search_simulation(state, width, work)
        if not standings.orbit:
            self.prune(state, width)
        if shape(self.formula(state)) != before:
            self.waited[state] = 0
        # For what is left of a turn, then a turn without searching for each state.
        now = time.perf_counter()
        needed = (now - self.overhead_since) * (1 + len(self.states))
        self.budget.reserve, self.overhead_since = max(0.7 * self.budget.reserve, needed), now

    def starts(self, state: int) -> list[Formula]:
        chosen = list(map(self.formula, self.states))
        front = [each.formula for each in self.standings.fronts[state]]
        return [chosen[state], *front, *borrowed(chosen, state, self.order)]

    def search_course(self, state: int, form: Form, width: int, work: int) -> None:
        course = self.standings.course
        if course.noisy.any():
            rows = condense(form.view, form.best.formula, width)
        else:
            rows = tabulate(course, state, form.multiplier, width)
        earlier = [each.formula for each in form.front] or polynomials(form.view, width)
        front = self.search(state, rows, self.starts(state) + earlier, work)
        self.standings.enter_weak(state, form, front)

    def search_simulation(self, state: int, width: int, work: int) -> None:
        if self.standings.orbit and (work or self.seen[state] != self.shapes()):
            view = self.standings.view(state)
            rows = condense(view, self.formula(state), width)
            starts = self.starts(state) + (polynomials(view, width) if work else [])
            self.standings.enter(state, self.search(state, rows, starts, work))
            self.prune(state, width)
            self.seen[state] = self.shapes()

    def shapes(self) -> list[Formula]:
        return [shape(self.formula(state)) for state in self.states]

    def prune(self, state: int, width: int) -> None:
        """On precise data a search keeps every term that follows the integrator's errors."""
        if self.standings.error(state) < PRECISE:
            formula = self.formula(state)
            rows = blurred(condense(self.standings.view(state), formula, width), formula)
            self.standings.challenge(state, self.search(state, rows, [formula], 0))
