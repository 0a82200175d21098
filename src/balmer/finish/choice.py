"""Score the front on the target itself, choose from it, and finish the chosen formula."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from balmer.finish.constants import refine, round_evenly, round_to_errors
from balmer.finish.probes import between_rows, runs_wild, telling_input
from balmer.finish.result import Equation, Noise, Result, scores
from balmer.finish.verdict import judge
from balmer.formula.arrays import Floats, evaluate
from balmer.formula.text import to_text
from balmer.formula.tree import Formula, columns, size
from balmer.search.islands import Finalist
from balmer.search.noise import NoiseModel, rms
from balmer.search.prices import pole_price
from balmer.search.problem import Problem

# In nats: descriptions this close are as good as each other.
_TIE = 3.0
_CHECKED_ROWS = 4096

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


def finish(
    problem: Problem, finalists: Sequence[Finalist], selection: str, sigma: Floats | None
) -> Result:
    """The result, without the search's count of evaluations and its seed."""
    rows = np.random.default_rng(0).permutation(len(problem.y))[:_CHECKED_ROWS]
    X, y, prior = problem.X[rows], problem.y[rows], problem.prior[rows]
    probes = between_rows(X)
    noise = _likeliest_noise(problem, finalists[-1].formula, X, y, prior)

    def weights_for(formula: Formula) -> Floats:
        return noise.weights(y, evaluate(formula, X), prior)

    scored = []
    for formula, price in finalists:
        if size(formula) <= problem.max_size and np.isfinite(evaluate(formula, X)).all():
            formula = round_evenly(formula, X, y, weights_for(formula))
            price += pole_price(len(problem.y)) * runs_wild(formula, probes, problem.y)
            scored.append(_score(problem, noise, formula, price + _TIE * bool(columns(formula))))
    front = _pareto(scored)
    chosen = SELECTIONS[selection](_equations(front))

    formula = front[chosen].formula
    noise_of_chosen = _likeliest_noise(problem, formula, X, y, prior)
    formula, covariance = refine(formula, problem.X, problem.y, problem.prior, noise_of_chosen)
    weights = noise_of_chosen.weights(y, evaluate(formula, X), prior)
    formula = round_to_errors(formula, covariance, X, y, weights)
    final = _score(problem, noise, formula, front[chosen].price)
    if math.isfinite(final.loss):
        front[chosen] = replace(final, length=min(final.length, front[chosen].length))
    formula = front[chosen].formula

    errors = _describe_noise(noise_of_chosen, y, evaluate(formula, X), len(covariance))
    verdict, explanation = judge(formula, X, y, weights, None if sigma is None else sigma[rows])
    if verdict == "within noise":
        explanation += _name_rival(problem, front, chosen, probes, errors)
    return Result(
        problem.names,
        problem.target,
        _equations(front),
        chosen,
        covariance,
        errors,
        verdict,
        explanation,
    )


def _likeliest_noise(
    problem: Problem, formula: Formula, X: Floats, y: Floats, prior: Floats
) -> NoiseModel:
    predicted = evaluate(formula, X)
    return min(problem.noise_models, key=lambda model: model.misfit(y, predicted, prior))


def _score(problem: Problem, noise: NoiseModel, formula: Formula, price: float) -> _Scored:
    predicted, prior = evaluate(formula, problem.X), problem.prior
    if not np.isfinite(predicted).all():
        return _Scored(formula, price, math.inf, math.inf)
    error = rms(prior * (problem.y - predicted)) / rms(prior)
    length = noise.misfit(problem.y, predicted, prior) + price
    return _Scored(formula, price, error * error, length)


def _pareto(scored: list[_Scored]) -> list[_Scored]:
    """Each formula that fits better than all simpler ones, and the shortest description."""
    best = min(scored, key=lambda entry: entry.length)
    front: list[_Scored] = []
    for entry in sorted(scored, key=lambda entry: (size(entry.formula), entry.length)):
        larger = not front or size(entry.formula) > size(front[-1].formula)
        if entry is best or (larger and entry.loss < min([math.inf, *(e.loss for e in front)])):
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
    point, gap = telling_input(best.formula, rival.formula, probes, noise)
    used = sorted({*columns(best.formula), *columns(rival.formula)})
    place = ", ".join(f"{problem.names[column]} = {point[column]:.3g}" for column in used)
    return (
        f" {to_text(rival.formula, problem.names)} describes the data about as well. A new "
        f"measurement at {place} would best tell them apart: they differ there by {gap:.2g} "
        "typical errors."
    )
