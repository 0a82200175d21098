"""Score the front on the target itself, choose from it, and finish the chosen formula."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from balmer.finish.constants import Rounder, extend_fit, refine
from balmer.finish.finalists import Finalist, finalists
from balmer.finish.probes import between_rows, beyond_rows, explodes, runs_wild, telling_input
from balmer.finish.result import Equation, Noise, Result, scores
from balmer.finish.sampling import finishing_rows, sample_size, streaming_seconds
from balmer.finish.verdict import judge
from balmer.formula.arrays import Floats, evaluate
from balmer.formula.text import to_text
from balmer.formula.tree import Formula, columns, free_constants, size
from balmer.search.noise import ROUNDING, NoiseModel, likeliest, rms
from balmer.search.prices import LOSS_FLOOR, pole_price
from balmer.search.problem import Problem
from balmer.search.rounding import rounding_errors
from balmer.search.rows import Rows
from balmer.search.run import Search

# In nats: descriptions this close are as good as each other.
_TIE = 3.0
# Enough to outweigh what a spike gains by passing through an outlier at the edge of the data.
_EXPLOSION = 30.0
CHECKED_ROWS = 4096

SELECTIONS: dict[str, Callable[[tuple[Equation, ...]], int]] = {
    "best": lambda front: int(np.argmin([equation.bits for equation in front])),
    "accuracy": lambda front: int(np.argmin([equation.loss for equation in front])),
    "score": lambda front: int(np.argmax(scores(front))),
}


@dataclass(frozen=True)
class _Scored:
    formula: Formula
    price: float
    loss: float
    length: float

    @cached_property
    def size(self) -> int:
        return size(self.formula)


def finish(search: Search, selection: str, sigma: Floats | None) -> Result:
    problem, contenders = search.problem, finalists(search)
    table, streams = problem.rows, streaming_seconds(search) <= 2 * max(search.spare_seconds, 0)
    places = finishing_rows(search, _shortest(contenders) if streams else None)
    problem = replace(problem, rows=table.take(places))
    sampled = len(problem.rows.y) < len(table.y)
    if len(search.rows.y) < len(table.y):
        contenders = [c for c in contenders if np.isfinite(problem.rows.predict(c.formula)).all()]
    champion = _shortest(contenders)
    order = np.random.default_rng(0).permutation(len(problem.rows.y))[:CHECKED_ROWS]
    rows, noise = _noise_of(champion, search, problem.rows)
    checked, probes = rows.take(order), between_rows(problem.rows.X[order])

    def score(formula: Formula, price: float) -> _Scored:
        predicted = evaluate(formula, rows.X)
        if not np.isfinite(predicted).all():
            return _Scored(formula, price, math.inf, math.inf)
        error = rms(problem.rows.prior * (rows.y - predicted)) / rms(problem.rows.prior)
        return _Scored(formula, price, error * error, noise.misfit(rows, predicted) + price)

    weights = noise.weights(checked, evaluate(champion, checked.X))
    rounder = Rounder(checked, weights, len(table.y))
    scored, outskirts = [], beyond_rows(checked.X)
    for formula, _, price in contenders:
        if noise.heavy:
            # The search's weights came from its champion's residuals, and so favour it.
            formula = refine(formula, search.rows, noise)[0]
        formula = rounder.evenly(formula)
        price += pole_price(len(rows.y)) * runs_wild(formula, probes, rows.y)
        price += _EXPLOSION * explodes(formula, outskirts, rows.y)
        scored.append(score(formula, price + _TIE * bool(columns(formula))))
    front = _pareto(scored, min(scored, key=lambda entry: entry.length))
    rough = front[SELECTIONS[selection](_equations(front))]

    formula, covariance = refine(rough.formula, rows, noise)
    if sampled and streams and free_constants(formula) and not search.is_exact():
        formula, covariance = extend_fit(formula, rows, table, noise)
    final = score(rounder.to_errors(formula, covariance), rough.price)
    final = replace(final, length=min(final.length, rough.length))
    final = final if final.loss < math.inf else rough
    front = _pareto([final if entry is rough else entry for entry in front], final)
    chosen, formula = front.index(final), final.formula

    errors = _describe_noise(noise, checked.y, evaluate(formula, checked.X), len(covariance))
    sigma = None if sigma is None else sigma[places]
    verdict, explanation = judge(formula, problem.rows, order, weights, sigma)
    if verdict == "within noise":
        explanation += _name_rival(problem, front, chosen, probes, errors)
    if not streams:
        explanation += f" There was time to check only {len(rows.y):,} of {len(table.y):,} rows."
    return Result(
        problem.names,
        problem.target,
        _equations(front),
        chosen,
        covariance,
        errors,
        verdict,
        explanation,
        search.evaluations,
        search.seed,
    )


def finishing_seconds(search: Search) -> float:
    """A generous estimate."""
    rows, searched = sample_size(search), len(search.rows.y)
    per_formula = 0.001 + 3e-7 * min(rows, CHECKED_ROWS) + 7e-8 * rows
    if search.noise.heavy:
        per_formula += 0.002 + 8e-7 * searched
    once = 0.005 + 7e-7 * rows + 2e-8 * (rows + CHECKED_ROWS) * len(search.problem.names)
    return once + len(search.entries) * per_formula + streaming_seconds(search)


def _shortest(contenders: list[Finalist]) -> Formula:
    return min(contenders, key=lambda finalist: finalist.length).formula


def _noise_of(champion: Formula, search: Search, rows: Rows) -> tuple[Rows, NoiseModel]:
    """The likeliest noise model, and the rows with the prior that goes with it."""
    if search.noise == ROUNDING:
        return rows._replace(prior=rows.prior / rounding_errors(champion, rows.X, rows.y)), ROUNDING
    if search.champion().loss < LOSS_FLOOR:
        return rows, search.problem.noise_models[0]
    return rows, likeliest(search.problem.noise_models, rows, rows.predict(champion))


def _pareto(scored: list[_Scored], kept: _Scored) -> list[_Scored]:
    """The formulas that fit better than all simpler ones, with room made for the one to be kept."""
    front: list[_Scored] = []
    for entry in sorted(scored, key=lambda entry: (entry.size, entry.length)):
        in_order = entry.size > kept.size or (entry.size < kept.size and entry.loss > kept.loss)
        better = not front or (entry.size > front[-1].size and entry.loss < front[-1].loss)
        if entry is kept or (in_order and better and entry.loss < math.inf):
            front.append(entry)
    return front


def _equations(front: list[_Scored]) -> tuple[Equation, ...]:
    shortest = min(entry.length for entry in front)
    return tuple(
        Equation(entry.formula, entry.loss, (entry.length - shortest) / math.log(2))
        for entry in front
    )


def _describe_noise(model: NoiseModel, y: Floats, predicted: Floats, constants: int) -> Noise:
    absolute, relative = model.scale_terms(predicted)
    spread = rms((y - predicted) / (absolute + relative * np.abs(predicted)))
    spread *= math.sqrt(len(y) / max(len(y) - constants, 1))
    return Noise(str(model), spread * absolute, spread * relative)


def _name_rival(
    problem: Problem, front: list[_Scored], chosen: int, probes: Floats, noise: Noise
) -> str:
    best = front[chosen]
    others = [entry for entry in front if entry is not best and columns(entry.formula)]
    rival = min(others, key=lambda entry: entry.length, default=None)
    if rival is None or rival.length > best.length + _TIE:
        return ""
    X = problem.rows.X[:CHECKED_ROWS]
    points = np.where((X % 1 == 0).all(axis=0), probes.round(), probes)
    point, gap = telling_input(best.formula, rival.formula, points, noise)
    used = sorted({*columns(best.formula), *columns(rival.formula)})
    place = ", ".join(f"{problem.names[column]} = {point[column]:.3g}" for column in used)
    sentence = f" {to_text(rival.formula, problem.names)} describes the data about as well. "
    if gap < 1:
        return sentence + (
            f"They differ most at {place}, but by less than one typical error, so telling them "
            "apart takes many measurements there, or some outside the range of the data."
        )
    return sentence + (
        f"A new measurement at {place} would best tell them apart: they differ there by "
        f"{gap:.2g} typical errors."
    )
