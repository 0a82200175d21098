import io

import numpy as np
import pytest
from pytest import approx

from balmer.theory import forecast, observe, plot_forecast, simulate_tournaments


def test_forecast_of_four_individuals():
    result = forecast([3, 1, 1, np.nan], 2, 1, ["a", "a", "b", "c"])
    assert {name: shares[1] for name, shares in result.shares.items()} == approx(
        {"a": 9 / 16, "b": 6 / 16, "c": 1 / 16}
    )
    assert result.mean == approx([5 / 3, 21 / 15])
    assert result.quartiles.tolist() == [[1, 1, 3], [1, 1, 1]]


@pytest.mark.parametrize("size", [1, 2, 4])
def test_forecast_matches_real_tournaments(size):
    rng = np.random.default_rng(size)
    labels = rng.integers(3, size=50_000)
    fitness = (rng.exponential(size=labels.size) + 0.2 * labels).round(1)
    expected = forecast(fitness, size, 3, labels)
    outcome = simulate_tournaments(fitness, size, 3, labels, rng)
    assert outcome.mean == approx(expected.mean, abs=0.03)
    for name, shares in expected.shares.items():
        assert outcome.shares[name] == approx(shares, abs=0.03)


def test_observed_classes_may_come_and_go():
    run = observe([[1, 2], [1, 0, 0, 0]], [["a", "b"], ["a", "c", "c", "c"]])
    shares = {name: values.tolist() for name, values in run.shares.items()}
    assert shares == {"a": [0.5, 0.25], "b": [0.5, 0], "c": [0, 0.75]}
    assert run.mean == approx([1.5, 0.25])


@pytest.mark.parametrize("labels", [None, ["a", "b", "b"]])
def test_plot_shows_forecast_and_outcome(labels):
    fitness = [0, 1e3, np.inf]
    expected = forecast(fitness, 2, 4, labels)
    outcome = observe([fitness, [5, 5, 5]], labels and [labels, ["a", "a", "new"]])
    figure = plot_forecast(expected, outcome)
    figure.savefig(io.BytesIO(), dpi=20)
    lines = {line.get_label(): line.get_ydata() for line in figure.axes[0].lines}
    assert lines["forecast mean"] == approx(expected.mean)
    assert lines["outcome mean"] == approx(outcome.mean)
    assert len(figure.axes) == (2 if labels else 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: forecast([], 2, 1), "some must be finite"),
        (lambda: forecast([[1, 2]], 2, 1), "1-D"),
        (lambda: forecast([1, 2], 2, 1, ["a"]), "one label for each"),
        (lambda: forecast([1, 2], 0, 1), "tournament size"),
        (lambda: observe([]), "at least one generation"),
        (lambda: observe([[1], [1]], [["a"]]), "2 generations but labels has 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
