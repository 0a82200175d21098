"""Run trials on workers, keeping each result as a line of JSON so that a run can resume."""

import argparse
import json
import queue
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from benchmarks import peers
from benchmarks.worker import Worker

RESULTS = Path(__file__).with_name("results")


def argument_parser(description, seeds, systems=tuple(peers.SYSTEMS)):
    """The options that all benchmarks share."""
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="the folder of benchmark data")
    add("--system", choices=systems, default="balmer")
    add("--tag", default="default", help="names the results file; runs already in it are kept")
    add("--results", type=Path, default=RESULTS, metavar="DIR", help="the folder of results")
    add("--seeds", type=int, default=seeds, metavar="N", help="how many seeds to run")
    add("--first-seed", type=int, default=0, metavar="N", help="tuning used those under 100")
    add("--time-limit", type=float, nargs="+", default=[10.0], metavar="SECONDS")
    add("--every", type=int, default=1, metavar="N", help="take every Nth problem")
    add("--only", nargs="+", metavar="NAME", help="take these problems")
    add("--jobs", type=int, default=1, help="runs at a time, each on one core")
    add("--memory", type=float, default=4000, metavar="MB", help="the cap for one run")
    return parser


def select(names, args):
    """The names that --only and --every leave."""
    if unknown := set(args.only or ()) - set(names):
        raise ValueError(f"no problem is called {', '.join(sorted(unknown))}")
    return [name for name in names if not args.only or name in args.only][:: args.every]


def read(path):
    """The records of a results file. A line cut short by an interruption is skipped."""
    lines = path.read_text().splitlines() if path.exists() else []
    return [json.loads(line) for line in lines if _is_whole(line)]


def run(trials, perform, args):
    """One record for each trial, in order: the trial and what `perform(trial, worker)` adds.

    A trial is a dict of everything that identifies a run. All are for one system.
    """
    path = args.results / f"{args.tag}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    records = {_key(record["trial"]): record for record in read(path)}
    pending = [trial for trial in trials if _key(trial) not in records]
    workers = [Worker(trial["system"], args.memory) for trial in pending[: args.jobs]]
    idle = queue.SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def attempt(trial):
        worker = idle.get()
        try:
            return {"trial": trial, **perform(trial, worker)}
        finally:
            idle.put(worker)

    pool = ThreadPoolExecutor(args.jobs)
    try:
        with path.open("a") as file:
            if file.tell() and not path.read_bytes().endswith(b"\n"):
                file.write("\n")
            futures = [pool.submit(attempt, trial) for trial in pending]
            for count, future in enumerate(as_completed(futures), 1):
                record = future.result()
                records[_key(record["trial"])] = record
                file.write(json.dumps(record) + "\n")
                file.flush()
                if sys.stderr.isatty():
                    print(f"{count}/{len(pending)}", end="\r", file=sys.stderr)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.close()
    return [records[_key(trial)] for trial in trials]


def _key(trial):
    return json.dumps(trial, sort_keys=True)


def _is_whole(line):
    try:
        json.loads(line)
    except json.JSONDecodeError:
        return False
    return True
