"""The report: one page that works offline. Python works out the numbers and page.js draws them."""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from html import escape
from importlib.metadata import version
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

import numpy as np

from balmer.discovery import Table
from balmer.dynamics import clock
from balmer.dynamics.maps import step_table
from balmer.dynamics.series import Series
from balmer.dynamics.system import System
from balmer.finish.result import Result
from balmer.formula.arrays import Floats, evaluate
from balmer.formula.text import number_text
from balmer.formula.tree import size
from balmer.formula.typeset import to_mathml
from balmer.io.export import (
    LANGUAGES,
    Typeset,
    export,
    export_system,
    function_names,
    typeset,
    typeset_state,
)
from balmer.labels import places_of
from balmer.report.courses import Panel, courses
from balmer.report.evidence import (
    FOLDS,
    HeldOut,
    effect,
    held_out,
    plain_columns,
    sample,
    typical_rows,
)
from balmer.report.notebook import constants_table, html_table

# Caps that bound the page's size, however large the table and the fronts.
_MOST_POINTS, _MOST_RESIDUALS, _MOST_EFFECTS, _MOST_CODE = 1000, 30_000, 12, 600_000
_STEPS_ALONE, _STEPS_EACH = 240, 40

Ranges = dict[str, tuple[float, float]]


class _Content(NamedTuple):
    data: dict[str, Any]  # for page.js
    ranges: Ranges
    scores: list[str]  # on held-out rows, by result
    shown: str = ""


def report_page(results: Sequence[Result], table: Table, notes: Sequence[str], command: str) -> str:
    """`table` holds the rows that were fitted, and `command` repeats the run."""
    content = _with_rows(results, table, [partial(typeset, result) for result in results])
    room = _MOST_CODE // sum(len(result.equations) for result in results)
    for result, name, output in zip(
        results, function_names(results), content.data["outputs"], strict=True
    ):
        for index, equation in enumerate(output["equations"]):
            own = partial(export, result, index=index, name=name)
            most = _MOST_CODE // len(results) if index == result.chosen else room
            equation["code"] = _code(equation["text"], own, most)
    targets = ", ".join(result.target for result in results)
    title = f"Formulas for {targets}" if results[1:] else f"A formula for {targets}"
    return _page(title, results, content, notes, command)


def system_page(system: System, series: Series, notes: Sequence[str], command: str) -> str:
    results, parts = system.results, series.trajectories
    writers = [partial(typeset_state, system, state) for state in range(len(results))]
    if system.kind == "map":
        content = _with_rows(results, step_table(series, system.order), writers)
        how = "from its first values. A chaotic map soon leaves its data, even if it is right."
    else:
        values = np.vstack([np.column_stack([each.x, each.u, each.t]) for each in parts]).T
        names = (*series.states, *series.inputs, series.time)
        ranges = {n: (np.nanmin(v), np.nanmax(v)) for n, v in zip(names, values, strict=True)}
        outputs = list(map(_output, results, writers))
        content = _Content({"outputs": outputs}, ranges, [""] * len(results))
        how = "from the start that best fits its first samples. Chaos soon leaves any data."
    in_time, in_phase, remarks = courses(system, parts)
    remarks = [f"Dots are measured. Each trajectory is simulated in one go, {how}", *remarks]
    text = "\n".join(f"{result.target} = {result.text()}" for result in results)
    content.data["dynamics"] = {
        "in_time": list(map(_panel, in_time)),
        "in_phase": list(map(_panel, in_phase)),
        "remarks": " ".join([*remarks, clock.describe(system.names[-1])]),
        "code": _code(text, partial(export_system, system), _MOST_CODE),
    }
    kind = "Differential equations" if system.kind == "ode" else "A map"
    return _page(f"{kind} for {', '.join(system.states)}", results, content, notes, command)


def _page(
    title: str, results: Sequence[Result], content: _Content, notes: Sequence[str], command: str
) -> str:
    verdicts = [
        f"<div><h2>Verdict: {result.verdict}</h2><p>{escape(result.explanation)}</p>"
        f"{constants_table(result)}{f'<h2>On held-out rows</h2><p>{score}</p>' * bool(score)}</div>"
        for result, score in zip(results, content.scores, strict=True)
    ]
    spans = [
        [name, *(number_text(end).removesuffix(".0") for end in _short(np.array(ends)))]
        for name, ends in content.ranges.items()
    ]
    assets = files("balmer.report")
    return Template((assets / "page.html").read_text(encoding="utf-8")).substitute(
        title=escape(title),
        verdicts="".join(verdicts),
        summary=escape("; ".join(f"{result.target}: {result.verdict}" for result in results)),
        shown=content.shown,
        ranges=html_table(["column", "from", "to"], spans),
        notes="".join(f"<li>{escape(note)}</li>" for note in notes),
        command=escape(command),
        version=version("balmer"),
        # As a script's literal, JSON may hold NaN; without "<", no name can end the script.
        data=json.dumps(content.data, separators=(",", ":")).replace("<", r"\u003c"),
        script=(assets / "page.js").read_text(encoding="utf-8"),
    )


def _output(result: Result, write: Callable[[int], Typeset]) -> dict[str, Any]:
    equations = [
        {
            "size": size(equation.formula),
            "error": result.error(index),
            "text": result.text(index),
            "math": to_mathml(*write(index)),
        }
        for index, equation in enumerate(result.equations)
    ]
    about = {"target": result.target, "chosen": result.chosen, "measure": result.measure}
    return about | {"equations": equations}


def _with_rows(
    results: Sequence[Result], table: Table, writers: Sequence[Callable[[int], Typeset]]
) -> _Content:
    X, names, groups = table.X, results[0].names, results[0].groups
    if groups:
        X = np.column_stack([X, places_of(table.groups, groups.labels, len(X))])
    used = [plain_columns(r, index) for r in results for index in range(len(r.equations))]
    rows = sample(len(X), min(_MOST_POINTS, _MOST_RESIDUALS // len(used)))
    spans = {c: (X[:, c].min(), X[:, c].max()) for c in sorted(set().union(*used))}
    ranges = {names[column]: span for column, span in spans.items()}
    outputs, scores = list(map(_output, results, writers)), []
    sigma = None if table.sigma is None else np.broadcast_to(table.sigma, len(X))
    for result, output in zip(results, outputs, strict=True):
        y = table.targets[result.target]
        output["y"], ranges[result.target] = y[rows].tolist(), (y.min(), y.max())
        for index, equation in enumerate(output["equations"]):
            equation |= _fit(result, index, X[rows], y[rows], spans)
        scores.append(_describe(result, held_out(result, X, y, sigma)))
    data = {
        "names": {column: names[column] for column in spans},
        "inputs": {own[0]: X[rows, own[0]].tolist() for own in used if len(own) == 1},
        "groups": groups and X[rows, -1].astype(int).tolist(),
        "labels": groups and groups.labels,
        "outputs": outputs,
    }
    shown = f"{len(rows):,} rows drawn at random from {len(X):,}."
    return _Content(data, ranges, scores, shown if len(rows) < len(X) else f"All {len(X):,} rows.")


def _fit(
    result: Result, index: int, X: Floats, y: Floats, spans: dict[int, tuple[float, float]]
) -> dict[str, Any]:
    formula, used = result.formula(index), plain_columns(result, index)
    predicted, typical = evaluate(formula, X), typical_rows(result, index, X)
    effects: list[dict[str, Any]] = []
    for column in used[:_MOST_EFFECTS]:
        steps = np.linspace(*spans[column], _STEPS_EACH if used[1:] else _STEPS_ALONE)
        curves = np.array([effect(formula, row, column, steps) for row in typical])
        if used[1:]:
            # Where inputs vary together, the medians lead to places that no row is near.
            curves[np.abs(curves - (y.min() + y.max()) / 2) > 0.55 * np.ptp(y)] = np.nan
        effects.append(
            {"column": column, "range": spans[column], "curves": list(map(_short, curves))}
        )
    return {
        "residuals": [float(f"{value:.5g}") for value in y - predicted],
        "predicted": _short(predicted),
        "effects": effects,
        "groups": typical[:, -1].tolist() if len(typical) > 1 else [],
    }


def _code(text: str, write: Callable[[str], str], room: int) -> dict[str, str]:
    """A language gets no button if it lacks one of the functions, or many groups fill the room."""
    code = {"text": text}
    for language in LANGUAGES:
        with suppress(ValueError):
            if language != "latex-table" and sum(map(len, code.values())) < room:
                code[language] = write(language)
    return code


def _panel(panel: Panel) -> dict[str, Any]:
    def short(parts: list[tuple[Floats, Floats]]) -> list[Any]:
        return [list(map(_short, points)) for points in parts]

    return panel._asdict() | {
        "measured": short(panel.measured),
        "simulated": short(panel.simulated),
    }


def _short(values: Floats) -> list[float]:
    """With the digits that a plot can show, however far from 0 the values lie."""
    finite = values[np.isfinite(values)]
    spread = np.ptp(finite) / np.abs(finite).max() if finite.any() else 0
    digits = 4 + math.ceil(-math.log10(spread)) if spread else 17
    return [float(f"{value:.{digits}g}") for value in values]


def _describe(result: Result, score: HeldOut | None) -> str:
    if result.loss:
        return f"No score: this page cannot refit constants under the {escape(result.measure)}."
    if score is None:
        return "There are too few rows, or the target varies too little, to hold any out."
    method = (
        f"{score.rows:,} rows were split into {FOLDS} parts, and each part was predicted with the "
        "constants refitted on the others. The formula's form was chosen with all rows, so new "
        "data may score worse."
    )
    if not math.isfinite(score.error):
        return f"<b>Refitted, the formula was undefined on some held-out rows.</b> {method}"
    r_squared = "&gt; 0.9999" if score.r_squared > 0.9999 else f"= {score.r_squared:.4f}"
    return f"<b>RMS error {score.error:.3g}, R² {r_squared}.</b> {method}"
