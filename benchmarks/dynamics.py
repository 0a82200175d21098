"""Count the systems of differential equations that are recovered from raw time series."""

import json
import subprocess
import time
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import sympy
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

from balmer.dynamics.odes.rounds import discover_ode
from balmer.dynamics.series import Series, Trajectory
from balmer.formula.arrays import evaluate, input_slopes
from balmer.formula.symbolic import to_sympy
from balmer.search.islands.epoch import run_epoch
from balmer.settings import Settings
from benchmarks import dynamics_problems, peers, runner
from benchmarks.parametric import size
from benchmarks.recovery import OVERRUN

SUITES = ("odebench", "own", "own-tune", "own-test", "lorenz", "third-order", "lynx-hare")


def discover(t, trajectories, order, trial, states=None):
    """The results, and the seconds that they took and were allowed."""
    count = trajectories.shape[2]
    series = Series(
        tuple(Trajectory(t, x, np.zeros((len(t), 0))) for x in trajectories),
        states or tuple(f"x{index}" for index in range(count)),
    )
    evals, seconds = (trial[key] and trial[key] * count for key in ("max_evals", "time_limit"))
    settings = Settings(time_limit=seconds, max_evals=evals, random_state=trial["seed"], n_jobs=1)
    run_epoch.prepare()
    wall, cpu = time.perf_counter(), time.process_time()
    results = discover_ode(series, order, settings).results
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    late = bool(seconds) and wall > OVERRUN * seconds
    return results, {"wall": wall, "cpu": cpu, "late": late, "evals": results[0].evaluations}


def perform(trial, problem):
    t, trajectories = problem.observe(trial["noise"], trial["seed"])
    results, record = discover(t, trajectories, problem.order, trial)
    names = [*map(str, problem.states), "t"]
    formulas = [to_sympy(result.formula(), names) for result in results]
    formulas = [
        each.subs({x: sympy.Symbol(x.name) for x in each.free_symbols}) for each in formulas
    ]
    return record | {
        "formulas": list(map(str, formulas)),
        "failed": [problem.judge(*each, trial["noise"]) for each in enumerate(formulas)],
        "verdicts": [result.verdict for result in results],
    }


def perform_peer(trial, problem):
    """PySINDy's best setting, chosen knowing the answer."""
    t, trajectories = problem.observe(trial["noise"], trial["seed"])
    request = json.dumps(trial | {"t": t.tolist(), "trajectories": trajectories.tolist()})
    command = [*peers.python("pysindy"), "-m", "benchmarks.dynamics_peer"]
    options = {"input": request, "text": True, "cwd": Path(__file__).parent.parent}
    reply = json.loads(
        subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout
    )

    @cache
    def values(term):
        return dynamics_problems.evaluate(sympy.sympify(term), problem.fresh)

    @cache
    def failure(index, terms):
        """Rule 1 refits every coefficient, so only the terms matter."""
        law = problem.laws[index]
        if not 0 < len(terms) <= size(law):
            return "size"
        columns, y = np.column_stack(list(map(values, terms))), values(law)
        weights = np.linalg.lstsq(columns / np.abs(columns).max(axis=0), y)[0]
        weights /= np.abs(columns).max(axis=0)
        if not np.abs(columns @ weights - y).max() < 1e-6 * np.abs(y).max():
            return "form"
        formula = sum(
            float(w) * sympy.sympify(term) for w, term in zip(weights, terms, strict=True)
        )
        return problem.judge(index, formula, trial["noise"], as_returned=False)

    def failures(setting):
        return [failure(index, tuple(terms)) for index, terms in enumerate(reply["fits"][setting])]

    best = min(reply["fits"], key=lambda setting: sum(map(bool, failures(setting))))
    record = {"wall": reply["cpu"], "cpu": reply["cpu"], "late": False, "setting": best}
    formulas = [", ".join(terms) for terms in reply["fits"][best]]
    return record | {"formulas": formulas, "failed": failures(best), "verdicts": []}


def report(records, problems):
    lines, causes = [], Counter()
    for record in records:
        trial = record["trial"]
        if cause := next(filter(None, record["failed"]), "late" if record["late"] else None):
            causes[cause] += 1
            lines.append(f"{trial['name']}, seed {trial['seed']}: {cause}, {record['wall']:.1f} s")
        laws = problems[trial["name"]].laws
        for law, formula, failed in zip(laws, record["formulas"], record["failed"], strict=True):
            lines += [f"    law  {law}", f"    got  {formula}"] if failed else []
    runs, seeds = len(records), len({record["trial"]["seed"] for record in records})
    exact = [
        failed
        for record in records
        for verdict, failed in zip(record["verdicts"], record["failed"], strict=False)
        if verdict == "exact"
    ]
    lines += [
        f"{trial['system']} on {trial['suite']}, noise {trial['noise']:g}: "
        f"{(runs - causes.total()) / seeds:.4g} of {runs // seeds} systems, seeds: {seeds}",
        f"  {sum(record['cpu'] for record in records) / runs:.3g} CPU seconds per system",
        f"  misses: {', '.join(f'{n} {cause}' for cause, n in causes.most_common()) or 'none'}",
        f'  equations called "exact" but not the law: {sum(map(bool, exact))} of {len(exact)}',
    ]
    return "\n".join(lines)


def lynx_and_hare(data, trial):
    """The model, and how well one simulation of all 21 years, from its best start, follows them."""
    table = np.loadtxt(data / "lynx_hare.csv", delimiter=",", skiprows=1)
    years, counts = table[:, 0], table[:, 1:]
    results = discover(years, counts[None], 1, trial, ("lynx", "hare"))[0]

    def slopes(t, x):
        return [evaluate(result.formula(), np.array([[*x, t]]))[0] for result in results]

    def simulate(start):
        return solve_ivp(slopes, years[[0, -1]], start, t_eval=years, rtol=1e-8).y.T

    path = simulate(least_squares(lambda start: (simulate(start) - counts).ravel(), counts[0]).x)
    lines = []
    for k, result in enumerate(results):
        fit = 1 - np.mean((path - counts)[:, k] ** 2) / counts[:, k].var()
        coupling = input_slopes(result.formula(), table[:, [1, 2, 0]])[:, 1 - k].mean()
        ours, theirs = (
            [int(years[a + x[a : a + 10, k].argmax()]) for a in (0, 10)] for x in (path, counts)
        )
        lines += [
            f"{result.target} = {result.text()}  ({result.verdict})",
            f"  R² {fit:.3f}; peaks in {ours}, measured {theirs}; coupling {coupling:+.2g}",
        ]
    return "\n".join(lines)


def main(argv=None):
    parser = runner.argument_parser(__doc__, seeds=1, systems=("balmer", "pysindy"))
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--noise", type=float, nargs="+", default=[0.0])
    parser.add_argument("--max-evals", type=int, metavar="N", help="in place of the time limit")
    parser.add_argument(
        "--grid", type=int, choices=(36, 576), default=36, help="PySINDy's settings"
    )
    parser.epilog = "Limits are for each equation."
    args = parser.parse_args(argv)
    if len(args.time_limit) > 1:
        parser.error("give one time limit")
    limits = {
        "max_evals": args.max_evals,
        "time_limit": None if args.max_evals else args.time_limit[0],
    }
    common = {"system": args.system, "suite": args.suite, **limits}
    common |= {"grid": args.grid} if args.system == "pysindy" else {}
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    attempt = perform if args.system == "balmer" else perform_peer
    try:
        if args.suite == "lynx-hare":
            for seed in seeds:
                print(lynx_and_hare(args.data or Path(), common | {"seed": seed}))
            return
        problems = {each.name: each for each in dynamics_problems.load(args.suite, args.data)}
        for noise in args.noise:
            trials = [
                common | {"noise": noise, "seed": seed, "name": name}
                for seed in seeds
                for name in runner.select(list(problems), args)
            ]
            records = runner.run(
                trials, lambda trial, _: attempt(trial, problems[trial["name"]]), args
            )
            print(report(records, problems), flush=True)
    except (ValueError, OSError) as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
