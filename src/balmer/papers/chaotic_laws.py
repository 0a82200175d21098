"""Gong et al.: recover the logistic map and the Lorenz system from a few of their states."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.integrate import solve_ivp

from balmer.discovery import Table, discover
from balmer.dynamics.odes.rounds import discover_ode
from balmer.dynamics.series import Series, Trajectory
from balmer.evolution.generations import Evolution
from balmer.evolution.plan import GONG, Plan
from balmer.formula.arrays import Floats, evaluate, input_slopes
from balmer.formula.text import parse, to_text
from balmer.formula.tree import Formula
from balmer.papers.experiment import Result, compare, experiment
from balmer.papers.terms import coefficient_errors
from balmer.settings import Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SEEDS = range(10)
AS_IN_TABLE_1: dict[str, Any] = GONG | {
    "population_size": 40_000,
    "operators": ("+", "-", "*", "/"),
}
# The paper gives none of these for its two applications.
CHOSEN: dict[str, Any] = AS_IN_TABLE_1 | {"initial_depth": (1, 3), "cmo": "adaptive"}


def _most_runs(quantity: str, recovered: list[bool], paper: Any) -> Result:
    count = sum(recovered)
    return Result(f"{quantity}: runs of {len(SEEDS)}", count, paper, "most", 2 * count > len(SEEDS))


MAP_NAMES, MAP_LAW = ("x", "r"), {"r*x": 1.0, "r*x*x": -1.0}
# The values of r, the length of each orbit, the noise, and what the paper found.
MAP_CASES = (
    ((1.0, 2.0), 5, 0.0, "the exact map"),
    ((1.0, 2.0), 5, 0.01, "r x (0.992 − x)"),
    ((1.0, 2.0), 10, 0.01, "the exact map"),
    ((3.8, 4.0), 5, 0.0, "the exact map"),
    ((3.8, 4.0), 10, 0.01, "needs more than four steps"),
)
CHAOTIC_RATES = (3.7, 3.8, 4.0)


def _learn_map(
    options: dict[str, Any], seed: int, rates: tuple[float, ...], values: int, noise: float
) -> Formula:
    orbits = [np.full(len(rates), 0.9)]
    for _ in range(values - 1):
        orbits.append(np.multiply(rates, orbits[-1] * (1 - orbits[-1])))
    x = orbits * (1 + noise * np.random.default_rng(seed).uniform(-1, 1, np.shape(orbits)))
    X = np.column_stack([x[:-1].ravel(), np.tile(rates, values - 1)])
    return Evolution(X, x[1:].ravel(), Plan(**options, size_penalty=1e-3), seed).run().best()


def _is_the_map(formula: Formula, noise: float) -> bool:
    return bool(coefficient_errors(formula, MAP_LAW, MAP_NAMES).max() <= (noise or 1e-9))


def _iterate(formula: Formula, rates: Floats, x: Floats, steps: int) -> Floats:
    """One row a step."""
    orbit = [x]
    for _ in range(steps):
        orbit.append(evaluate(formula, np.column_stack([orbit[-1], rates])))
    return np.array(orbit)


@experiment("E12", "The logistic map from eight rows, and its chaos from calm orbits")
def logistic_map(figure: Figure) -> Iterator[Result]:
    learned: dict[tuple[Any, ...], Formula] = {}
    for rates, values, noise, paper in MAP_CASES:
        formulas = [_learn_map(CHOSEN, seed, rates, values, noise) for seed in SEEDS]
        case = f"r = {rates[0]:g} and {rates[1]:g}, {values} values each, {noise:.0%} noise"
        yield _most_runs(f"{case}, recovered", [_is_the_map(f, noise) for f in formulas], paper)
        yield Result(f"{case}: the first seed's formula", to_text(formulas[0], MAP_NAMES))
        learned[rates, values, noise] = formulas[0]
    plain = [_learn_map(AS_IN_TABLE_1, seed, *MAP_CASES[0][:3]) for seed in SEEDS]
    quantity = f"with Table 1's three-node start and widths, recovered: runs of {len(SEEDS)}"
    yield Result(quantity, sum(_is_the_map(formula, 0) for formula in plain))

    truth, sweep = parse("r*x*(1 - x)", MAP_NAMES), np.linspace(2.5, 4, 1000)
    exponents = [_lyapunov_exponent(truth, rate) for rate in CHAOTIC_RATES]
    for axes, noise in zip(figure.subplots(1, 2, sharey=True), (0.0, 0.01), strict=True):
        formula = learned[(1.0, 2.0), 5, noise]
        title = f"learned at r = 1 and 2 with {noise:.0%} noise"
        ours = [_lyapunov_exponent(formula, rate) for rate in CHAOTIC_RATES]
        yield Result(f"{title}: Lyapunov exponents at r = {CHAOTIC_RATES}", ours, None, exponents)
        settled = _iterate(formula, sweep, np.full(len(sweep), 0.3), 400)[-100:]
        axes.plot(np.tile(sweep, len(settled)), settled.ravel(), ",", alpha=0.4)
        axes.set(title=title, xlabel="r", ylabel="x after 300 steps", ylim=(0, 1))


def _lyapunov_exponent(formula: Formula, rate: float) -> float:
    starts = np.random.default_rng(0).uniform(0.1, 0.9, 200)
    x = _iterate(formula, np.full(len(starts), rate), starts, 600)[100:].ravel()
    slopes = input_slopes(formula, np.column_stack([x, np.full(len(x), rate)]))[:, 0]
    return float(np.log(np.abs(slopes)).mean())


SIGMA, RHO, BETA = 10.0, 28.0, 8 / 3
STATE_NAMES = ("x", "y", "z")
LORENZ = (
    {"x": -SIGMA, "y": SIGMA},
    {"x": RHO, "x*z": -1.0, "y": -1.0},
    {"x*y": 1.0, "z": -BETA},
)
# Under noise, least squares itself misses the small -y term of y' by several percent.
NOISY_TOLERANCES = (0.015, [0.015, 0.015, 0.12], 0.015)


def _lorenz(_: float, state: Floats) -> Floats:
    x, y, z = state
    return np.array([SIGMA * (y - x), x * (RHO - z) - y, x * y - BETA * z])


def _lorenz_states(times: Any = range(50)) -> Floats:
    options = {"method": "DOP853", "t_eval": times, "rtol": 1e-10, "atol": 1e-10}
    return solve_ivp(_lorenz, (0, times[-1]), [10, 10, 10], **options).y


@experiment("E13", "The Lorenz system from 50 states and their derivatives")
def lorenz_system(figure: Figure) -> Iterator[Result]:
    states = _lorenz_states()
    for axes, noise in zip(figure.subplots(1, 2, sharey=True), (0.0, 0.1), strict=True):
        plan = Plan(**CHOSEN, constant_range=(0, 30), size_penalty=0.2 if noise else 0.05)
        for index, (name, slopes) in enumerate(zip(STATE_NAMES, _lorenz(0, states), strict=True)):
            tolerance = NOISY_TOLERANCES[index] if noise else 1e-6
            found, curves = [], []
            for seed in SEEDS:
                X = states.T + noise * np.random.default_rng(seed).uniform(-1, 1, states.T.shape)
                run = Evolution(X, slopes, plan, seed)
                best = [(run.best(), run.population.best_error()) for _ in run]
                errors = [coefficient_errors(f, LORENZ[index], STATE_NAMES) for f, _ in best]
                found.append([bool((each <= tolerance).all()) for each in errors])
                curves.append([error for _, error in best])
            case, by_generation = f"{name}' with noise {noise:g}", np.transpose(found)
            paper = None if noise and name == "z" else "found"
            yield _most_runs(f"{case}, recovered", list(by_generation[-1]), paper)
            quantity = f"{case}, recovered by generation 10: runs of {len(SEEDS)}"
            yield Result(quantity, by_generation[10].sum(), None if noise else "found")
            axes.semilogy(np.maximum(np.median(curves, axis=0), 1e-15), label=f"{name}'")
        axes.set(title=f"noise {noise:g}", xlabel="generation", ylabel="median RMSE of the fittest")
        axes.legend()


DERIVATIVE_NAMES = ("x", "u", "v")
THIRD_ORDER = {
    "x": BETA * SIGMA * (RHO - 1),
    "u": -BETA * (SIGMA + 1),
    "v": -(SIGMA + BETA + 1),
    "x**3": -SIGMA,
    "x**2*u": -1.0,
    "u**2/x": SIGMA + 1,
    "u*v/x": 1.0,
}
SEARCHES, EVALUATIONS = 3, 500_000
# The noise on raw samples of x, and the error that each coefficient may then have.
RAW_TOLERANCES, RAW_EVALUATIONS = {0.0: 1e-3, 0.01: 0.015}, 30_000


@experiment("E14", "One third-order equation for Lorenz's x, by the default search")
def third_order(figure: Figure) -> Iterator[Result]:
    x, _, z = states = _lorenz_states()
    u, dy, dz = _lorenz(0, states)
    v = SIGMA * (dy - u)
    jerk = SIGMA * (u * (RHO - z) - x * dz - dy - v)
    X = np.column_stack([x, u, v])
    forms = {
        "x'''": (jerk, THIRD_ORDER),
        "x·x'''": (x * jerk, {f"x*({term})": value for term, value in THIRD_ORDER.items()}),
    }
    for axes, (name, (y, law)) in zip(figure.subplots(1, 2), forms.items(), strict=True):
        settings = [Settings(max_evals=EVALUATIONS, random_state=seed) for seed in range(SEARCHES)]
        results = [discover(Table(X, {name: y}, DERIVATIVE_NAMES), each)[0] for each in settings]
        errors = [coefficient_errors(each.formula(), law, DERIVATIVE_NAMES) for each in results]
        # The closest fit is the one that a user would keep, without knowing the law.
        kept = int(np.argmin([each.equations[each.chosen].loss for each in results]))
        quantity = f"{name}, the closest of {SEARCHES} searches"
        yield compare(
            f"{quantity}: worst error among the 7 coefficients",
            errors[kept].max(),
            0,
            paper="not found",
            atol=1e-9,
        )
        yield Result(quantity, results[kept].text())
        yield Result(f"{name}: searches that found it", sum(each.max() < 1e-9 for each in errors))
        for front in (result.front() for result in results):
            losses = np.array([row["loss"] for row in front]) / np.mean(y**2)
            axes.semilogy([row["complexity"] for row in front], np.sqrt(losses) + 1e-16, ".-")
        axes.set(title=f"{name} from x, u = x' and v = x''", xlabel="nodes", ylabel="relative RMSE")
    yield from third_order_from_samples()


def third_order_from_samples() -> Iterator[Result]:
    t = np.linspace(0, 50, 5001)
    x = _lorenz_states(t)[:1].T
    for noise, tolerance in RAW_TOLERANCES.items():
        measured = x + np.random.default_rng(0).uniform(-noise, noise, x.shape)
        series = Series((Trajectory(t, measured, np.zeros((len(t), 0))),), ("x",))
        settings = Settings(max_evals=RAW_EVALUATIONS, random_state=0)
        result = discover_ode(series, 3, settings).results[0]
        error = coefficient_errors(result.formula(), THIRD_ORDER, (*DERIVATIVE_NAMES, "t")).max()
        case = f"x''' from samples of x alone, step 0.01, noise ±{noise:g}"
        quantity = f"{case}: worst error among the 7 coefficients"
        yield compare(quantity, error, 0, paper="not found", atol=tolerance)
        yield Result(case, result.text())
