"""Seeds, limits and interruptions."""

import signal
from concurrent.futures import Executor, Future

import numpy as np
import pandas as pd
import pytest

from balmer.budget import signals
from balmer.discovery import Table, discover
from balmer.settings import Settings
from tests.fits import AMPLE, fit, noise, uniform

SIGNALS = signal.SIGINT, signal.SIGTERM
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


@pytest.fixture
def handlers():
    """A process started in the background inherits a handler that ignores Ctrl-C."""
    inherited = {number: signal.signal(number, signal.default_int_handler) for number in SIGNALS}
    yield
    assert all(signal.signal(*pair) is signal.default_int_handler for pair in inherited.items())


def interrupted(interrupt, **options):
    settings = Settings(max_evals=AMPLE, random_state=0, **options)
    return discover(Table(X.to_numpy(), {"y": Y.to_numpy()}, tuple(X)), settings, interrupt)[0]


@pytest.mark.parametrize(("number", "jobs"), list(zip(SIGNALS, (1, 4), strict=True)))
def test_a_signal_keeps_the_front(handlers, number, jobs):
    seen = []

    def interrupt(search):
        seen.append(search.evaluations)
        if search.evaluations > 5000:
            signal.raise_signal(number)
            signal.raise_signal(number)

    result = interrupted(interrupt, n_jobs=jobs)
    assert seen[-2] <= 5000 < result.evaluations == seen[-1]
    assert result.front() == fit(X, Y, result.evaluations).results_[0].front()


def test_a_signal_ends_the_wait_for_a_worker(handlers):
    class Stuck(Executor):
        def submit(self, function, *arguments):
            future = Future()
            if arguments:
                signal.raise_signal(signal.SIGINT)
            else:
                future.set_result(function())
            return future

    assert interrupted(None, executor=Stuck()).evaluations == 0


def test_a_later_ctrl_c_raises_as_usual(handlers, monkeypatch):
    monkeypatch.setattr(signals, "_ECHO_SECONDS", -1)
    with pytest.raises(KeyboardInterrupt):
        interrupted(lambda search: signal.raise_signal(signal.SIGINT))


@pytest.mark.parametrize("digits", [6, 10])
def test_a_law_in_rounded_numbers_ends_the_search_early(digits):
    X = uniform("a b")
    table = X.assign(y=2.37 * X.a**2 / X.b).map(lambda value: float(f"{value:.{digits}g}"))
    model = fit(table[["a", "b"]], table.y, 200_000)
    assert model.verdict_ == "exact"
    assert model.n_evals_ < 50_000


def test_a_wide_fit_does_not_depend_on_the_fits_before_it():
    def front(names, jobs):
        X = uniform([f"x{k}" for k in range(names)], rows=100)
        y = X.iloc[:, -1] * X.x1 + np.sin(X.iloc[:, -2]) + 0.1 * noise(100)
        return fit(X, y, 4000, n_jobs=jobs).equations_

    first = front(12, 1)
    front(30, 1)
    assert front(12, 1).equals(first) and front(12, 3).equals(first)
