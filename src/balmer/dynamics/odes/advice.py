"""What the user knows, brought to bear on each search for a right-hand side."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from balmer.budget.spending import Budget
from balmer.dynamics.series import Series
from balmer.finish.finalists import Finalist, finalists
from balmer.finish.losses import Loss, read_loss
from balmer.formula.tree import Formula, columns
from balmer.knowledge.brief import Brief
from balmer.knowledge.rounds.backfitting import Backfitting
from balmer.knowledge.units import Units, header_unit, read_units
from balmer.problem.noise import NoiseModel
from balmer.problem.rows import Rows
from balmer.settings import Settings


def read_brief(series: Series, order: int, settings: Settings) -> tuple[Brief, Loss | None]:
    """A loss is kept apart, since it is of the states, which no search for a derivative sees."""
    names = series.ode_names(order)
    targets = [series.derivative(state, order) for state in series.states]
    loss = None if settings.loss is None else read_loss(settings.loss)
    if loss:
        measured = np.concatenate([each.x for each in series.trajectories])
        for state, values in zip(series.states, measured.T, strict=True):
            loss.check(values[~np.isnan(values)], state)
    units = _units(series, order, targets)
    return Brief(replace(settings, loss=None), names, targets, units, is_timed=True), loss


def _units(series: Series, order: int, targets: list[str]) -> list[Units | None]:
    """From the headers, if time has a unit and so has a state."""
    own = list(map(header_unit, series.states))
    if not any(own):
        return [None] * len(targets)
    from balmer.dynamics.clock import unit_of

    if not (time := unit_of(series.time)):
        return [None] * len(targets)
    rates = {
        series.derivative(state, k): f"({unit or 1})/({time})**{k}"
        for state, unit in zip(series.states, own, strict=True)
        for k in range(1, order + 1)
    }
    outputs = [rates.pop(target) for target in targets]
    return read_units(rates | {series.time: time}, series.ode_names(order), outputs, targets)


class Adviser:
    """Each search has other rows, in the first so many of the names. Time is the last of those."""

    def __init__(self, brief: Brief, budget: Budget) -> None:
        self.brief, self.budget = brief, budget
        self._backfittings: dict[tuple[int, int], Backfitting] = {}

    def is_plain(self, state: int) -> bool:
        """Whether an equation may be searched for in another form, such as times a state."""
        brief = self.brief
        divides = any(operator.name == "div" for operator in brief.operators)
        return divides and not (brief.needs_rounds(state) or brief.constraints.has_shape)

    def is_curve(self, state: int) -> bool:
        return self.brief.known[state].is_curve

    def width(self, state: int, wants_time: bool) -> int:
        """A template decides whether time is among the names, and so does any mention of it."""
        known, limits = self.brief.known[state], self.brief.constraints
        time, named = len(self.brief.names) - 1, {*limits.required, *dict(limits.monotonic)}
        if known.template:
            return time + (time in {*named, *columns(known.template.skeleton)})
        named.update(*map(columns, (*known.guesses, *known.earlier)))
        return time + (wants_time or time in named)

    def search(
        self, state: int, rows: Rows, starts: Sequence[Formula], evaluations: int
    ) -> list[Finalist]:
        brief, key = self.brief, (state, rows.X.shape[1])
        problem = brief.problem(state, rows, (NoiseModel("additive"),))
        if not brief.needs_rounds(state):
            found = finalists(self.budget.search(problem, evaluations, starts))
        else:
            if backfitting := self._backfittings.get(key):
                backfitting.retarget(rows)
            else:
                known = brief.known[state].in_columns(key[1])
                backfitting = self._backfittings[key] = Backfitting(
                    problem, known, self.budget, state
                )
            backfitting.advance(evaluations, starts)
            found = backfitting.finalists()
        allows = brief.constraints.on_range(rows.X)
        return [each for each in found if allows(each.formula)] or found
