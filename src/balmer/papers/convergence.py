"""Gong et al.: how fast the full GP closes in on a parabola, and what sets that rate."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.stats import wilcoxon

from balmer.estimators.genetic import GeneticRegressor
from balmer.evolution.constants import shrinking_width
from balmer.evolution.generations import Evolution
from balmer.evolution.plan import GONG, Plan
from balmer.formula.arrays import Floats
from balmer.formula.text import parse
from balmer.papers.experiment import Result, compare, experiment

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

X: Floats = np.arange(20)[:, None] * np.float64(0.05)
Y = 0.5 + 0.1 * X[:, 0] ** 2
RIGHT_CLASS = parse("1.0 + 1.0*(x*x)", ["x"])
SEEDS = range(20)
SOLVED = 1e-12
# Plots and logarithms need a floor for the errors that are exactly 0.
FLOOR = 1e-17


def _cmo(rule: str, width: Any = None, proposal: str = "uniform") -> dict[str, Any]:
    return {"cmo": {"rule": rule, "width": width, "proposal": proposal}}


def _shares(**changed: float) -> dict[str, Any]:
    return {"shares": GONG["shares"] | changed}


STRATEGIES = {
    "no CMO": _shares(cmo=0, point=0.1, reproduction=0.2),
    "B = 0.1": _cmo("fixed", 0.1),
    "B = 0.001": _cmo("fixed", 0.001),
    "shrinking B": {},
    "B = 10 × best RMSE": _cmo("error", 10),
}
# The range of the median from the right class: a factor of 10 either way, or an upper limit.
REFERENCES = [(4e-5, 4e-3), (1e-6, 1e-4), (3e-8, 3e-6), (0, 1e-5), (0, 1e-12)]

# Other ways to read what the paper leaves unsaid, all with the shrinking B.
READINGS = {
    "the missing 10% is CMO": _shares(cmo=0.3, reproduction=0),
    "the missing 10% is crossover": _shares(crossover=0.6, reproduction=0),
    "the missing 10% is point mutation": _shares(point=0.1, reproduction=0),
    "plain selection": {"selection": "plain"},
    "plain selection with an elite": {"selection": "elitist"},
    "a size penalty of 1e-5": {"size_penalty": 1e-5},
    "at most 15 nodes": {"max_size": 15},
    "fresh trees of depth 1 to 3": {"initial_depth": (1, 3)},
    "fresh trees of depth 3": {"initial_depth": 3},
    "B is the half width": _cmo("fixed", lambda t: 2 * shrinking_width(t)),
    "B is a Gaussian's deviation": _cmo("fixed", shrinking_width, "gaussian"),
    "t counts from generation 5": _cmo("fixed", lambda t: 0.01 * 10 ** (-max(t - 5, 0) / 2)),
}


def _errors(options: dict[str, Any], right_class: bool, seeds: range = SEEDS) -> Floats:
    """The RMSE of the fittest tree: one row a seed and one column a generation."""
    plan, shape = Plan(**GONG | options), RIGHT_CLASS if right_class else None
    runs = (Evolution(X, Y, plan, seed, shape) for seed in seeds)
    return np.array([[run.population.best_error() for _ in run] for run in runs])


def _outcome(errors: Floats) -> list[Any]:
    return [np.median(errors[:, -1]), errors[:, -1].min(), np.mean(errors[:, -1] < SOLVED)]


def _draw(axes: Axes, errors: Floats, label: str) -> None:
    axes.semilogy(np.maximum(np.median(errors, axis=0), FLOOR), label=label)
    axes.set(xlabel="generation", ylabel=f"best RMSE, median of {len(errors)} seeds")
    axes.legend(fontsize="small")


@experiment("E10", "The full GP on 0.5 + 0.1x² (Gong, Fig. 4)")
def parabola(figure: Figure) -> Iterator[Result]:
    figure.set_size_inches(13, 4.5)
    left, middle, right = figure.subplots(1, 3, sharey=True)
    start = _errors({"generations": 0}, right_class=False).min()
    yield compare("best RMSE in generation 0", start, 0.028374, paper=0.0284, rtol=1e-3)

    summary = "median RMSE, least RMSE, share under 1e-12"
    reported = {"no CMO": 2.1e-3, "shrinking B": 4.3e-17}
    for name, options in (STRATEGIES | {"adaptive": _cmo("adaptive")}).items():
        errors = _errors(options, right_class=False)
        yield Result(f"paper's start, {name}: {summary}", _outcome(errors), reported.get(name))
        _draw(left, errors, name)
    for (name, options), (low, high) in zip(STRATEGIES.items(), REFERENCES, strict=True):
        errors = _errors(options, right_class=True)
        median = float(np.median(errors[:, -1]))
        quantity = f"right class, {name}: median RMSE"
        yield Result(quantity, median, None, f"{low:g} to {high:g}", low <= median <= high)
        _draw(middle, errors, name)
    for name, options in READINGS.items():
        errors = _errors(options, right_class=False, seeds=range(40))
        yield Result(f"paper's start, shrinking B, {name}: {summary}", _outcome(errors), 4.3e-17)

    models = [GeneticRegressor(random_state=seed).fit(X, Y) for seed in SEEDS]
    final = np.array([np.sqrt(np.mean((model.predict(X) - Y) ** 2)) for model in models])
    yield Result(f"balmer's defaults: {summary}", _outcome(final[:, None]))
    yield Result("balmer's defaults: candidates in a run", models[0].n_evals_, 155_000)
    for history in (model.history_ for model in models):
        so_far = np.maximum(history["best"].cummin(), FLOOR)
        right.semilogy(history["candidates"] / 1000, so_far, "C0", alpha=0.5)
    left.set(title="the paper's start")
    middle.set(title="all trees start as c₁ + c₂x²", ylabel="")
    right.set(title="balmer's defaults, each seed", xlabel="thousands of candidates")


def _rate(errors: Floats) -> float:
    """The r of RMSE ∝ exp(-r t), up to the end or to where rounding takes over."""
    ends = [np.argmax(row < 1e-14) or len(row) - 1 for row in errors]
    falls = [np.log(row[0] / max(row[t], FLOOR)) / t for row, t in zip(errors, ends, strict=True)]
    return float(np.median(falls))


SWEEPS: dict[str, dict[float, dict[str, Any]]] = {
    "tournament size": {n: {"tournament_size": n} for n in (2, 5, 10, 20, 50, 200)},
    "population": {n: {"population_size": n} for n in (100, 500, 5000, 20_000)},
    "CMO share": {
        share: _shares(cmo=share, crossover=0.7 - share) for share in (0.02, 0.05, 0.2, 0.7)
    },
    "B / best RMSE": {factor: _cmo("error", factor) for factor in (1, 3, 10, 30, 100)},
}


@experiment("Q1", "How the rate of convergence depends on the settings")
def rates(figure: Figure) -> Iterator[Result]:
    figure.set_size_inches(12, 3.5)
    panels = figure.subplots(1, len(SWEEPS), sharey=True)
    for axes, (name, sweep) in zip(panels, SWEEPS.items(), strict=True):
        found = [_rate(_errors(_cmo("error", 10) | each, True)) for each in sweep.values()]
        yield Result(f"rate per generation at {name} {', '.join(map(str, sweep))}", found)
        axes.semilogx(list(sweep), found, "o-")
        axes.axhline(1.1, color="gray", linestyle=":")
        axes.set_xticks(list(sweep), [f"{value:g}" for value in sweep])
        axes.minorticks_off()
        axes.set(xlabel=name)
    panels[0].set(ylabel="r in exp(−r t); dotted: the paper")


WIDTHS = {
    "shrinking B": {},
    "shrinking B × |c|": _cmo("relative", shrinking_width),
    # The two constants have a geometric mean of 0.22, so this steps as far as the first on average.
    "shrinking B × |c| / 0.22": _cmo("relative", lambda t: shrinking_width(t) / 0.22),
    "B = 0.01 |c|": _cmo("relative", 0.01),
    "matched variance": _cmo("matched"),
    "B = 10 × best RMSE": _cmo("error", 10),
    "adaptive": _cmo("adaptive"),
}


@experiment("Q2", "Do relative widths converge faster?")
def relative_widths(figure: Figure) -> Iterator[Result]:
    axes = figure.subplots()
    errors = {name: _errors(options, True, range(50)) for name, options in WIDTHS.items()}
    logs = {name: np.log(np.maximum(each[:, -1], FLOOR)) for name, each in errors.items()}
    for name, each in errors.items():
        yield Result(f"{name}: median RMSE, rate", [np.median(each[:, -1]), _rate(each)])
        if "|c|" in name:
            p = wilcoxon(logs[name], logs["shrinking B"]).pvalue
            yield Result(f"{name} against shrinking B: p", p)
        _draw(axes, each, name)
