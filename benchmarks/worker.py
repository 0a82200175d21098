"""A long-lived process that fits one system, so that start-up is paid once and timed apart."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import sympy

from benchmarks import peers

ONE_CORE = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA", "JULIA")}
START_SECONDS = 900
GRACE_SECONDS = 20


class WorkerLost(Exception):
    """The process crashed, or was ended for passing its time or memory cap."""


class Worker:
    """The runner's handle on the process, which starts on demand and again after it is lost."""

    def __init__(self, system, megabytes):
        self.system, self.megabytes = system, megabytes
        self.process = self.pid = None

    def fit(self, X, y, seconds, seed, X_test=None, known=None):
        """The reply of `_fit`, or {"error": why}."""
        if self.process is None:
            self._start()
        request = {"X": X.tolist(), "y": y.tolist(), "dtype": X.dtype.name}
        request |= {"seconds": seconds, "seed": seed, "known": known or {}}
        request["X_test"] = None if X_test is None else X_test.tolist()
        started = time.monotonic()
        try:
            self.process.stdin.write(json.dumps(request).encode() + b"\n")
            self.process.stdin.flush()
            return self._receive(2 * seconds + GRACE_SECONDS)
        except (WorkerLost, BrokenPipeError) as error:
            self.close()
            spent = time.monotonic() - started
            return {"error": str(error), "wall": spent, "cpu": spent}

    def close(self):
        process, self.process, self.pid = self.process, None, None
        if process is not None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            with contextlib.suppress(BrokenPipeError), process:
                pass

    def _start(self):
        started = time.monotonic()
        self.process = subprocess.Popen(
            [*peers.python(self.system), "-m", "benchmarks.worker", self.system],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=Path(__file__).parent.parent,
            env=os.environ | ONE_CORE | {"PYTHONWARNINGS": "ignore"},
            start_new_session=True,
        )
        try:
            self.pid = self._receive(START_SECONDS)["pid"]
        except WorkerLost as error:
            self.close()
            raise WorkerLost(f"{self.system} did not start: {error}") from None
        print(f"{self.system} started in {time.monotonic() - started:.1f} s", file=sys.stderr)

    def _receive(self, seconds):
        deadline, replies = time.monotonic() + seconds, self.process.stdout
        while not select.select([replies], [], [], 0.1)[0]:
            if time.monotonic() > deadline:
                raise WorkerLost("time cap")
            if self._resident_megabytes() > self.megabytes:
                raise WorkerLost("memory cap")
        if line := replies.readline():
            return json.loads(line)
        raise WorkerLost("crash")

    def _resident_megabytes(self):
        # A limit on address space would stop Julia and LLVM, which reserve far more than they use.
        try:
            pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        except OSError:
            return 0
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def _fit(system, X, y, dtype, seconds, seed, X_test, known):
    """Times, verdict, evals, the formula as SymPy's `srepr`, and predictions for X_test."""
    X, y, reply = np.array(X, dtype), np.array(y, dtype), {}
    wall, cpu = time.perf_counter(), time.process_time()
    try:
        try:
            model = peers.fit(system, X, y, seconds, seed, **known)
        finally:
            reply |= {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
        reply |= {"verdict": model.verdict, "evals": model.evals, "dimensional": model.dimensional}
        if model.formula:
            reply["formula"] = sympy.srepr(model.formula())
        if X_test is not None:
            reply["predictions"] = np.ravel(model.predict(np.array(X_test, dtype))).tolist()
    except Exception as error:
        reply["error"] = f"{type(error).__name__}: {error}"
    return reply


def _serve(system):
    # Peers print from compiled code, and Julia makes standard input non-blocking.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    for descriptor in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    rng = np.random.default_rng(0)
    # Noise and a single column take other paths, which may each need compiling.
    for columns, noise in ((2, 0.1), (2, 0.0), (1, 0.0)):
        X = rng.uniform(1, 3, (500, columns))
        y = 2.5 * X[:, 0] * np.exp(-X[:, -1]) + noise * rng.standard_normal(len(X))
        peers.fit(system, X, y, 1.0, 0).predict(X)
    if system == "balmer":
        peers.fit(system, X, y, 0.1, 0, X_units=["m"], y_units="m")
    print(json.dumps({"pid": os.getpid()}), file=replies, flush=True)
    for line in requests:
        print(json.dumps(_fit(system, **json.loads(line))), file=replies, flush=True)


if __name__ == "__main__":
    _serve(sys.argv[1])
