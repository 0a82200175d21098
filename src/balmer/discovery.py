"""From a table to results: the plain function that the estimators and the commands both call."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from balmer.checks import check_table, check_weights
from balmer.finish.choice import finish, finishing_seconds
from balmer.finish.finalists import shortlist
from balmer.finish.front import SELECTIONS
from balmer.finish.losses import read_loss
from balmer.finish.result import Equation, Groups, Noise, Result
from balmer.formula.arrays import Floats
from balmer.formula.custom import read_operators
from balmer.formula.tree import Constant
from balmer.knowledge.inquiry import pursue
from balmer.knowledge.known import Knowledge, by_target, read_constraints, read_structure, spellings
from balmer.knowledge.naming import with_names, with_units
from balmer.knowledge.template import Vocabulary
from balmer.knowledge.units import column_units, new_units
from balmer.labels import read_groups
from balmer.numeric.curves import fit_batch
from balmer.numeric.routines import new_routines
from balmer.search.budget import Resources, spend
from balmer.search.form import MAX_SIZE
from balmer.search.noise import MODELS, NoiseModel
from balmer.search.problem import DEFAULT_MAX_SIZE, DEFAULT_OPERATORS, Problem
from balmer.search.rows import Rows
from balmer.search.run import Search


@dataclass(frozen=True)
class Settings(Resources):
    """The options of `SymbolicRegressor`, under the same names."""

    random_state: int | None = None
    operators: Sequence[Any] | None = None
    max_size: int = DEFAULT_MAX_SIZE
    loss: Any = None
    model_selection: str = "best"
    template: Any = None
    guesses: Any = None
    constraints: Mapping[str, Any] | None = None
    earlier: tuple[Result, ...] = ()  # what a warm start goes on from

    def __post_init__(self) -> None:
        _check_option("time_limit", self.time_limit, numbers.Real, "a positive number of seconds")
        _check_option("max_evals", self.max_evals, numbers.Integral, "a positive whole number")
        if not isinstance(self.max_size, numbers.Integral) or not 1 <= self.max_size <= MAX_SIZE:
            raise ValueError(f"max_size must be from 1 to {MAX_SIZE}, not {self.max_size!r}.")
        if self.random_state is not None and self.random_state < 0:
            raise ValueError(f"The seed must not be negative, as {self.random_state} is.")
        if not isinstance(self.n_jobs, numbers.Integral | None) or self.n_jobs == 0:
            raise ValueError(
                f"n_jobs must be a count of cores, or -1 for all, not {self.n_jobs!r}."
            )
        if self.model_selection not in SELECTIONS:
            choices = ", ".join(map(repr, SELECTIONS))
            raise ValueError(f"model_selection must be {choices}, not {self.model_selection!r}.")


def _check_option(name: str, value: Any, kind: type, meaning: str) -> None:
    if value is not None and not (isinstance(value, kind) and value > 0):  # type: ignore[operator]
        raise ValueError(f"{name} must be {meaning}, not {value!r}.")


@dataclass(frozen=True)
class Table:
    """The arguments of `SymbolicRegressor.fit`, with the numbers as arrays."""

    X: Floats
    targets: dict[str, Floats]
    names: tuple[str, ...]
    sample_weight: Any = None
    sigma: Any = None
    groups: Any = None
    X_units: Any = None
    y_units: Any = None


def discover(
    table: Table,
    settings: Settings,
    progress: Callable[[Search], None] | None = None,
    checked: Callable[[], None] = lambda: None,
) -> tuple[Result, ...]:
    """Search for each target as a formula in X. Ctrl-C ends the search but keeps its results.

    `checked` is called once the input is accepted.
    """
    tasks, sigma = _pose(table, settings)
    checked()
    results = {index: _constant(*task) for index, task in enumerate(tasks) if _is_constant(*task)}
    left = {index: task for index, task in enumerate(tasks) if index not in results}
    if not left:
        return tuple(replace(each, seed=settings.random_state or 0) for each in results.values())
    plain = len(left) == 1 and all(
        known == Knowledge() and not problem.constraints.required
        for problem, known in left.values()
    )
    new_routines(tasks[0][0].operators)
    if any(known.needs_curves or problem.constraints.required for problem, known in left.values()):
        fit_batch.prepare()
    # A warm start must not repeat the draws that led to it.
    seed, before = settings.random_state, settings.earlier[0].evaluations if settings.earlier else 0
    with spend(settings, None if seed is None else int(seed) + before, progress) as budget:
        if plain:
            [(problem, _)] = left.values()
            shortlists = [shortlist(budget.search(problem, finishing=finishing_seconds))]
        else:
            shortlists = pursue(list(left.values()), budget)
        for (index, (_, known)), each in zip(left.items(), shortlists, strict=True):
            result = finish(each, settings.model_selection, sigma)
            results[index] = with_names(with_units(result, known.units) if known.units else result)
    spent, seed = before + budget.evaluations, budget.seed if seed is None else seed
    return tuple(replace(results[k], evaluations=spent, seed=seed) for k in range(len(tasks)))


def _pose(
    table: Table, settings: Settings
) -> tuple[list[tuple[Problem, Knowledge]], Floats | None]:
    """Check all input, and state each target's problem on the rows that have a weight."""
    X, names, targets = table.X, table.names, list(table.targets)
    for target, y in table.targets.items():
        check_table(X, y, names, target)
    prior, sigma = check_weights(len(X), table.sample_weight, table.sigma)
    used = slice(None) if prior.all() else prior > 0
    X, prior, sigma = X[used], prior[used], None if sigma is None else sigma[used]
    labels: tuple[str, ...] = ()
    group = ""
    if table.groups is not None:
        labels, places = read_groups(table.groups, len(table.X), used)
        given = getattr(table.groups, "name", None)
        group = given if isinstance(given, str) and given else "group"
        while group in (*names, *targets):
            group += "_"
        X = np.column_stack([X, places])
    operators = read_operators(
        DEFAULT_OPERATORS if settings.operators is None else settings.operators
    )
    constraints = read_constraints(settings.constraints, names, operators, settings.max_size)
    vocabulary = Vocabulary(spellings(names), operators, group, len(names), len(labels))
    loss = None if settings.loss is None else read_loss(settings.loss)
    inputs = column_units(table.X_units, names, "X_units")
    outputs = column_units(table.y_units, targets, "y_units")
    templates = by_target(settings.template, targets, "template")
    guesses = by_target(settings.guesses, targets, "guesses", depth=1)
    symbols = (*names, group) if labels else names
    _check_earlier(settings.earlier, symbols, targets, labels)

    tasks = []
    for index, (target, y) in enumerate(table.targets.items()):
        rows = Rows(X, y[used], prior)
        known = Knowledge(
            *read_structure(templates[index], guesses[index], vocabulary, constraints),
            labels=labels,
        )
        if settings.earlier:
            known = replace(
                known, earlier=tuple(e.formula for e in settings.earlier[index].equations)
            )
        if inputs or outputs:
            pure = column_units([""] * len(names), names, "X_units")
            known = replace(
                known, units=new_units(inputs or pure or [], outputs and outputs[index])
            )
        # Given error bars already say how the errors vary between rows.
        models = tuple(model for model in MODELS if sigma is None or model.kind == "additive")
        if known.is_curve or (loss and loss.kind == "squared" and not loss.function):
            models = (NoiseModel("additive"),)
        if loss and (loss.kind != "squared" or loss.function) and np.ptp(rows.y):
            loss.check(y, target)
            models, known = (loss,), replace(known, loss=loss)
        if constraints.positive and np.median(rows.y) < 0:
            raise ValueError(f"The formula is to be positive, but {target!r} is mostly negative.")
        tasks.append(
            (
                Problem(symbols, target, rows, models, operators, settings.max_size, constraints),
                known,
            )
        )
    return tasks, sigma


def _check_earlier(
    earlier: Sequence[Result], names: Sequence[str], targets: Sequence[str], labels: Sequence[str]
) -> None:
    for result in earlier[:1]:
        same = result.names == names and len(earlier) == len(targets)
        if not same or (result.groups.labels if result.groups else ()) != labels:
            raise ValueError("A warm start needs the inputs, targets and groups of the last fit.")


def _is_constant(problem: Problem, known: Knowledge) -> bool:
    y = problem.rows.y
    return bool((y == y[0]).all()) and not (known.template or problem.constraints.required)


def _constant(problem: Problem, known: Knowledge) -> Result:
    y, labels = problem.rows.y, known.labels
    several = len(y) > 1
    return Result(
        problem.names,
        problem.target,
        (Equation(Constant(float(y[0])), loss=0.0, bits=0.0),),
        chosen=0,
        covariance=np.zeros((1, 1)),
        noise=Noise("additive", 0.0, 0.0),
        verdict="exact" if several else "nothing found",
        explanation="The target is the same in every row." if several else "One row shows no law.",
        groups=Groups(labels, np.zeros((len(labels), 1, 1))) if labels else None,
    )
