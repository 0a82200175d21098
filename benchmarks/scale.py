"""Big and wide tables, many cores, Dask, kills, time limits, memory and fuzzing, each by name.

Each runs in a process of its own. Memory is read from /proc, and kills use fork, so this is for
Linux. Throughputs and time limits need a quiet machine.
"""

import argparse
import math
import multiprocessing
import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import sympy

from balmer import SymbolicRegressor
from balmer.budget import checkpoint
from balmer.discovery import Table, discover
from balmer.settings import Settings
from benchmarks import fuzzing, judge
from benchmarks.parametric import evaluate

FORK = multiprocessing.get_context("fork")
BIG_LAW = "2.37*x0*x1/x2 + 1.3*sin(x3)"
WIDE_LAWS = (
    "x17*x503/x998",
    "x17*x503 + sin(x998)",
    "2.5*x17*exp(-x503/x998)",
    "x17/sqrt(x503**2 + x998**2)",
    "x17*cos(x503*x998/3)",
)


def table(law, rows, columns, noise=0.0, seed=0):
    """Inputs in U(1, 5). The noise is a share of the target's root mean square."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(1, 5, (rows, columns))
    y = sympy.lambdify(sympy.symbols(f"x:{columns}"), law)(*X.T)
    return X, y + noise * judge.rms(y) * rng.standard_normal(rows)


def endless():
    """With noise there is no exact law to end the search early."""
    return table("x0*x1 + sin(x2)", 64, 4, noise=0.01)


def fit(X, y, **options):
    """The model, and the wall and CPU seconds that it took."""
    wall, cpu = time.perf_counter(), time.process_time()
    model = SymbolicRegressor(**{"random_state": 0, "n_jobs": 1, **options}).fit(X, y)
    return model, time.perf_counter() - wall, time.process_time() - cpu


def watched_fit(X, y, progress, **options):
    names = tuple(f"x{i}" for i in range(X.shape[1]))
    return discover(Table(X, {"y": y}, names), Settings(random_state=0, **options), progress)[0]


def megabytes(key="VmRSS"):
    return int(Path("/proc/self/status").read_text().split(f"{key}:")[1].split()[0]) / 1000


def recover(law, rows, columns, noise, seconds):
    X, y = table(law, rows, columns, noise)
    model, wall, cpu = fit(X, y, time_limit=seconds)
    fresh, law = table(law, judge.ROWS, columns, seed=1), sympy.sympify(law)
    fault = judge.judge(model.sympy(), law, fresh[0], evaluate(law, fresh[0]), noise=noise)
    print(
        f"{rows:,} × {columns:,}, {noise:.0%} noise: {fault or 'recovered'} in {wall:.2f} s "
        f"({cpu:.2f} of CPU), {model.get_best().equation}"
    )
    return X.nbytes + y.nbytes


def big(args):
    data = recover(BIG_LAW, 10_000_000, 10, 0.05, args.seconds or 20) / 1e6
    print(f"Peak memory {megabytes('VmHWM'):,.0f} MB, for {data:,.0f} MB of data")


def wide(args):
    for noise in (0, 0.01):
        for law in WIDE_LAWS:
            recover(law, 1000, 1000, noise, args.seconds or 30)


def _rate(seconds, **options):
    model, wall, _ = fit(*endless(), time_limit=seconds, **options)
    return model.n_evals_ / wall


def cores(args):
    seconds = args.seconds or 20
    with ProcessPoolExecutor(args.jobs, FORK) as pool:
        apart = sum(pool.map(_rate, [seconds] * args.jobs))
    together = _rate(seconds, n_jobs=args.jobs)
    print(
        f"Candidates a second on {args.jobs} cores: threads {together:,.0f}, "
        f"independent processes {apart:,.0f}, ratio {together / apart:.0%}"
    )


def local_cluster(workers):
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )


def dask(args):
    work = int((args.seconds or 20) * 50_000 * args.jobs)
    threaded, wall, cpu = fit(*endless(), max_evals=work, n_jobs=args.jobs)
    with local_cluster(args.jobs) as cluster, cluster.get_client() as client:
        fit(*endless(), max_evals=1, executor=client)
        remote_cpu = -sum(client.run(time.process_time).values())
        remote, remote_wall, local_cpu = fit(*endless(), max_evals=work, executor=client)
        remote_cpu += local_cpu + sum(client.run(time.process_time).values())
    print(
        f"{work:,} candidates on {args.jobs} cores: threads {wall:.1f} s, Dask {remote_wall:.1f} s"
        f", ratio {wall / remote_wall:.0%} ({cpu / remote_cpu:.0%} by CPU time); "
        f"same result: {remote.equations_.equals(threaded.equations_)}"
    )


def killed_worker(args):
    expected = watched_fit(*endless(), None, max_evals=100_000)
    with local_cluster(2) as cluster, cluster.get_client() as client:
        victims = list(client.run(os.getpid).values())

        def kill(search):
            if victims and search.evaluations > 60_000 / len(victims):
                os.kill(victims.pop(), signal.SIGKILL)

        result = watched_fit(*endless(), kill, max_evals=100_000, executor=client)
    print(f"{2 - len(victims)} workers killed; same result: {result.front() == expected.front()}")


def _save_all_the_time(path, largest_file=resource.RLIM_INFINITY):
    checkpoint._SHORTEST_PERIOD = checkpoint._LONGEST_PERIOD = 0
    checkpoint._SHARE_OF_TIME = math.inf
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, resource.RLIM_INFINITY))
    warnings.simplefilter("ignore")
    fit(*endless(), max_evals=12_000, checkpoint=path)


def kills(args):
    """Every second kill waits for a save to begin. A limit on file size stands for a full disk."""
    expected, seconds, _ = fit(*endless(), max_evals=12_000)
    rng, same, in_saves = random.Random(0), 0, 0

    def resumes():
        model = fit(*endless(), max_evals=12_000, checkpoint=path)[0]
        path.unlink()
        return model.equations_.equals(expected.equations_)

    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "search.ckpt")
        for turn in range(50):
            (process := FORK.Process(target=_save_all_the_time, args=(path,))).start()
            time.sleep(rng.uniform(0, seconds))
            while turn % 2 and process.is_alive() and not any(path.parent.glob(".*")):
                time.sleep(1e-4)
            process.kill()
            process.join()
            in_saves += any(path.parent.glob(".*"))
            same += resumes()
        print(f"50 kills, {in_saves} of them during a save: {same} resumed to the same result")
        (process := FORK.Process(target=_save_all_the_time, args=(path, 300_000))).start()
        process.join()
        print(f"Full disk: the fit ended with status {process.exitcode}; same result: {resumes()}")


def time_limits(args):
    shapes = (64, 4), (10_000, 4), (500_000, 4), (10_000_000, 10), (1000, 1000), (1000, 10_000)
    for rows, columns in shapes:
        X, y = table(BIG_LAW, rows, columns, noise=0.05)
        for limit in [args.seconds] if args.seconds else (1, 5):
            for jobs in sorted({1, args.jobs}):
                _, wall, cpu = fit(X, y, time_limit=limit, n_jobs=jobs)
                late = " LATE" * (wall > limit + max(0.2, 0.05 * limit))
                shape = f"{rows:,} × {columns:,}"
                print(f"{shape:>16}, {jobs} jobs: {wall:.2f} s of {limit:g}, CPU {cpu:.2f}{late}")


def long_search(args):
    seconds, started, samples = args.seconds or 1800, time.perf_counter(), {}

    def sample(search):
        samples[int(10 * (time.perf_counter() - started) / seconds)] = megabytes()

    X, y = table("x0*x1 + sin(x2)", 2000, 4, noise=0.1)
    watched_fit(X, y, sample, time_limit=seconds, n_jobs=args.jobs)
    print(f"MB at each tenth of {seconds:g} s:", *(f"{mb:.0f}" for mb in samples.values()))


def many_fits(args):
    samples = []
    for seed in range(1000):
        X, y = table("x0*x1 + sin(x2)", 50 + seed % 7 * 100, 4, noise=0.1, seed=seed)
        fit(X, y, max_evals=800, n_jobs=args.jobs, random_state=seed)
        samples.append(megabytes())
    print("MB after each 100 fits:", *(f"{mb:.0f}" for mb in samples[99::100]))


def cold_cache(args):
    code = "from benchmarks.scale import *; print(fit(*endless(), max_evals=3000)[0])"
    with tempfile.TemporaryDirectory() as cache:
        options = {"env": os.environ | {"NUMBA_CACHE_DIR": cache}, "stdout": subprocess.PIPE}
        processes = [subprocess.Popen([sys.executable, "-c", code], **options) for _ in range(3)]
        outputs = [process.communicate()[0] for process in processes]
        outputs.append(subprocess.run([sys.executable, "-c", code], check=True, **options).stdout)
    print(f"Three processes at once on a cold cache, then a fourth: {len(set(outputs))} result")


def _fuzz(trial, count, *arguments):
    accepted = faults = slowest = 0
    for seed in range(count):
        started = time.process_time()
        try:
            accepted += trial(random.Random(seed), *arguments)
        except Exception as error:
            faults += 1
            print(f"  seed {seed}: {error!r:.300}", *getattr(error, "__notes__", ()))
        slowest = max(slowest, time.process_time() - started)
    print(
        f"{trial.__name__}: {count:,} inputs, {accepted:,} accepted, {faults} faults, "
        f"the slowest {slowest:.2f} s"
    )


def fuzz_formulas(args):
    _fuzz(fuzzing.try_formula, args.count or 100_000)


def fuzz_models(args):
    with tempfile.TemporaryDirectory() as name:
        _fuzz(fuzzing.try_model, args.count or 100_000, Path(name, "model.json"))


def fuzz_tables(args):
    _fuzz(fuzzing.try_table, args.count or 2000)


MEASURES = {
    measure.__name__.replace("_", "-"): measure
    for measure in (
        *(big, wide, cores, dask, killed_worker, kills, time_limits, long_search, many_fits),
        *(cold_cache, fuzz_formulas, fuzz_models, fuzz_tables),
    )
}


def _measure(name, args):
    fit(*endless(), max_evals=1)
    MEASURES[name](args)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=MEASURES)
    parser.add_argument("--seconds", type=float, help="in place of each measure's own time")
    parser.add_argument("--count", type=int, help="of generated inputs")
    parser.add_argument("--jobs", type=int, default=joblib.cpu_count(), help="cores to use")
    args = parser.parse_args()
    for name in args.names:
        os.environ["NUMBA_BOUNDSCHECK"] = str(int(name == "fuzz-tables"))
        process = multiprocessing.get_context("spawn").Process(target=_measure, args=(name, args))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(f"{name} ended with status {process.exitcode}")
