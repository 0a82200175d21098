"""The search for one target under what is known of it.

Each round poses every hole as an ordinary problem, around the best formula so far. What the search
finds is put back in the template, where all constants are refitted together under the true loss.
"""

import math
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from balmer.finish.finalists import Finalist, Shortlist, finalists
from balmer.finish.losses import Loss
from balmer.finish.refinement import misfit_of, refine
from balmer.finish.sampling import sample_size
from balmer.finish.verdict import is_exact
from balmer.formula.operators import Operator, operators_named
from balmer.formula.tree import (
    Call,
    Constant,
    Formula,
    Variable,
    call,
    columns,
    fitted,
    integer,
    per_group,
    size,
    substitute,
    walk,
    with_constants,
    with_group_values,
)
from balmer.knowledge.dimensionless import draw_reduction
from balmer.knowledge.fits import Bench, Fit, rough_price
from balmer.knowledge.holes import hole_rows
from balmer.knowledge.known import Knowledge
from balmer.knowledge.loosening import loosened
from balmer.knowledge.restarts import fit_each_group, fit_globally, pooled
from balmer.knowledge.sharing import Sharing
from balmer.knowledge.template import open_template
from balmer.knowledge.views import View, dimensionless
from balmer.search.budget import Budget
from balmer.search.noise import MIXED, NoiseModel, likeliest, rms
from balmer.search.problem import Problem
from balmer.search.rows import BLOCK, Rows

_FIRST_WORK, _MOST_WORK = 1000, 2_000_000
_LEAST_PATIENCE = 250_000
_WEIGHTED = (NoiseModel("additive"), NoiseModel("additive", heavy=True))
# Under this relative error all losses agree, and least squares is the quickest to finish.
_PRECISE = 1e-6
_FORBIDDEN = 1e9  # nats, so that a formula against the constraints leads only while no other does
_SHORT = 50  # nodes; longer bodies are imitations, whose spelling is not worth work
_SUMS = operators_named(["+", "-"])
_SIDELINED = 4  # the leading view gets this many times the work of another


class Inquiry:
    def __init__(
        self, problem: Problem, knowledge: Knowledge, budget: Budget, place: int = 0
    ) -> None:
        self.problem, self.knowledge, self.budget = problem, knowledge, budget
        self.rng = np.random.default_rng([budget.seed, place])
        self.inputs = len(problem.names) - bool(knowledge.labels)
        self.template = knowledge.template or open_template(self.inputs)
        if knowledge.loss and knowledge.loss.kind == "logistic":
            self.template = self.template._replace(skeleton=_logistic(self.template.skeleton))
        self.places = problem.rows.draw(self.rng, BLOCK)
        self.bench = Bench(problem.rows.take(self.places), problem.noise_models[0], knowledge.units)
        if knowledge.loss:
            self.bench = replace(self.bench, noise=NoiseModel("additive"))
        self.allows = problem.constraints.on_range(problem.rows.X)
        self.front: dict[int, Fit] = {}
        self.starts: dict[Operator, list[Formula]] = {hole: [] for hole in self.template.holes}
        self.pinned = [Finalist(each, math.inf, rough_price(each)) for each in knowledge.earlier]
        self.tried: set[Formula] = set()
        self.work, self.spent, self.improved_at, self.leader = _FIRST_WORK, 0, 0, 0
        self.slowest = 0.0
        self._begin()

    @property
    def champion(self) -> Fit:
        return min(self.front.values(), key=lambda fit: fit.length)

    @property
    def is_open(self) -> bool:
        """Whether the one hole is the whole formula, or its log odds."""
        return self.knowledge.template is None

    @property
    def is_plain(self) -> bool:
        """Whether the search's own fit is the whole fit."""
        return self.is_open and not (self.knowledge.labels or self.knowledge.loss)

    def _begin(self) -> None:
        """Fit the template with a constant, a plane and a cubic in its holes, then the guesses."""
        template, rows = self.template, self.bench.rows
        blank = Fit(template.skeleton, {}, {})
        narrow = max((hole.arity for hole in template.holes), default=9)
        for degree in (0,) if self.is_open or narrow > 8 else (0, 1, 3) if narrow < 3 else (0, 1):
            fit = blank
            for hole in template.holes:
                body = _polynomial(range(hole.arity), degree)
                fit = fit.with_body(hole, body, rough_price(body))
            self._enter(self._from_scratch(fit, 1.0 if self.knowledge.is_curve else 0.15))
        if self.champion.length == math.inf:
            raise ValueError("No values of its constants make the template defined on every row.")
        self._adapt()
        if self.knowledge.is_curve:
            self._enter(self.bench.refit(self.champion, steps=100))
        required = self.problem.constraints.required
        extra = [_polynomial(required, 1)] if required and self.is_open else []
        for guess in [*self.knowledge.guesses, *extra]:
            self._take_guess(guess, rows)
        if self.is_plain:
            self.starts[template.holes[0]] += self.knowledge.earlier

    def _from_scratch(self, fit: Fit, effort: float) -> Fit:
        """Fit all groups as one or, where they differ too much for that, the largest first."""
        formula, rows, found = fit.formula, self.bench.rows, []
        tables = [rows]
        if per_group(formula):
            tables.append(
                rows.take(rows.X[:, -1] == np.bincount(rows.X[:, -1].astype(int)).argmax())
            )
        for table in tables:
            if self.is_plain and not columns(formula):
                start = with_constants(formula, [0.0])
            else:
                start = fit_globally(
                    pooled(formula), table, self.rng, effort / len(tables), self._spend
                )
            trial = fit.bound_to(_spread(start, formula))
            if per_group(formula):
                trial = trial.bound_to(fit_each_group(trial.formula, rows, self.rng))
            found.append(self.bench.refit(trial, steps=20))
        return min(found, key=lambda fit: fit.length)

    def _spend(self, fits: int) -> bool:
        self.budget.evaluations += fits
        return not self.budget.is_spent

    def _take_guess(self, guess: Formula, rows: Rows) -> None:
        """A guess fills the first hole that is given all its variables."""
        for node in walk(self.template.skeleton):
            if isinstance(node, Call) and node.operator in self.starts:
                places = {each: k for k, each in enumerate(node.operands)}
                inputs = {leaf.column for leaf in walk(guess) if type(leaf) is Variable}
                if all(Variable(column) in places for column in inputs):
                    break
        else:
            raise ValueError("With a template, a guess must be for one of its unknown functions.")
        body = substitute(guess, [Variable(places.get(Variable(c), 0)) for c in range(self.inputs)])
        fit = self.champion.with_body(node.operator, body, rough_price(body))
        fit = min(self.bench.refit(fit, 30), self._from_scratch(fit, 0.15), key=lambda f: f.length)
        if fit.length == math.inf:
            raise ValueError("No values of its constants make a guess defined on every row.")
        self._enter(fit)
        # Beside a plane, the guess's own constants need not bend to make up for what it lacks.
        plane = _polynomial(range(node.operator.arity * (node.operator.arity <= 8)), 1)
        self.starts[node.operator] += [pooled(body), call("add", pooled(body), plane)]
        self.pinned.append(Finalist(fit.formula, math.inf, fit.price))

    def _enter(self, fit: Fit) -> None:
        if not self.allows(fit.formula):
            fit = replace(fit, length=fit.length + _FORBIDDEN)
        place = size(fit.formula)
        if place not in self.front or fit.length < self.front[place].length:
            self.front[place] = fit

    def _adapt(self, rows: Rows | None = None) -> None:
        """Judge by the likeliest noise model, or by the user's loss, and score the front again."""
        rows, loss = rows or self.bench.rows, self.knowledge.loss
        predicted = rows.predict(self.champion.formula)
        noise = self.bench.noise
        if np.isfinite(predicted).all():
            weights = MIXED.inverse_scales(rows.y)
            if rms(weights * (rows.y - predicted)) < _PRECISE * rms(weights * rows.y):
                noise = MIXED if loss else self.problem.noise_models[0]
            elif loss:
                noise = loss.adapted(rows, predicted)
                if misfit_of(self.champion.formula, rows, noise)[0] == math.inf:
                    noise = NoiseModel("additive")
            else:
                noise = likeliest(self.problem.noise_models, rows, predicted)
        if noise != self.bench.noise or rows is not self.bench.rows:
            fits, self.front = sorted(self.front.values(), key=lambda fit: fit.length), {}
            self.bench = replace(self.bench, rows=rows, noise=noise)
            for rank, fit in enumerate(fits):
                self._enter(self.bench.refit(fit, steps=6 if rank < 4 else 0))

    def advance(self) -> None:
        """One round. They grow slowly while the point that holes are posed around still moves."""
        before, spent = self.champion, self.budget.evaluations
        for hole in self.template.holes:
            for turn, view in enumerate(self._views(hole)):
                if self.spent and self.budget.is_spent:
                    break
                work = self.work if turn == self.leader else self.work // _SIDELINED
                leading = self.champion.length
                search = self.budget.search(view.problem, work, view.starts)
                started = time.perf_counter()
                self._adopt(hole, [view.restore(each) for each in finalists(search)])
                self.slowest = max(0.8 * self.slowest, time.perf_counter() - started)
                self.leader = turn if self.champion.length < leading - 1 else self.leader
                self.spent += 1
        if not self.is_open:
            self._regauge()
        improved = self.champion.length < before.length - 3 - 0.005 * len(self.bench.rows.y)
        self.spent += self.budget.evaluations - spent
        self.improved_at = self.spent if improved else self.improved_at
        self.work = int(self.work * (1.5 if improved and not self.is_plain else 3))
        self._adapt()

    def _views(self, hole: Operator) -> Iterator[View]:
        knowledge, problem = self.knowledge, self.problem
        units = knowledge.units if self.is_open and not self._has_link else None
        if units and (reduction := draw_reduction(units, self.bench.rows.X, self.rng)):
            yield dimensionless(self._view(hole), reduction, units)
        view = self._view(hole)
        if self.is_plain and self.bench.rows.windows is None:
            view = view._replace(problem=replace(problem, rows=self.bench.rows))
        yield view
        if self.is_open and knowledge.labels:
            group = int(self.rng.choice(self.bench.rows.X[:, -1]))
            if (view := self._view(hole, group)).problem.rows.y.size > 5:
                yield view

    @property
    def _has_link(self) -> bool:
        return getattr(self.template.skeleton, "operator", None) not in self.starts

    def _view(self, hole: Operator, group: int | None = None) -> View:
        problem, constraints = self.problem, self.problem.constraints
        names = problem.names[: self.inputs]
        if not self.is_open:
            names = tuple(f"{hole.name}.{k + 1}" for k in range(hole.arity))
            constraints = replace(constraints, required=(), positive=False, monotonic=())
        elif self._has_link:
            constraints = replace(constraints, positive=False)
        rows = hole_rows(self.champion, hole, self.bench, group)
        own = replace(
            problem, names=names, rows=rows, noise_models=_WEIGHTED, constraints=constraints
        )
        ranked = sorted(self.front.values(), key=lambda fit: fit.length)
        starts = [pooled(fit.bodies[hole], group) for fit in ranked]
        return View(own, list(dict.fromkeys([*starts, *self.starts[hole]])))

    def _adopt(self, hole: Operator, found: list[Finalist]) -> None:
        base = self.champion
        self.starts[hole] = [each.formula for each in found]
        if self.is_open and self.knowledge.labels:
            self._share(hole, base, _promising(found, 3))
            return
        chosen = found if self.is_plain else _promising(found, 8)
        fits = [base.with_body(hole, each.formula, each.price) for each in chosen]
        fits = [self.bench.refit(fit, steps=0 if self.is_plain else 8) for fit in fits]
        for rank, fit in enumerate(sorted(fits, key=lambda fit: fit.length)):
            self._enter(self.bench.prune(fit) if rank < 3 and not self.is_open else fit)

    def _loosened(self, body: Formula) -> Formula:
        return loosened(body, self.problem.operators, self.rng)

    def _regauge(self) -> None:
        """A scale or an offset may fit in several holes. Free them all, and keep one of each."""
        fit = self.champion
        for hole, body in fit.bodies.items():
            fit = fit.reworded(hole, self._loosened(body))
        if _has_inner_constants(fit.skeleton, fit.bodies):
            self._enter(self.bench.prune(self._from_scratch(self.champion, 0.1)))
        if sum(map(size, fit.bodies.values())) < _SHORT:
            self._enter(self.bench.prune(self.bench.refit(fit)))

    def _share(self, hole: Operator, base: Fit, found: Sequence[Finalist]) -> None:
        sharing = Sharing(self.bench, hole, len(self.knowledge.labels))
        for each in found:
            fit, forms = (
                base.with_body(hole, each.formula, each.price),
                [self._loosened(each.formula)],
            )
            if getattr(each.formula, "operator", None) in _SUMS:
                forms.append(call("mul", Constant(1.0), each.formula))
            for form in forms:
                shape = with_constants(form, [1.0] * size(form))
                if shape not in self.tried:
                    self.tried.add(shape)
                    self._enter(sharing.differing(fit.reworded(hole, form), self.rng))
        self._enter(sharing.improved(self.champion, self.rng))

    @property
    def is_exact(self) -> bool:
        formula, rows = self.champion.formula, self.bench.rows
        return rows.windows is None and is_exact(formula, rows, rows.predict(formula))

    @property
    def is_done(self) -> bool:
        """By the rules that end a plain search."""
        if self.knowledge.is_curve:
            return True
        waited, bodies = self.spent - self.improved_at, self.champion.bodies.values()
        if waited >= 500 + max(map(size, bodies)) ** 3 and self.is_exact:
            return True
        stalled = waited > max(_LEAST_PATIENCE, self.improved_at) or self.spent > _MOST_WORK
        return self.budget.open_ended and stalled

    @property
    def seconds_needed(self) -> float:
        """To take in one more search, and then to finish."""
        rows = sample_size(self.problem.rows)
        return 1.5 * self.slowest + 0.01 + (0.002 + 8e-7 * rows) * (len(self.front) + 10)

    def finalists(self) -> list[Finalist]:
        fits = [fit for _, fit in sorted(self.front.items()) if fit.length < math.inf]
        return [Finalist(fit.formula, fit.length, fit.price) for fit in fits]

    def shortlist(self) -> Shortlist:
        bench, problem, earlier = self.bench, self.problem, len(self.knowledge.earlier)
        if isinstance(loss := problem.noise_models[0], Loss) and loss.adaptive:
            predicted = bench.rows.predict(self.champion.formula)
            problem = replace(problem, noise_models=(loss.adapted(bench.rows, predicted),))
        guesses = [
            each._replace(formula=refine(each.formula, bench.rows, bench.noise, steps=30)[0])
            for each in self.pinned[earlier:]
        ]
        return Shortlist(
            problem,
            self.finalists(),
            self.places,
            bench.noise,
            self.is_exact,
            math.inf,
            pinned=self.pinned[:earlier] + guesses,
            labels=self.knowledge.labels,
            is_curve=self.knowledge.is_curve,
        )


def pursue(tasks: Sequence[tuple[Problem, Knowledge]], budget: Budget) -> list[Shortlist]:
    """Take the targets in turns, so that a limit leaves none of them out."""
    inquiries = [Inquiry(*task, budget, place) for place, task in enumerate(tasks)]
    while waiting := [each for each in inquiries if not each.is_done]:
        for each in waiting:
            budget.reserve = sum(other.seconds_needed for other in inquiries)
            each.advance()
        if budget.is_spent:
            break
    return [each.shortlist() for each in inquiries]


def _logistic(odds: Formula) -> Formula:
    return call("div", integer(1), call("add", integer(1), call("exp", call("neg", odds))))


def _polynomial(variables: Sequence[int], degree: int) -> Formula:
    """With no mixed terms."""
    terms: list[Formula] = [
        call(
            "mul",
            Constant(1.0),
            call("pow", Variable(column), integer(power)) if power > 1 else Variable(column),
        )
        for column in variables
        for power in range(degree, 0, -1)
    ]
    return reduce(lambda total, term: call("add", total, term), [*terms, Constant(1.0)])


def _spread(start: Formula, formula: Formula) -> Formula:
    """`formula` with the values of its pooled form `start`, the same in every group."""
    values = {leaf.name: leaf.value for leaf in fitted(start)}
    own = [[values[leaf.name]] * len(leaf.values) for leaf in per_group(formula)]
    return with_group_values(
        with_constants(formula, [values[c.name] for c in fitted(formula)]), own
    )


def _has_inner_constants(skeleton: Formula, holes: Collection[Operator]) -> bool:
    """Whether constants stand in a hole's operands, where a better body may show better values."""
    calls = [node for node in walk(skeleton) if isinstance(node, Call) and node.operator in holes]
    return any(fitted(node) for node in calls)


def _promising(found: list[Finalist], most: int) -> list[Finalist]:
    """The shortest descriptions, and those that would be if the misfit counted for less."""
    ranked = sorted(found, key=lambda each: each.length)
    simpler = [
        min(found, key=lambda each: each.price + weight * (each.length - each.price))
        for weight in (0.3, 0.1, 0.03, 0.01)
    ]
    return list(dict.fromkeys([ranked[0], *simpler, *ranked]))[:most]
