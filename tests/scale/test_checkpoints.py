import errno
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from balmer.budget import checkpoint
from balmer.budget.digest import digest
from balmer.budget.spending import Resources, spend
from balmer.formula.custom import read_operators
from balmer.formula.text import to_text
from balmer.problem.noise import MODELS
from balmer.problem.rows import Rows
from balmer.problem.statement import DEFAULT_OPERATORS, Problem
from balmer.search.islands.referee import Referee
from tests.fits import fit, noise, uniform

X = uniform("a b c", rows=100)
Y = X.a * X.b + np.sin(X.c) + 0.3 * noise(100)

KILLED_IN_A_SAVE = """
import os, signal, sys
from tests.scale.test_checkpoints import X, Y, checkpoint, fit
checkpoint._LONGEST_PERIOD, checkpoint._SHARE_OF_TIME, saves = 0, float("inf"), []
os.fsync = lambda _: saves.append(1) or len(saves) > 15 and signal.raise_signal(signal.SIGKILL)
fit(X, Y, 8000, checkpoint=sys.argv[1])
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.ckpt"


@pytest.fixture
def fitted(monkeypatch):
    """The evaluations of each epoch that is run."""
    counts, run = [], Referee.run

    def counted(referee, epoch):
        counts.append(epoch.evaluations)
        return run(referee, epoch)

    monkeypatch.setattr(Referee, "run", counted)
    return counts


@pytest.fixture(scope="module")
def expected():
    return str(fit(X, Y, 8000))


def test_a_run_killed_during_a_save_resumes_to_the_same_result(path, expected, fitted):
    process = subprocess.run([sys.executable, "-c", KILLED_IN_A_SAVE, path])
    assert process.returncode == -signal.SIGKILL
    assert len(list(path.parent.iterdir())) == 2
    assert str(fit(X, Y, 8000, checkpoint=path, random_state=None)) == expected
    assert 0 < sum(fitted) < 4000
    assert list(path.parent.iterdir()) == [path]


def test_the_limit_can_be_raised_but_not_lowered(path, expected):
    for most in (1, 777, 3333):
        assert fit(X, Y, most, checkpoint=path).n_evals_ == most
    assert str(fit(X, Y, 8000, checkpoint=path, n_jobs=3)) == expected
    with pytest.raises(ValueError, match="past max_evals"):
        fit(X, Y, 777, checkpoint=path)


def test_a_big_wide_table_with_outliers_resumes_to_the_same_result(path):
    X = uniform([f"x{i}" for i in range(36)], rows=20_000)
    y = X.x7 * X.x30 + 0.1 * noise(20_000) + 50 * (np.arange(20_000) % 200 == 0)
    fit(X, y, 5500, checkpoint=path)
    assert str(fit(X, y, 7000, checkpoint=path)) == str(fit(X, y, 7000))


def test_searches_that_ended_are_not_run_again(path, fitted):
    def three_searches(**resources):
        rows, starts, texts = Rows(X.to_numpy(), Y.to_numpy(), np.ones(100)), [], []
        problem = Problem(tuple(X), "y", rows, MODELS, read_operators(DEFAULT_OPERATORS), 30)
        with spend(Resources(n_jobs=1, **resources), seed=0) as budget:
            for most in (1100, 0, 1100, 1100):
                search = budget.search(problem, most, starts)
                starts = [search.formula(entry) for entry in search.entries]
                texts += [to_text(formula, problem.names) for formula in starts]
        return texts, budget.evaluations

    expected = three_searches()
    three_searches(max_evals=1700, checkpoint=path)
    fitted.clear()
    assert three_searches(checkpoint=path) == expected
    assert sum(fitted) == 600 + 1100


@pytest.mark.parametrize(
    "change",
    [
        {"y": Y.where(Y.index != 50, 0)},
        {"X": X[["b", "a", "c"]]},
        {"sigma": 0.3},
        {"random_state": 1},
        {"max_size": 20},
        {"operators": ["+", "*"]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_other_data_or_settings_are_refused(path, change):
    fit(X, Y, 500, checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="was made with"):
        fit(**{"X": X, "y": Y, **change}, max_evals=900, checkpoint=path)
    assert path.read_bytes() == before


def test_the_digest_sees_values_and_not_their_layout():
    values = np.arange(6.0).reshape(2, 3)
    assert digest(values, lambda u: u + 1) == digest(np.asfortranarray(values), lambda u: u + 1)
    assert digest(lambda u: u + 1) != digest(lambda u: u + 2)
    assert digest(values) != digest(values.reshape(3, 2))
    assert digest(read_operators(["f(u) = u + 1"])) != digest(read_operators(["f(u) = u + 2"]))


def test_a_damaged_or_foreign_file_is_refused(path):
    fit(X, Y, 500, checkpoint=path)
    good = path.read_bytes()
    spoilt = {b"a,b\n1,2\n": "not a checkpoint", good.replace(b" 1 ", b" 2 ", 1): "another version"}
    for place in (30, 200, len(good) // 2, len(good) - 1):
        spoilt[good[:place]] = "damaged"
        spoilt[good[:place] + bytes([good[place] ^ 1]) + good[place + 1 :]] = "damaged"
    for content, reason in spoilt.items():
        path.write_bytes(content)
        with pytest.raises(ValueError, match=reason):
            fit(X, Y, 900, checkpoint=path)
        assert path.read_bytes() == content
    with pytest.raises(ValueError, match="folder does not exist"):
        fit(X, Y, 900, checkpoint=path.parent / "missing" / "file")


def test_a_full_disk_spoils_neither_the_fit_nor_the_file(path, expected, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    fit(X, Y, 3000, checkpoint=path)
    before = path.read_bytes()
    monkeypatch.setattr(checkpoint, "_LONGEST_PERIOD", 0)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.warns(UserWarning, match="No space left") as warned:
        assert str(fit(X, Y, 8000, checkpoint=path)) == expected
    assert len(warned) == 1
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
