"""Recover maps from short orbits with default settings: Gong's logistic cases, and a few more."""

import argparse
import time

import numpy as np

from balmer.dynamics.maps import discover_map
from balmer.dynamics.series import Series, Trajectory
from balmer.papers.chaotic_laws import MAP_CASES, MAP_LAW
from balmer.papers.terms import coefficient_errors
from balmer.settings import Settings


def measured(orbit, noise, rng):
    x = np.reshape(orbit, (len(orbit), -1))
    return x * (1 + noise * rng.uniform(-1, 1, x.shape))


def logistic(rates, values, noise, rng):
    trajectories = []
    for rate in rates:
        orbit = [0.9]
        while len(orbit) < values:
            orbit.append(rate * orbit[-1] * (1 - orbit[-1]))
        x, u = measured(orbit, noise, rng), np.full((values, 1), rate)
        trajectories.append(Trajectory(np.arange(values), x, u))
    return Series(tuple(trajectories), ("x",), ("r",))


def henon(values, noise, rng):
    """Seen through x alone."""
    orbit = [0.1, 0.3]
    while len(orbit) < values:
        orbit.append(1 - 1.4 * orbit[-1] ** 2 + 0.3 * orbit[-2])
    x = measured(orbit, noise, rng)
    return Series((Trajectory(np.arange(values), x, np.zeros((values, 0))),), ("x",))


def shocked(values, noise, rng):
    """The noise drives the process, and the measurements are exact."""
    orbit = [0.3]
    while len(orbit) < values:
        orbit.append(3.7 * orbit[-1] * (1 - orbit[-1]) + noise * rng.uniform(-1, 1))
    x = np.reshape(orbit, (-1, 1))
    return Series((Trajectory(np.arange(values), x, np.zeros((values, 0))),), ("x",))


def cases():
    for rates, values, noise, _ in MAP_CASES:
        name = f"logistic, r = {rates[0]:g} and {rates[1]:g}, {values} values each"
        yield name, noise, logistic, (rates, values), 1, MAP_LAW
    yield "shocked logistic, 30 values", 0.01, shocked, (30,), 1, {"x": 3.7, "x*x": -3.7}
    for values, noise in (12, 0.0), (30, 0.01), (100, 0.01):
        law = {"1": 1.0, "x*x": -1.4, "x_lag1": 0.3}
        yield f"Hénon, {values} values", noise, henon, (values,), 2, law


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="the cases whose names hold this")
    parser.add_argument("--max-evals", type=int)
    options = parser.parse_args()
    discover_map(henon(12, 0, np.random.default_rng(0)), 2, Settings(max_evals=100, n_jobs=1))
    for name, noise, make, arguments, lags, law in cases():
        if options.only not in name:
            continue
        misses, seconds, forms = [], [], 0
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            series = make(*arguments, noise, np.random.default_rng(seed))
            settings = Settings(max_evals=options.max_evals, random_state=seed, n_jobs=1)
            started = time.process_time()
            [result] = discover_map(series, lags, settings).results
            seconds.append(time.process_time() - started)
            errors = coefficient_errors(result.formula(), law, result.names)
            forms += np.isfinite(errors).all()
            if not errors.max() <= (noise or 1e-9):
                misses.append(f"  seed {seed}: {result.text()}")
        close = options.seeds - len(misses)
        found = f"the form in {forms} of {options.seeds}, and its constants too in {close}"
        times = f"median {np.median(seconds):.2f} s, longest {max(seconds):.2f} s"
        print(f"{name}, {noise:.0%} noise: {found}; {times}", *misses, sep="\n", flush=True)


if __name__ == "__main__":
    main()
