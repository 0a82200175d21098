"""`balmer fit`: from a file to a formula."""

import argparse
import json
import shlex
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from balmer.finish.result import Result
    from balmer.formula.arrays import Floats

_EXAMPLES = """examples:
  balmer fit examples/hydrogen.csv
  balmer fit runs.xlsx --target yield --time-limit 30
  balmer fit runs.xlsx --save model.json --report report.html
  balmer fit decay.csv --sigma error --operators '+,*,exp' --json"""


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "fit",
        help="find a formula for a column of a table",
        description="Find a formula for a column of a table. The search stops by itself.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("file", metavar="FILE", help="CSV, TSV, Excel or Parquet, or - for standard input")
    add("--target", metavar="NAME", help="the column to explain (default: the last)")
    add("--inputs", metavar="A,B", type=_names, help="the columns to use (default: all others)")
    add("--sigma", metavar="NAME", help="the column of the target's standard errors")
    add("--time-limit", metavar="SECONDS", type=float, help="stop after this long")
    add("--max-evals", metavar="N", type=int, help="stop after fitting this many candidates")
    add("--seed", metavar="N", type=int, default=0, help="the random seed (default: 0)")
    add("--jobs", metavar="N", type=int, help="threads (default: all cores)")
    add("--operators", metavar="A,B", type=_names, help="the operators allowed, such as '+,*,exp'")
    add("--max-size", metavar="N", type=int, help="the most nodes in a formula")
    add("--save", metavar="MODEL.json", help="write the model, for predict and export")
    add("--report", metavar="OUT.html", help="write a page with plots and code that works offline")
    add("--json", action="store_true", help="print one JSON object")


def _note(message: str) -> None:
    print(message, file=sys.stderr)


def run(options: argparse.Namespace) -> None:
    from balmer.io.writing import check_outputs, write_atomically

    check_outputs([options.save, options.report], [options.file])

    from balmer.checks import check_table
    from balmer.discovery import Settings, discover
    from balmer.display import live_front
    from balmer.formula.operators import operators_named
    from balmer.io.columns import select
    from balmer.io.models import Model, write_model
    from balmer.io.tables import read_table
    from balmer.numeric.compiler import on_compile

    given = {
        "time_limit": options.time_limit,
        "max_evals": options.max_evals,
        "random_state": options.seed,
        "n_jobs": options.jobs,
        "operators": options.operators,
        "max_size": options.max_size,
    }
    given = {name: value for name, value in given.items() if value is not None}
    settings = Settings(**given)
    if options.operators is not None:
        operators_named(options.operators)
    table = read_table(options.file)
    extra = [options.sigma] if options.sigma else []
    X, y, _, notes = select(table, options.target, options.inputs, extra)
    names, target = list(X.columns), str(y.name)
    check_table(X.to_numpy(), y.to_numpy(), names, target)
    sigma = _sigma(table.loc[y.index], options.sigma) if options.sigma else None
    for note in notes:
        _note(note)

    compiling = "Compiling the search for this machine. That happens once, and takes about 15 s."
    started = time.perf_counter()
    with on_compile(lambda: _note(compiling)), live_front() as progress:
        result = discover(
            X.to_numpy(), y.to_numpy(), names, target, settings, sigma=sigma, progress=progress
        )
    _show(result, options.json)
    if result.evaluations:
        replay = f"--seed {result.seed} --max-evals {result.evaluations}"
        _note(f"Done in {time.perf_counter() - started:.1f} s. To repeat this run, add {replay}")
    if options.save:
        write_model(options.save, Model(result, "SymbolicRegressor", given))
        _note(f"Saved the model as {options.save}")
    if options.report:
        from balmer.report.page import report_page

        command = _replay(options, result)
        page = report_page(result, X.to_numpy(), y.to_numpy(), sigma, notes, command)
        write_atomically(options.report, page)
        _note(f"Wrote the report to {options.report}")
    _note(_next_step(options, result))


def _sigma(table: "pd.DataFrame", name: str) -> "Floats":
    """A bad value is refused here, where its row can be named as the file numbers it."""
    from balmer.io.columns import numeric_columns

    sigma = numeric_columns(table, [name]).iloc[:, 0]
    if len(wrong := sigma[sigma <= 0]):
        place = f"{wrong.iloc[0]:g} in row {wrong.index[0]}"
        raise ValueError(f"Column {sigma.name!r} holds {place}, but an error must be positive.")
    return sigma.to_numpy()


def _replay(options: argparse.Namespace, result: "Result", **changes: Any) -> str:
    """The command that repeats the search on any number of cores, and with no clock."""
    kept = ("target", "inputs", "sigma", "operators", "max_size", "seed")
    values = {name: getattr(options, name) for name in kept}
    values |= {"max_evals": result.evaluations or None, **changes}
    words = ["balmer", "fit", options.file]
    for name, value in values.items():
        if value is not None:
            flag = "--" + name.replace("_", "-")
            text = ",".join(value) if isinstance(value, list) else str(value)
            words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return shlex.join(words)


def _next_step(options: argparse.Namespace, result: "Result") -> str:
    if options.save:
        return f"Next, for new rows: {shlex.join(['balmer', 'predict', options.save, 'NEW.csv'])}"
    stem = "model" if options.file == "-" else Path(options.file).stem
    # A suggestion must not overwrite anything.
    while Path(f"{stem}.json").exists() or Path(f"{stem}.html").exists():
        stem += "-new"
    report = None if options.report else f"{stem}.html"
    command = _replay(options, result, save=f"{stem}.json", report=report)
    return f"Next, to keep the model{' and see plots' if report else ''}: {command}"


def _show(result: "Result", as_json: bool) -> None:
    from rich.console import Console

    from balmer.display import as_text, render
    from balmer.io.writing import show

    if as_json:
        show(json.dumps(_summary(result), indent=2))
    elif sys.stdout.isatty():
        Console().print(render(result))
    else:
        show(as_text(result))


def _summary(result: "Result") -> dict[str, Any]:
    from balmer.formula.symbolic import sympy_text

    front = result.front()
    for index, record in enumerate(front):
        record["equation"] = sympy_text(result.formula(index), result.names)
    return {
        "target": result.target,
        "formula": front[result.chosen]["equation"],
        "verdict": result.verdict,
        "explanation": result.explanation,
        "constants": result.constants(),
        "noise": result.noise.model,
        "equations": front,
        "chosen": result.chosen,
        "leap": result.leap(),
        "seed": result.seed,
        "evaluations": result.evaluations,
    }
