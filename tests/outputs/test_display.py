from dataclasses import replace

import numpy as np
import pytest

from balmer.display import as_text
from tests.outputs.samples import result_of

RESULT = result_of("2.0", "2.5*a", "2.5*a + 0.1*b", chosen=1)


def test_each_row_shows_the_index_that_selects_it():
    header, *rows = as_text(RESULT).splitlines()[:4]
    end = header.index("index") + len("index")
    for row in rows:
        assert row.endswith(RESULT.text(int(row[:end].split()[-1])))


def test_constants_are_listed_with_their_errors():
    assert "2.5 ± 0.01" in as_text(RESULT)


@pytest.mark.parametrize(
    "change",
    [
        {"verdict": "exact"},
        {"verdict": "nothing found"},
        {"covariance": np.zeros((1, 1))},
        {"covariance": np.full((1, 1), np.nan)},
    ],
)
def test_errors_that_say_nothing_are_left_out(change):
    assert "±" not in as_text(replace(RESULT, **change))
