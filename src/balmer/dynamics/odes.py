"""From time series to differential equations: rounds of searching, each judged by simulation."""

import itertools
import time
from collections.abc import Callable, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from balmer.dynamics.course import trace
from balmer.dynamics.landmarks import blurred, condense, tabulate
from balmer.dynamics.outcome import conclude
from balmer.dynamics.records import usable
from balmer.dynamics.series import Series
from balmer.dynamics.standings import Form, Standings, charged, shape
from balmer.dynamics.starts import borrowed, polynomials
from balmer.dynamics.system import System
from balmer.dynamics.view import PRECISE
from balmer.finish.finalists import Finalist, finalists
from balmer.formula.operators import operators_named
from balmer.formula.tree import Formula, columns, size
from balmer.search.budget import Budget, spend
from balmer.search.noise import NoiseModel
from balmer.search.problem import DEFAULT_OPERATORS, Problem
from balmer.search.rows import Rows
from balmer.search.run import Search
from balmer.settings import Settings

# Evaluations for one search. They double from round to round.
_FIRST_WORK, _MOST_WORK = 1500, 48_000
_LONGEST_PATIENCE = 250_000
_MOST_ROUNDS = 30  # with no limit given
_FIRST_TIMED_ROUND = 2
_TIME_PRICE = 10.0


def discover_ode(
    series: Series,
    order: int,
    settings: Settings,
    progress: Callable[[Search], None] | None = None,
) -> System:
    """Search for each state's derivative of this order. Ctrl-C keeps the result so far."""
    with (
        spend(settings, settings.random_state, progress) as budget,
        # The matrices are small, and their last digits must not depend on the number of cores.
        threadpool_limits(1),
        np.errstate(all="ignore"),
    ):
        standings = Standings(trace(usable(series, order), order))
        rounds = _Rounds(series, standings, settings, budget)
        rounds.run()
        results = (
            conclude(series, standings, state, settings.model_selection, budget)
            for state in rounds.states
        )
        return System("ode", order, tuple(results))


class _Rounds:
    def __init__(
        self, series: Series, standings: Standings, settings: Settings, budget: Budget
    ) -> None:
        self.series, self.standings = series, standings
        self.settings, self.budget = settings, budget
        self.order = standings.course.order
        self.names = series.ode_names(self.order)
        self.time_column = len(self.names) - 1
        self.states = range(len(series.states))
        self.operators = operators_named(
            DEFAULT_OPERATORS if settings.operators is None else settings.operators
        )
        self.waited = [0 for _ in self.states]  # evaluations since the equation last changed
        self.searching = 0.0  # seconds

    def search(
        self, state: int, rows: Rows, starts: Sequence[Formula], evaluations: int
    ) -> list[Finalist]:
        """Every search for a right-hand side. The rows hold the first so many of the names."""
        width, began = rows.X.shape[1], time.perf_counter()
        target = self.series.derivative(self.series.states[state], self.order)
        noise, most = (NoiseModel("additive"),), self.settings.max_size
        problem = Problem(self.names[:width], target, rows, noise, self.operators, most)
        starts = [formula for formula in starts if max(columns(formula), default=0) < width]
        search = self.budget.search(problem, evaluations, starts)
        self.waited[state] += search.evaluations
        self.searching += (time.perf_counter() - began) * (search.evaluations > 0)
        return [
            charged(each, _TIME_PRICE * (self.time_column in columns(each.formula)))
            for each in finalists(search)
        ]

    def run(self) -> None:
        for count in itertools.count():
            for state in self.states:
                if count and self.budget.is_spent:
                    return self.tidy()
                self.take_turn(state, count)
            self.standings.reconsider()
            tired = self.budget.open_ended and count >= _MOST_ROUNDS
            if tired or all(map(self.is_settled, self.states)):
                return self.tidy()

    def is_settled(self, state: int) -> bool:
        """The longer a formula that fits, the likelier a shorter one exists."""
        verdict, waited = self.standings.verdict(state), self.waited[state]
        if verdict == "approximate":
            return self.budget.open_ended and waited >= _LONGEST_PATIENCE
        patience = 2000 + 30 * size(self.standings.chosen[state].formula) ** 3
        return waited >= min(patience / (10 if verdict == "exact" else 1), _LONGEST_PATIENCE)

    def take_turn(self, state: int, count: int) -> None:
        standings, began = self.standings, time.perf_counter() - self.searching
        before, fits = standings.chosen[state].formula, standings.verdict(state) != "approximate"
        work = min(_FIRST_WORK << count, _MOST_WORK) * (count == 0 or not self.is_settled(state))
        lost = not fits and count >= _FIRST_TIMED_ROUND and standings.error(state) > PRECISE
        timed = (lost or self.time_column in columns(before)) and count % 3 != 1
        width = self.time_column + timed
        if not (standings.orbit and fits):
            for form in standings.forms[state]:
                self.search_course(state, form, width, work)
        if standings.orbit:
            self.search_simulation(state, width, work)
        if shape(standings.chosen[state].formula) != shape(before):
            self.waited[state] = 0
        # What is left of this turn, then a turn without searching and a conclusion for each state.
        overhead = time.perf_counter() - self.searching - began
        self.budget.reserve = max(0.8 * self.budget.reserve, overhead * (1 + len(self.states)))

    def starts(self, state: int) -> list[Formula]:
        chosen = [each.formula for each in self.standings.chosen]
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
        standings = self.standings
        view = standings.view(state)
        rows = condense(view, standings.chosen[state].formula, width)
        starts = self.starts(state) + (polynomials(view, width) if work else [])
        standings.enter(state, self.search(state, rows, starts, work))
        if standings.error(state) < PRECISE:
            formula = standings.chosen[state].formula
            standings.challenge(state, self.search(state, blurred(rows, formula), [formula], 0))

    def tidy(self) -> None:
        """Drop what an equation took on only to make up for the faults of another."""
        if self.standings.orbit:
            for state in self.states:
                timed = self.time_column in columns(self.standings.chosen[state].formula)
                self.search_simulation(state, self.time_column + timed, 0)
