"""From a table to results: the plain function that the estimators and the commands both call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from balmer.budget.spending import spend
from balmer.checks import check_table, check_weights
from balmer.finish.choice import finish
from balmer.finish.finalists import shortlist
from balmer.finish.result import Equation, Groups, Noise, Result
from balmer.finish.sampling import finishing_seconds
from balmer.formula.arrays import Floats
from balmer.formula.tree import Constant
from balmer.knowledge.brief import Brief
from balmer.knowledge.known import Knowledge
from balmer.knowledge.rounds.schedule import pursue
from balmer.knowledge.units import read_units
from balmer.labels import read_groups
from balmer.problem.noise import MODELS
from balmer.problem.rows import Rows
from balmer.problem.statement import Problem
from balmer.search.run import Search
from balmer.settings import Settings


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
    brief, problems, sigma = _pose(table, settings)
    checked()
    tasks = dict(enumerate(zip(problems, brief.known, strict=True)))
    results = {k: _constant(*tasks.pop(k)) for k in list(tasks) if _is_constant(*tasks[k])}
    if not tasks:
        return brief.present(results, None)
    brief.prepare()
    with spend(settings, brief.seed, progress) as budget:
        if len(tasks) > 1 or any(map(brief.needs_rounds, tasks)):
            shortlists = pursue(list(tasks.values()), budget)
        else:
            search = budget.search(problems[min(tasks)], finishing=finishing_seconds)
            shortlists = [shortlist(search)]
        for k, each in zip(tasks, shortlists, strict=True):
            results[k] = finish(each, settings.model_selection, sigma)
    return brief.present(results, budget)


def _pose(table: Table, settings: Settings) -> tuple[Brief, list[Problem], Floats | None]:
    """Check all input, and state each target's problem on the rows that have a weight."""
    X, names, targets = table.X, table.names, list(table.targets)
    for target, y in table.targets.items():
        check_table(X, y, names, target)
    prior, sigma = check_weights(len(X), table.sample_weight, table.sigma)
    used = slice(None) if prior.all() else prior > 0
    X, prior, sigma = X[used], prior[used], None if sigma is None else sigma[used]
    units = read_units(table.X_units, names, table.y_units, targets)
    if table.groups is None:
        brief = Brief(settings, names, targets, units)
    else:
        labels, places = read_groups(table.groups, len(table.X), used)
        brief = Brief(settings, names, targets, units, _group_name(table), labels)
        X = np.column_stack([X, places])
    # Given error bars already say how the errors vary between rows.
    models = tuple(model for model in MODELS if sigma is None or model.kind == "additive")
    problems = []
    for k, (target, y) in enumerate(table.targets.items()):
        if loss := brief.known[k].loss:
            loss.check(y, target, used)
        if brief.constraints.positive and np.median(y[used]) < 0:
            raise ValueError(f"The formula is to be positive, but {target!r} is mostly negative.")
        problems.append(brief.problem(k, Rows(X, y[used], prior), models))
    return brief, problems, sigma


def _group_name(table: Table) -> str:
    given = getattr(table.groups, "name", None)
    name = given if isinstance(given, str) and given else "group"
    while name in (*table.names, *table.targets):
        name += "_"
    return name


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
