import sys

import numpy as np
import pytest

from benchmarks import measured, peers, plot, recovery, runner, worker

# Stands in for a system: the seed of a request says how to misbehave.
UNRULY = """
import json, os, sys, time
print(json.dumps({"pid": os.getpid()}), flush=True)
for line in sys.stdin:
    act = json.loads(line)["seed"]
    if act == "crash":
        os._exit(1)
    ballast = b"x" * 10**8 if act == "memory cap" else None
    time.sleep(0 if act == "behave" else 60)
    print("{}", flush=True)
"""


def record(system="balmer", name="a", limit=1.0, wall=0.5, failed=None, verdict=None):
    trial = {"system": system, "suite": "s", "variant": {}, "time_limit": limit}
    run = {"wall": wall, "cpu": wall, "failed": failed, "verdict": verdict, "law": "x0"}
    return {"trial": trial | {"seed": 0, "name": name}, **run}


def test_a_run_is_judged_and_resumes_after_an_interruption(tmp_path, capsys):
    command = ["applied", "--system", "linear", "--results", str(tmp_path), "--only"]
    path = tmp_path / "default.jsonl"
    recovery.main([*command, "taylor-rule"])
    first = runner.read(path)
    path.write_text(path.read_text() + '{"trial": {"sys')
    recovery.main([*command, "taylor-rule", "kleiber"])
    assert runner.read(path)[:-1] == first
    output = capsys.readouterr().out
    assert "1 of 2 laws" in output
    assert "kleiber, seed 0: form" in output


@pytest.mark.parametrize("command", [["feynman"], ["nonesuch"], ["applied", "--only", "nonesuch"]])
def test_mistakes_get_one_line(command, capsys):
    with pytest.raises(SystemExit, match="2"):
        recovery.main(command)
    assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.parametrize("act", ["crash", "time cap", "memory cap"])
def test_a_lost_worker_costs_one_run(act, monkeypatch):
    if act == "memory cap" and sys.platform != "linux":
        pytest.skip("memory is capped on Linux only")
    monkeypatch.setattr(peers, "python", lambda system: [sys.executable, "-c", UNRULY])
    monkeypatch.setattr(worker, "GRACE_SECONDS", 0)
    unruly, X = worker.Worker("unruly", megabytes=80), np.ones((2, 1))
    try:
        assert unruly.fit(X, X[:, 0], 0.1 if act == "time cap" else 10, act)["error"] == act
        assert unruly.fit(X, X[:, 0], 10, "behave") == {}
    finally:
        unruly.close()


def test_the_summary_counts_overruns_and_false_verdicts():
    runs = [
        record(name="a", verdict="exact"),
        record(name="b", verdict="exact", wall=1.2),
        record(name="c", verdict="exact", failed="spare"),
    ]
    summary = recovery.report(runs)
    assert "1 of 3 laws" in summary
    assert "1 late, 1 spare" in summary
    assert "not the law: 1 of 3" in summary


def test_curves_use_only_the_laws_that_every_system_ran():
    runs = [record(), record(name="b", failed="form"), record("hroch", wall=2.0, failed="form")]
    points, count = plot.curves(runs, "s")
    assert count == 1
    assert points.to_numpy().tolist() == [[0.5, 1.0], [2.0, 0.0]]
    assert len(plot.draw(points, "title").axes[0].lines) == 2


def test_scores_are_floored_at_zero():
    y = np.array([0.0, 2.0])
    assert measured.score(y, np.array([0.5, 1.5])) == 0.75
    assert measured.score(y, np.array([50, 2])) == 0
    assert measured.score(y, np.array([np.nan, 2])) == 0


def test_a_quarter_is_held_out():
    train, test = measured.split(100, seed=0)
    assert len(test) == 25
    assert sorted([*train, *test]) == list(range(100))


def test_boosting_beats_a_line_on_the_yacht_table(data_dir, tmp_path, capsys):
    assert len(measured.tables(data_dir)) == 21
    options = ["--system", "boosting", "--only", "yacht", "--seeds", "1"]
    measured.main(["--data", str(data_dir), "--results", str(tmp_path), *options])
    r2 = {run["trial"]["system"]: run["r2"] for run in runner.read(tmp_path / "default.jsonl")}
    assert 0.4 < r2["linear"] < 0.8 < r2["boosting"]
    assert "below linear regression: 0 of 1" in capsys.readouterr().out
