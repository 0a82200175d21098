"""The search for one target under what is known of it.

Each round poses every hole as an ordinary problem, around the best formula so far. What the search
finds is put back in the template, where all constants are refitted together under the true loss.
"""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from balmer.budget.spending import Budget
from balmer.finish.finalists import Finalist, Shortlist, finalists, obeys, shortest
from balmer.finish.losses import Loss
from balmer.finish.verdict import is_exact
from balmer.formula.operators import Operator, operators_named
from balmer.formula.polynomials import polynomial
from balmer.formula.tree import Constant, Formula, call, fitted, shape, size
from balmer.knowledge.balance import Balance
from balmer.knowledge.curves.restarts import pooled
from balmer.knowledge.known import Knowledge
from balmer.knowledge.naming import lettered
from balmer.knowledge.rounds.dimensionless import draw_reduction
from balmer.knowledge.rounds.fits import Fit, rough_price
from balmer.knowledge.rounds.groups import FEW_ROWS, GroupSample
from balmer.knowledge.rounds.holes import hole_rows
from balmer.knowledge.rounds.loosening import loosened
from balmer.knowledge.rounds.openings import (
    WIDEST_PLANE,
    from_scratch,
    place_guess,
    simple_fillings,
)
from balmer.knowledge.rounds.sharing import Sharing
from balmer.knowledge.rounds.standings import Standings
from balmer.knowledge.rounds.views import Subproblem, dimensionless
from balmer.knowledge.template import as_log_odds, open_template, unfill
from balmer.problem.noise import MIXED, NoiseModel
from balmer.problem.rows import Rows
from balmer.problem.statement import Problem

_WEIGHTED = (NoiseModel("additive"), NoiseModel("additive", heavy=True))
_SUMS = operators_named(["+", "-"])
_SHORT = 50  # nodes; longer bodies are imitations, whose spelling is not worth work
_SIDELINED = 4  # the leading view gets this many times the work of another
_SETTLING = 4  # steps for a loss's own scale


class Backfitting:
    def __init__(self, problem: Problem, known: Knowledge, budget: Budget, place: int) -> None:
        self.problem, self.known, self.budget = problem, known, budget
        self.rng = np.random.default_rng([budget.seed, place])
        self.inputs = problem.names[: -1 if known.labels else None]
        template = known.template or open_template(len(self.inputs))
        self.sample = GroupSample(problem.rows, len(known.labels), self.rng)
        template = template._replace(skeleton=self.sample.narrowed(template.skeleton))
        self.template = as_log_odds(template) if known.is_logistic else template
        self.standings = Standings(problem, self.sample.rows, known.units)
        self.starts: dict[Operator, list[Formula]] = {hole: [] for hole in template.holes}
        self.guessed: list[Fit] = []
        self.earlier: list[Formula] = []
        self.shared: set[Formula] = set()  # forms that have been tried on all groups
        self.leader = 0  # the view that last improved the champion
        self.work = 0.0  # evaluations, counted by their cost
        self.slowest = 0.0  # seconds to take in a search's front
        self.spare_seconds = math.inf
        self._open()

    def _open(self) -> None:
        standings, known = self.standings, self.known
        for fit in simple_fillings(self.template):
            if known.is_curve:
                standings.enter(from_scratch(fit, standings.objective, self.rng, 1.0, self._spend))
                self._spend(1)  # A linear fit counts too.
            elif known.template:
                standings.enter(from_scratch(fit, standings.objective, self.rng))
            else:
                standings.enter(standings.objective.refit(fit, steps=20))
                break
        if standings.champion.length == math.inf:
            raise ValueError("No values of its constants make the template defined on every row.")
        for _ in range(_SETTLING if known.loss else 1):
            standings.adapt(standings.objective.rows)
        required = () if known.template else self.problem.constraints.required
        for guess in [*known.guesses, *[polynomial(required, 1)] * bool(required)]:
            self._take_guess(*place_guess(self.sample.narrowed(guess), self.template))
        for formula in known.earlier:
            self._take_earlier(formula)

    def _take_earlier(self, formula: Formula) -> None:
        """A formula of the last fit stays only if it keeps to what is known now."""
        parts = unfill(self.template.skeleton, formula)
        if parts is None or not all(obeys(part, self.problem) for part in parts):
            return
        self.earlier.append(formula)
        for part in parts:
            with suppress(ValueError):
                hole, body = place_guess(pooled(part), self.template)
                self.starts[hole].append(body)

    def _spend(self, fits: int) -> bool:
        if allowed := not self.budget.is_spent():
            self.budget.evaluations += fits
        return allowed

    def _take_guess(self, hole: Operator, body: Formula) -> None:
        objective, fit = (
            self.standings.objective,
            self.standings.champion.with_body(hole, body, rough_price(body)),
        )
        fit = min(
            objective.refit(fit, 30), from_scratch(fit, objective, self.rng), key=lambda f: f.length
        )
        if fit.length == math.inf:
            raise ValueError("No values of its constants make a guess defined on every row.")
        self.standings.enter(fit)
        self.guessed.append(fit)
        # Beside a plane, the guess's own constants need not bend to make up for what it lacks.
        plane = polynomial(range(hole.arity * (hole.arity <= WIDEST_PLANE)), 1)
        self.starts[hole] += [pooled(body), call("add", pooled(body), plane)]

    def advance(self, work: int, starts: Sequence[Formula] = ()) -> None:
        """One round, with that many evaluations for each hole. `starts` are whole formulas."""
        standings, budget = self.standings, self.budget
        for hole in self.template.holes:
            self.starts[hole] += () if self.known.template else starts
            for turn, view in enumerate(self._views(hole)):
                share = work if turn == self.leader else work // _SIDELINED
                search = budget.search(view.problem, share, view.starts)
                self.work, self.spare_seconds = self.work + search.work, search.spare_seconds
                leading, started = standings.champion.length, time.perf_counter()
                self._adopt(hole, view.restore(finalists(search)))
                self.slowest = max(0.8 * self.slowest, time.perf_counter() - started)
                self.leader = turn if standings.champion.length < leading - 1 else self.leader
                if budget.is_spent():
                    break
            if budget.is_spent():
                break
        if self.known.units and Balance(standings.champion.formula, self.known.units).dimensional:
            # A formula that nearly balances has a twin that does.
            for view in self._dimensionless_view():
                found = finalists(budget.search(view.problem, 0, view.starts))
                self._adopt(self.template.holes[0], view.restore(found))
        if self.known.template and self.template.holes:
            self._regauge()
        standings.adapt(standings.objective.rows)

    def retarget(self, rows: Rows) -> None:
        """Go on with other observations of the same law."""
        self.problem = replace(self.problem, rows=rows)
        self.standings.adapt(rows)

    def _dimensionless_view(self) -> Iterator[Subproblem]:
        """None, or one."""
        known = self.known
        units = None if known.template or known.is_logistic else known.units
        if units and (
            reduction := draw_reduction(units, self.standings.objective.rows.X, self.rng)
        ):
            yield dimensionless(self._view(self.template.holes[0]), reduction, units)

    def _views(self, hole: Operator) -> Iterator[Subproblem]:
        known, rows = self.known, self.standings.objective.rows
        yield from self._dimensionless_view()
        view = self._view(hole)
        yield view._replace(problem=self.problem) if known.is_plain else view
        if known.loss and not known.is_logistic:
            # Far from a good fit, working residuals say little about the law.
            yield self._view(hole, noise=MIXED)
        if known.labels and not known.template:
            view = self._view(hole, group=int(self.rng.choice(rows.X[:, -1])))
            if len(view.problem.rows.y) >= FEW_ROWS:
                yield view

    def _view(
        self, hole: Operator, group: int | None = None, noise: NoiseModel | None = None
    ) -> Subproblem:
        names, limits, standings = self.inputs, self.problem.constraints, self.standings
        if self.known.template:
            names = tuple(f"{hole.name}.{k + 1}" for k in range(hole.arity))
            limits = replace(limits, required=(), positive=False, monotonic=())
        elif self.known.is_logistic:
            limits = replace(limits, positive=False)
        rows = hole_rows(
            standings.champion,
            hole,
            replace(standings.objective, noise=noise or standings.objective.noise),
            group,
        )
        problem = replace(
            self.problem, names=names, rows=rows, noise_models=_WEIGHTED, constraints=limits
        )
        starts = [pooled(fit.bodies[hole], group) for fit in standings.ranked]
        return Subproblem(problem, list(dict.fromkeys([*starts, *self.starts[hole]])))

    def _adopt(self, hole: Operator, found: list[Finalist]) -> None:
        known, objective, base = self.known, self.standings.objective, self.standings.champion
        if not found:
            return
        self.starts[hole] = [each.formula for each in found]
        grouped = known.labels and not known.template
        chosen = found if known.is_plain else _promising(found, 3 if grouped else 8)
        fits = [base.with_body(hole, each.formula, each.price) for each in chosen]
        if grouped:
            self._share(hole, fits)
            return
        fits = [objective.refit(fit, steps=0 if known.is_plain else 8) for fit in fits]
        for rank, fit in enumerate(sorted(fits, key=lambda fit: fit.length)):
            self.standings.enter(objective.prune(fit) if rank < 3 and known.template else fit)

    def _share(self, hole: Operator, fits: list[Fit]) -> None:
        """Try each form with all its constants, and a sum with one scale for all its terms."""
        sharing = Sharing(self.standings.objective, hole, len(self.sample.searched), self.rng)
        for fit in fits:
            body = fit.bodies[hole]
            forms = [loosened(body, self.problem.operators, self.rng)]
            forms += [call("mul", Constant(1.0), body)] * (getattr(body, "operator", None) in _SUMS)
            for form in forms:
                if shape(form) not in self.shared:
                    self.shared.add(shape(form))
                    self.standings.enter(sharing.differing(fit.reworded(hole, form)))
        self.standings.enter(sharing.improved(self.standings.champion))

    def _regauge(self) -> None:
        """A scale or an offset may fit in several holes. Free them all, and keep one of each."""
        objective, fit = self.standings.objective, self.standings.champion
        if sum(map(size, fit.bodies.values())) > _SHORT:
            return
        # A better body may also show better values for the constants in its operands.
        if any(map(fitted, self.template.calls)):
            self.standings.enter(objective.prune(from_scratch(fit, objective, self.rng)))
        for hole, body in fit.bodies.items():
            fit = fit.reworded(hole, loosened(body, self.problem.operators, self.rng))
        self.standings.enter(objective.prune(objective.refit(fit)))

    @property
    def is_exact(self) -> bool:
        formula, rows = self.standings.champion.formula, self.standings.objective.rows
        return is_exact(formula, rows, rows.predict(formula))

    def finalists(self) -> list[Finalist]:
        fits = [fit for fit in self.standings.ranked if fit.length < math.inf]
        if self.sample.is_large:
            simpler = [fit for fit in fits if size(fit.formula) <= size(fits[0].formula)]
            fits = [self.sample.widened(fit, self.standings.objective) for fit in simpler[:2]]
        return [Finalist(fit.formula, fit.length, fit.price) for fit in fits]

    def shortlist(self) -> Shortlist:
        objective, problem = self.standings.objective, self.problem
        if isinstance(problem.noise_models[0], Loss) and isinstance(objective.noise, Loss):
            problem = replace(problem, noise_models=(objective.noise,))
        pinned = [Finalist(each, math.inf, rough_price(each)) for each in self.earlier]
        for fit in self.guessed:
            fit = self.sample.widened(objective.refit(fit, steps=30), objective)
            pinned.append(Finalist(fit.formula, fit.length, fit.price))
        taken = (*problem.names, problem.target)
        found, pinned = (
            [each._replace(formula=lettered(each.formula, taken)) for each in listed]
            for listed in (self.finalists(), pinned)
        )
        return Shortlist(
            problem,
            found,
            self.sample.places,
            objective.noise,
            self.is_exact,
            self.spare_seconds,
            pinned,
            self.known.labels,
            self.known.is_curve,
            bool(self.known.template or self.known.is_logistic),
        )


def _promising(found: list[Finalist], most: int) -> list[Finalist]:
    """The shortest descriptions, and those that would be if the misfit counted for less."""
    ranked = sorted(found, key=lambda each: each.length)
    simpler = [shortest(found, weight) for weight in (0.3, 0.1, 0.03, 0.01)]
    return list(dict.fromkeys([ranked[0], *simpler, *ranked]))[:most]
