"""Each quick experiment holds its own reference values and tolerances; all must agree."""

import pytest
from matplotlib.figure import Figure

from balmer.papers import EXPERIMENTS

QUICK = ["E1", "E2", "E3", "E4", "E5", "E6", "E7", "E8", "E9", "E11", "E15"]


@pytest.mark.parametrize("name", QUICK)
def test_experiment_agrees_with_its_references(name):
    figure = Figure()
    results = list(EXPERIMENTS[name].run(figure))
    assert results
    assert [result for result in results if not result.agrees] == []
    assert figure.axes and all(axes.has_data() for axes in figure.axes)


def test_changing_shares_matter_most_when_the_optimum_is_outside():
    error = {
        result.quantity.removeprefix("final RMS error: "): result.ours
        for result in EXPERIMENTS["Q3"].run(Figure())
    }
    inside, outside = (
        error[f"matched CMO, optimum {where}, late"] / error[f"matched CMO, optimum {where}, early"]
        for where in ("inside", "outside")
    )
    assert 1 < inside < 2 < 10 < outside
