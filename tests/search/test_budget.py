"""Seeds, limits and interruptions."""

import signal

import numpy as np
import pandas as pd
import pytest

from balmer.discovery import Settings, Table, discover
from tests.fits import AMPLE, fit, noise, uniform

LOGISTIC_X = pd.DataFrame({"t": np.linspace(0, 9, 10)})
LOGISTIC_Y = 10 / (1 + np.exp(4 - LOGISTIC_X.t)) + 0.2 * noise(10)
X = uniform("a b c", rows=600)
Y = X.a * X.b + np.sin(X.c) + 0.3 * noise(600)


@pytest.mark.parametrize("table", [(LOGISTIC_X, LOGISTIC_Y), (X, Y)], ids=["10 rows", "600 rows"])
def test_the_result_does_not_depend_on_the_threads(table):
    one, four = (fit(*table, 30_000, n_jobs=jobs) for jobs in (1, 4))
    assert one.equations_.equals(four.equations_)
    assert str(one) == str(four)


def test_the_seed_matters():
    first, second = (fit(X, Y, 2000, random_state=seed) for seed in (0, 1))
    assert not first.equations_.equals(second.equations_)


@pytest.mark.parametrize("jobs", [1, 4])
def test_the_count_of_evaluations_replays_a_timed_run(jobs):
    timed = fit(X, Y, None, time_limit=0.4, n_jobs=jobs)
    assert str(fit(X, Y, timed.n_evals_)) == str(timed)


@pytest.mark.parametrize("most", [1, 777])
def test_max_evals_is_obeyed(most):
    assert fit(X, Y, most).n_evals_ == most


def test_the_shortest_time_limit_still_gives_a_result():
    assert np.isfinite(fit(X, Y, None, time_limit=1e-9).predict(X)).all()


@pytest.mark.parametrize("jobs", [1, 4])
def test_ctrl_c_keeps_the_front(jobs):
    seen = []

    def interrupt(search):
        seen.append(search.evaluations)
        if search.evaluations > 5000:
            signal.raise_signal(signal.SIGINT)

    settings = Settings(max_evals=AMPLE, random_state=0, n_jobs=jobs)
    # A process started in the background inherits a handler that ignores the signal.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = discover(Table(X.to_numpy(), {"y": Y.to_numpy()}, tuple(X)), settings, interrupt)[
            0
        ]
    finally:
        signal.signal(signal.SIGINT, inherited)
    assert seen[-2] <= 5000 < result.evaluations == seen[-1]
    assert result.front() == fit(X, Y, result.evaluations).results_[0].front()


@pytest.mark.parametrize("digits", [6, 10])
def test_a_law_in_rounded_numbers_ends_the_search_early(digits):
    X = uniform("a b")
    table = X.assign(y=2.37 * X.a**2 / X.b).map(lambda value: float(f"{value:.{digits}g}"))
    model = fit(table[["a", "b"]], table.y, 200_000)
    assert model.verdict_ == "exact"
    assert model.n_evals_ < 50_000
