"""Speed on one core: candidates a second, whole commands from start to exit, and peak memory.

`benchmarks.evaluator` times the evaluator alone, and `benchmarks.nist` checks the fitter.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import balmer

_BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def table(rows, noise):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 5, (rows, 4)), columns=list("abcd"))
    return X.assign(y=(X.a * X.b + np.sin(X.c)) * (1 + noise * rng.standard_normal(rows)))


def candidates_a_second(evaluations):
    """With noise there is no exact law to end the search early."""
    X = table(64, noise=0.01)
    y = X.pop("y")
    balmer.SymbolicRegressor(max_evals=1, n_jobs=1).fit(X, y)
    started = time.process_time()
    model = balmer.SymbolicRegressor(max_evals=evaluations, n_jobs=1, random_state=0).fit(X, y)
    return model.n_evals_ / (time.process_time() - started)


def measure(label, folder, *arguments):
    """Run a command whose machine code is cached in this folder."""
    variables = {**os.environ, "NUMBA_CACHE_DIR": str(folder)}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-m", "balmer", *arguments]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=variables, **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"balmer {' '.join(arguments)} failed.")
    wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    megabytes = usage.ru_maxrss * _BYTES_PER_RSS_UNIT / 1e6
    print(f"{label:<32}{wall:>8.2f}{cpu:>8.2f}{megabytes:>9.0f}")


def report(evaluations, time_limit):
    # A child's peak memory starts at its parent's, so the commands run while this one is small.
    print(f"{'whole process':<32}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table(200, noise=0).to_csv(folder / "easy.csv", index=False)
        table(10_000, noise=0.1).to_csv(folder / "large.csv", index=False)
        measure("first fit, with compilation", folder, "fit", "easy.csv", "--jobs=1")
        measure("later fit", folder, "fit", "easy.csv", "--jobs=1")
        measure("--help", folder, "--help")
        for jobs in (1, 8):
            limits = f"--jobs={jobs}", f"--time-limit={time_limit}"
            measure(f"10,000 noisy rows, --jobs {jobs}", folder, "fit", "large.csv", *limits)
    print(f"Fitted candidates a CPU second, 64 rows: {candidates_a_second(evaluations):,.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--max-evals", type=int, default=500_000, help="for the 64 rows")
    parser.add_argument("--time-limit", type=float, default=10, help="for the 10,000 rows")
    args = parser.parse_args()
    report(args.max_evals, args.time_limit)
