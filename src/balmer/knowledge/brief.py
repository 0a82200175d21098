"""A fit's options read against its columns: each target's problem, and what is known of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from balmer.budget.spending import Budget
from balmer.finish.losses import read_loss
from balmer.finish.result import Result
from balmer.formula.custom import read_operators
from balmer.knowledge.balance import Balance
from balmer.knowledge.known import Knowledge
from balmer.knowledge.naming import with_units, without_hidden_names
from balmer.knowledge.options import read_constraints, read_structure
from balmer.knowledge.reading import Vocabulary
from balmer.knowledge.sides import by_target
from balmer.knowledge.template import Template, with_shared_values
from balmer.knowledge.units import Units, spellings
from balmer.numeric.curves import fit_batch
from balmer.numeric.routines import new_routines
from balmer.problem.noise import NoiseModel
from balmer.problem.rows import Rows
from balmer.problem.statement import DEFAULT_OPERATORS, Problem
from balmer.settings import Settings


class Brief:
    """With groups, `group` is the name of one more column, of places among the `labels`.

    If it `is_timed`, the last name is time, which also answers to `t`.
    """

    def __init__(
        self,
        settings: Settings,
        names: tuple[str, ...],
        targets: Sequence[str],
        units: Sequence[Units | None],
        group: str = "",
        labels: tuple[str, ...] = (),
        is_timed: bool = False,
    ) -> None:
        self.settings, self.targets = settings, targets
        self.names = (*names, group) if labels else names
        given: Any = DEFAULT_OPERATORS if settings.operators is None else settings.operators
        self.operators = read_operators(given)
        self.constraints = read_constraints(
            settings.constraints, names, self.operators, settings.max_size
        )
        loss = None if settings.loss is None else read_loss(settings.loss)
        self.is_least_squares = bool(loss and loss.kind == "squared")
        words = Vocabulary(
            ({"t": len(names) - 1} if is_timed else {}) | spellings(names),
            self.operators,
            group,
            len(names),
            len(labels),
            {*spellings(targets)}.difference(names),
            is_timed,
        )
        templates = by_target(settings.template, targets, "template", several=False)
        guesses = by_target(settings.guesses, targets, "guesses", several=True)
        earlier = self._earlier(labels)
        structures = [
            read_structure((*own, None)[0], starts, words, self.constraints)
            for own, starts in zip(templates, guesses, strict=True)
        ]
        forms = [form for form, _ in structures]
        forms = with_shared_values(forms) if is_timed else forms
        self.known = [
            Knowledge(
                _converted(forms[k], units[k]),
                structures[k][1],
                earlier=tuple(each.formula for each in earlier[k].equations) if earlier else (),
                loss=None if self.is_least_squares else loss,
                units=units[k],
                labels=labels,
            )
            for k in range(len(targets))
        ]

    def _earlier(self, labels: tuple[str, ...]) -> tuple[Result, ...]:
        earlier = self.settings.earlier
        for result in earlier[:1]:
            same = result.names == self.names and len(earlier) == len(self.targets)
            if not same or (result.groups.labels if result.groups else ()) != labels:
                raise ValueError(
                    "A warm start needs the inputs, targets and groups of the last fit."
                )
        return earlier

    @property
    def seed(self) -> int | None:
        """A warm start must not repeat the draws that led to it."""
        seed = self.settings.random_state
        return None if seed is None else int(seed) + self._earlier_evaluations

    @property
    def _earlier_evaluations(self) -> int:
        return self.settings.earlier[0].evaluations if self.settings.earlier else 0

    def needs_rounds(self, place: int) -> bool:
        return self.known[place] != Knowledge() or bool(self.constraints.required)

    def prepare(self) -> None:
        """Compile what only some fits need, before the clock starts."""
        new_routines(self.operators)
        if self.constraints.required or any(
            k.template or k.guesses or k.labels for k in self.known
        ):
            fit_batch.prepare()

    def problem(self, place: int, rows: Rows, models: tuple[NoiseModel, ...]) -> Problem:
        """The user's loss overrules the noise models, and a curve is fitted by least squares."""
        known, names = self.known[place], self.names[: rows.X.shape[1]]
        if known.loss or known.is_curve or self.is_least_squares:
            models = (known.loss or NoiseModel("additive"),)
        most = self.settings.max_size
        return Problem(
            names, self.targets[place], rows, models, self.operators, most, self.constraints
        )

    def present(self, results: Mapping[int, Result], budget: Budget | None) -> tuple[Result, ...]:
        """With their constants' units, and with what repeats the run."""
        spent = self._earlier_evaluations + (budget.evaluations if budget else 0)
        seed = self.settings.random_state
        seed = budget.seed if seed is None and budget else seed or 0
        shown = (
            with_units(results[k], known.units) if known.units else results[k]
            for k, known in enumerate(self.known)
        )
        return tuple(
            replace(without_hidden_names(each), evaluations=spent, seed=seed) for each in shown
        )


def _converted(template: Template | None, units: Units | None) -> Template | None:
    """An unknown function can hold any factor that the units need."""
    if not (template and units) or template.holes:
        return template
    return template._replace(skeleton=Balance(template.skeleton, units).converted())
