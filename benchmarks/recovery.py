"""Count the laws of a suite that a system recovers."""

from collections import Counter
from dataclasses import fields

import sympy

from benchmarks import laws, peers, runner
from benchmarks.parametric import size
from benchmarks.worker import WorkerLost

OVERRUN = 1.1


def perform(trial, law, worker):
    """Draw the table, fit it and judge the formula."""
    problem = laws.sample(law, trial["seed"], **trial["variant"])
    known = {}
    if trial["variant"].get("units"):
        known = {"X_units": [each.unit for each in problem.law.variables], "y_units": law.unit}
    record = worker.fit(problem.X, problem.y, trial["time_limit"], trial["seed"], known=known)
    record["law"] = str(problem.law.formula)
    if "error" in record or "formula" not in record:
        return record | {"failed": "error"}
    formula = sympy.sympify(record["formula"])
    failed = problem.judge(formula, as_returned=trial["system"] not in peers.PEERS)
    return record | {"formula": str(formula), "size": size(formula), "failed": failed}


def is_late(record):
    return record["wall"] > OVERRUN * record["trial"]["time_limit"]


def cause_of_miss(record):
    """Why a run does not count, or None. Peers may overrun, as their clocks are coarse."""
    late = is_late(record) and record["trial"]["system"] not in peers.PEERS
    return record["failed"] or ("late" if late else None)


def report(records):
    """The misses and then the summary, for runs that differ only in law and seed."""
    misses = [record for record in records if cause_of_miss(record)]
    lines = []
    for miss in misses:
        trial = miss["trial"]
        lines += [
            f"{trial['name']}, seed {trial['seed']}: {cause_of_miss(miss)}, {miss['wall']:.2f} s",
            f"    law  {miss['law']}",
            f"    got  {miss.get('error') or miss.get('formula')}",
        ]
    trial, runs, found = records[0]["trial"], len(records), len(records) - len(misses)
    seeds = len({record["trial"]["seed"] for record in records})
    cpu = sum(record["cpu"] for record in records)
    causes = Counter(map(cause_of_miss, misses)).most_common()
    exact = [record for record in records if record.get("verdict") == "exact"]
    variant = "".join(f", {name} {value}" for name, value in trial["variant"].items())
    lines += [
        f"{trial['system']} on {trial['suite']}{variant}, {trial['time_limit']:g} s: "
        f"{found / seeds:.4g} of {runs // seeds} laws ({found / runs:.1%}), seeds: {seeds}",
        f"  {found / cpu:.3g} laws per CPU second; {cpu / runs:.3g} CPU seconds per run",
        f"  misses: {', '.join(f'{count} {cause}' for cause, count in causes) or 'none'}",
        f"  over the time limit by more than 10%: {sum(map(is_late, records))}",
        f'  called "exact" but not the law: {sum(bool(r["failed"]) for r in exact)}'
        f" of {len(exact)}",
    ]
    if trial["variant"].get("units"):
        lines.append(f"  with a constant that has a unit: {sum(r['dimensional'] for r in records)}")
    return "\n".join(lines)


def main(argv=None):
    parser = runner.argument_parser(__doc__, seeds=1)
    suites = ", ".join([*laws.PUBLISHED, *laws.APPLIED, "random", "random-N"])
    parser.add_argument("suite", help=suites)
    options = fields(laws.Variant)
    for option in options:
        kind = {"action": "store_true"} if option.type is bool else {"type": option.type}
        parser.add_argument(f"--{option.name}", default=option.default, **kind, **option.metadata)
    args = parser.parse_args(argv)
    variant = {o.name: vars(args)[o.name] for o in options if vars(args)[o.name] != o.default}
    try:
        suite = {law.name: law for law in laws.load(args.suite, args.data)}
        common = {"system": args.system, "suite": args.suite, "variant": variant}
        trials = [
            common | {"time_limit": limit, "seed": seed, "name": name}
            for limit in args.time_limit
            for seed in range(args.first_seed, args.first_seed + args.seeds)
            for name in runner.select(list(suite), args)
        ]
        records = runner.run(
            trials, lambda trial, worker: perform(trial, suite[trial["name"]], worker), args
        )
    except (ValueError, OSError, WorkerLost) as error:
        parser.exit(2, f"{error}\n")
    for limit in args.time_limit:
        print(report([record for record in records if record["trial"]["time_limit"] == limit]))


if __name__ == "__main__":
    main()
