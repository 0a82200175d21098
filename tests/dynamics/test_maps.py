import signal

import numpy as np
import pytest

from balmer import SymbolicMap
from balmer.dynamics import maps
from balmer.dynamics.carryover import row_weights
from balmer.dynamics.maps import discover_map, step_table
from balmer.dynamics.series import Series, Trajectory
from balmer.papers.chaotic_laws import MAP_CASES, MAP_LAW
from balmer.papers.terms import coefficient_errors
from balmer.settings import Settings
from benchmarks.maps import logistic


def test_no_row_reaches_across_a_join_a_gap_or_a_missing_value():
    def counting(t, offset):
        x = np.where(np.equal(t, 8), np.nan, np.add(t, offset))[:, None]
        return Trajectory(np.array(t, dtype=float), x, -np.nan_to_num(x))

    parts = counting([0, 1, 2, 4, 5, 6, 7, 8, 9, 10], 0), counting([11, 12, 13], 100)
    table = step_table(Series(parts, ("x",), ("u",)), lags=2)
    assert table.names == ("x", "x_lag1", "u")
    assert table.X.tolist() == [[1, 0, -1], [5, 4, -5], [6, 5, -6], [112, 111, -112]]
    assert table.targets["x_next"].tolist() == [2, 6, 7, 113]


# On these noisy draws, rows of equal weight give the law a spare term.
@pytest.mark.parametrize(("case", "seed"), list(zip(MAP_CASES, (0, 7, 3, 0, 0), strict=True)))
def test_gongs_orbits_give_just_the_logistic_map(case, seed):
    series = logistic(*case[:3], np.random.default_rng(seed))
    [result] = discover_map(series, 1, Settings(random_state=seed, n_jobs=1)).results
    assert coefficient_errors(result.formula(), MAP_LAW, result.names).max() <= (case[2] or 1e-9)
    assert result.evaluations <= 20_000


def test_a_signal_during_the_first_search_ends_the_second_too(monkeypatch, request):
    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return row_weights(*arguments)

    # A shell starts a background job with Ctrl-C ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    monkeypatch.setattr(maps, "row_weights", interrupted)
    x = np.random.default_rng(0).random(50)
    assert SymbolicMap(max_evals=100_000, random_state=0).fit(x).n_evals_ < 1000
