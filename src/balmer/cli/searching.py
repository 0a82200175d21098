"""What the commands that search have in common: options, progress and the printed answer."""

import argparse
import json
import shlex
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from balmer.finish.result import Result
    from balmer.io.models import Model

# Options that do not change the result, or that a repeat replaces.
_NOT_REPEATED = ("time_limit", "max_evals", "jobs", "checkpoint", "scheduler", "save", "report")
_CONSTRAINTS = ("costs", "nesting", "integer_exponents", "required")
_SHAPES = ("positive", "increasing", "decreasing")


def _names(text: str) -> list[str]:
    """Split at the commas that stand outside brackets."""
    items, depth = [""], 0
    for sign in text:
        depth += (sign in "([") - (sign in ")]")
        if sign == "," and depth <= 0:
            items.append("")
        else:
            items[-1] += sign
    return [item.strip() for item in items if item.strip()]


NAMES: dict[str, Any] = {"type": _names, "action": "extend"}  # an option that takes a list


def add_search_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("search").add_argument
    add("--time-limit", metavar="SECONDS", type=float, help="stop after this long")
    add("--max-evals", metavar="N", type=int, help="stop after fitting this many candidates")
    add("--seed", metavar="N", type=int, default=0, help="the random seed (default: 0)")
    add("--jobs", metavar="N", type=int, help="threads (default: all cores)")
    add("--checkpoint", metavar="FILE", help="save the search as it runs, and resume from there")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster of this scheduler")

    add = parser.add_argument_group("what you know").add_argument
    add("--template", metavar="FORMULA", action="append", help="such as 'f(P)*exp(-E/T); E > 0'")
    add("--guess", metavar="FORMULA", action="append", help="a formula to start from; repeatable")
    add("--loss", metavar="NAME", help="such as absolute, huber, 'quantile(0.9)' or poisson")
    add("--operators", metavar="A,B", **NAMES, help="such as '+,*,exp,gauss(u) = exp(-u**2)'")
    add("--max-size", metavar="N", type=int, help="the most nodes in a formula")
    add("--costs", metavar="OP=N,…", **NAMES, help="nodes that an operator counts as")
    add("--nesting", metavar="N", type=int, help="the most functions inside one another")
    add("--integer-exponents", action="store_true", help="allow no roots or other real powers")
    add("--required", metavar="A,B", **NAMES, help="variables that the formula must use")
    add("--positive", action="store_true", help="over the data's range, the formula is positive")
    add("--increasing", metavar="A,B", **NAMES, help="it never falls as these rise")
    add("--decreasing", metavar="A,B", **NAMES, help="it never rises with these")

    add = parser.add_argument_group("output").add_argument
    add("--save", metavar="MODEL.json", help="write the model, for predict and export")
    add("--report", metavar="OUT.html", help="write a page with plots and code that works offline")
    add("--json", action="store_true", help="print one JSON object")


def estimator_options(options: argparse.Namespace) -> dict[str, Any]:
    """Those that were given, as Python names them."""
    values = vars(options) | {"costs": options.costs and dict(map(_cost, options.costs))}
    constraints = {
        name: values[name]
        for name in _CONSTRAINTS + _SHAPES
        if values[name] is not None and values[name] is not False
    }
    templates = options.template or [None]
    given = {
        "time_limit": options.time_limit,
        "max_evals": options.max_evals,
        "random_state": options.seed,
        "n_jobs": options.jobs,
        "checkpoint": options.checkpoint,
        "executor": options.scheduler,
        "template": templates if templates[1:] else templates[0],
        "guesses": options.guess,
        "operators": options.operators,
        "max_size": options.max_size,
        "loss": options.loss,
        "constraints": constraints or None,
    }
    return {name: value for name, value in given.items() if value is not None}


def _cost(text: str) -> tuple[str, float]:
    name, _, cost = text.partition("=")
    try:
        return name.strip(), float(cost)
    except ValueError:
        raise ValueError(f"Write a cost as in sin=3, not {text!r}.") from None


def note(message: str) -> None:
    print(message, file=sys.stderr)


@contextmanager
def progress() -> Iterator[Any]:
    """A callback for the search. Warnings become notes."""
    import warnings

    from balmer.display import live_front
    from balmer.numeric.compiler import on_compile

    compiling = "Compiling for this machine. That happens once, and takes about 15 s."
    started = time.perf_counter()
    with on_compile(lambda: note(compiling)), live_front() as callback, warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: note(str(message))
        yield callback
    note(f"Done in {time.perf_counter() - started:.1f} s.")


def deliver(
    model: "Model", command: Sequence[str], options: argparse.Namespace, page: Callable[[str], str]
) -> None:
    """Print, save and report. `page` is given the command that repeats the run."""
    from balmer.io.models import write_model
    from balmer.io.writing import write_atomically

    results, evaluations = model.results, model.results[0].evaluations
    _show(results, options.json, as_lists=model.kind != "table" or len(results) > 1)
    if options.save:
        write_model(options.save, model)
        note(f"Saved the model as {options.save}")
    if options.report:
        again = _replay(command, options, max_evals=evaluations or None)
        write_atomically(options.report, page(again))
        note(f"Wrote the report to {options.report}")
    note(_next_step(command, options, evaluations))


def _replay(command: Sequence[str], options: argparse.Namespace, **changes: Any) -> str:
    """The command that repeats the search on any number of cores, given `max_evals`."""
    skipped = (*_NOT_REPEATED, "json", "run", "file", "files")
    values = {name: value for name, value in vars(options).items() if name not in skipped}
    words = ["balmer", *command]
    for name, value in (values | changes).items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            joined = ",".join(value) if isinstance(value, list) else str(value)
            for text in value if name in ("template", "guess", "target") else [joined]:
                words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return shlex.join(words)


def _next_step(command: Sequence[str], options: argparse.Namespace, evaluations: int) -> str:
    repeat = f"To repeat this run, add --seed {options.seed} --max-evals {evaluations}\n"
    repeat *= evaluations > 0
    if options.save:
        words = ["balmer", "predict", options.save, "NEW.csv"]
        return f"{repeat}Next, for new rows: {shlex.join(words)}"
    stem = "model" if command[1] == "-" else Path(command[1]).stem
    # A suggestion must not overwrite anything.
    while Path(f"{stem}.json").exists() or Path(f"{stem}.html").exists():
        stem += "-new"
    report = None if options.report else f"{stem}.html"
    outputs = {"save": f"{stem}.json", "report": report}
    again = _replay(command, options, max_evals=evaluations or None, **outputs)
    return f"{repeat}Next, to keep the model{' and see plots' if report else ''}: {again}"


def _show(results: Sequence["Result"], as_json: bool, as_lists: bool) -> None:
    """With `as_lists`, JSON has one item for each result under every key that is a formula's."""
    from rich.console import Console

    from balmer.display import as_text, render
    from balmer.finish.result import weakest
    from balmer.io.records import as_json_data
    from balmer.io.writing import show

    if as_json:
        each = list(map(_summary, results))
        summary: dict[str, Any] = (
            {key: [one[key] for one in each] for key in each[0]} if as_lists else each[0]
        )
        verdicts = [result.verdict for result in results]
        summary |= {"verdicts": verdicts} if as_lists else {}
        summary["verdict"] = weakest(verdicts)
        summary |= {"seed": results[0].seed, "evaluations": results[0].evaluations}
        show(json.dumps(as_json_data(summary), indent=2))
    elif sys.stdout.isatty():
        for place, result in enumerate(results):
            Console().print(*[""] * bool(place), render(result))
    else:
        show("\n\n".join(map(as_text, results)))


def _summary(result: "Result") -> dict[str, Any]:
    from balmer.formula.symbolic import sympy_text

    front = result.front()
    for index, record in enumerate(front):
        record["equation"] = sympy_text(*result.written_out(index))
    return {
        "target": result.target,
        "formula": front[result.chosen]["equation"],
        "explanation": result.explanation,
        "constants": result.constants(),
        "noise": result.noise.model,
        "equations": front,
        "chosen": result.chosen,
        "leap": result.leap(),
    }
