"""What each mechanism of the default search is worth: laws recovered with it switched off.

Easy laws fall to any variant within milliseconds, so a first pass sets them aside, on a seed of
its own. A run ends when the judge accepts the champion. Times are CPU seconds.
"""

import argparse
import math
import time
from pathlib import Path
from unittest import mock

import numpy as np

from balmer.formula.operators import operators_named
from balmer.formula.symbolic import to_sympy
from balmer.problem.noise import MODELS
from balmer.problem.rows import Rows
from balmer.problem.statement import DEFAULT_MAX_SIZE, DEFAULT_OPERATORS, Problem
from balmer.search import run
from balmer.search.candidates.habits import HABITS, Habits
from balmer.search.islands import colonies
from balmer.search.islands.epoch import run_epoch
from balmer.search.run import Search
from benchmarks import laws

SUITES = ("feynman", "srsd", "classic", "applied", "random-1")
EASY_SECONDS = 0.08
SCREENING_SEED = 100


def without_moves(*names):
    moves = [m._replace(weight=0.0) if m.apply.__name__ in names else m for m in colonies.MOVES]
    return mock.patch.object(colonies, "MOVES", moves)


def with_habits(**changes):
    habits = Habits.from_buffer_copy(HABITS)
    for name, value in changes.items():
        setattr(habits, name, value)
    return mock.patch.object(colonies, "HABITS", habits)


VARIANTS = {
    "everything": with_habits(),
    "no pursuit moves": without_moves("pursue_term", "pursue_correction", "pursue_factor"),
    "no rebuilding": without_moves("rebuild"),
    "no logarithmic head": with_habits(logarithmic=0),
    "no borrowed parts": with_habits(borrowing=0),
    "no speculation": with_habits(speculation=0),
    "no replacement": with_habits(replacement=0),
    "no size caps": with_habits(least_cap=1000),
    "no restarts": mock.patch.object(colonies, "SHORTEST_LIFE", math.inf),
    "no hard rows": mock.patch.object(run, "hard_rows", lambda *_: np.zeros(0, dtype=int)),
    "no memory of shapes": with_habits(boredom=0),
    "no constant mutation": without_moves("mutate_constant"),
    "no learned probabilities": with_habits(learning=False),
}


def seconds_to_recover(law, seed, limit):
    """Infinite for a miss. Judging is off the clock."""
    table = laws.sample(law, seed)
    names = tuple(f"x{i}" for i in range(table.X.shape[1]))
    rows, operators = Rows(table.X, table.y, np.ones(len(table.y))), DEFAULT_OPERATORS
    problem = Problem(names, "y", rows, MODELS, operators_named(operators), DEFAULT_MAX_SIZE)
    started, judged = time.process_time(), None
    search = Search(problem, seed)
    for _ in search.steps(None, math.inf):
        champion, spent = search.champion(), time.process_time() - started
        if spent > limit:
            break
        if search.is_exact() and champion.length != judged:
            judged = champion.length
            if table.judge(to_sympy(search.formula(champion), names)) is None:
                return spent
            started = time.process_time() - spent
    return math.inf


def report(data, seeds, limit, names):
    run_epoch.prepare()
    every = [law for suite in SUITES for law in laws.load(suite, data)]
    hard = [law for law in every if seconds_to_recover(law, SCREENING_SEED, EASY_SECONDS) > limit]
    print(f"{len(hard)} of {len(every)} laws are hard; {seeds} seeds, {limit:g} s each")
    print("A miss counts as twice the limit in the time ratio, a geometric mean.")
    baseline = None
    for name in ("everything", *names):
        with VARIANTS[name]:
            times = [seconds_to_recover(law, seed, limit) for law in hard for seed in range(seeds)]
        logs = np.log(np.minimum(times, 2 * limit))
        baseline = logs if baseline is None else baseline
        gaps = logs - baseline
        ratio = f"{np.exp(gaps.mean()):.2f} ± {gaps.std() / np.sqrt(len(gaps)):.0%}"
        print(f"{name:<26}{np.isfinite(times).mean():>5.0%} recovered, time × {ratio}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of benchmark data")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--time-limit", type=float, default=0.3)
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS)[1:])
    args = parser.parse_args()
    report(args.data, args.seeds, args.time_limit, args.only)
