"""The report: one page that works offline. Python works out the numbers and page.js draws them."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from html import escape
from importlib.metadata import version
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from balmer.finish.result import Result
from balmer.formula.arrays import Floats, evaluate
from balmer.formula.tree import columns, size
from balmer.formula.typeset import to_mathml
from balmer.io.export import LANGUAGES, export
from balmer.report.evidence import FOLDS, HeldOut, effect, held_out, sample
from balmer.report.notebook import constants_table, html_table

# Caps that bound the page's size, however large the table and the front.
_MOST_POINTS, _MOST_RESIDUALS, _MOST_EFFECTS = 1000, 30_000, 12
_STEPS_ALONE, _STEPS_EACH = 240, 40


def report_page(
    result: Result,
    X: Floats,
    y: Floats,
    sigma: Floats | None,
    notes: Sequence[str],
    command: str,
) -> str:
    """`X`, `y` and `sigma` are the rows that were fitted, and `command` repeats the run."""
    rows = sample(len(y), min(_MOST_POINTS, _MOST_RESIDUALS // len(result.equations)))
    used = [columns(equation.formula) for equation in result.equations]
    ranges = {column: (X[:, column].min(), X[:, column].max()) for column in set().union(*used)}
    data = {
        "target": result.target,
        "names": {column: result.names[column] for column in ranges},
        "chosen": result.chosen,
        "y": y[rows].tolist(),
        "inputs": {own[0]: X[rows, own[0]].tolist() for own in used if len(own) == 1},
        "equations": [
            _equation(result, index, X[rows], y[rows], ranges) for index in range(len(used))
        ],
    }
    spans = [(result.names[column], *ranges[column]) for column in sorted(ranges)]
    spans.append((result.target, y.min(), y.max()))
    shown = f"{len(rows):,} rows drawn at random from" if len(rows) < len(y) else "All"
    assets = files("balmer.report")
    return Template((assets / "page.html").read_text(encoding="utf-8")).substitute(
        target=escape(result.target),
        formula=to_mathml(result.formula(), result.names, result.target),
        verdict=result.verdict,
        explanation=escape(result.explanation),
        constants=constants_table(result),
        held_out=_describe(held_out(result, X, y, sigma)),
        shown=f"{shown} {len(y):,}{' rows' * (len(rows) == len(y))}.",
        ranges=html_table(
            ["column", "from", "to"],
            [[name, f"{low:.10g}", f"{high:.10g}"] for name, low, high in spans],
        ),
        notes="".join(f"<li>{escape(note)}</li>" for note in notes),
        command=escape(command),
        version=version("balmer"),
        # As a script's literal, JSON may hold NaN; without "<", no name can end the script.
        data=json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"),
        script=(assets / "page.js").read_text(encoding="utf-8"),
    )


def _equation(
    result: Result, index: int, X: Floats, y: Floats, ranges: dict[int, tuple[float, float]]
) -> dict[str, Any]:
    equation = result.equations[index]
    used, typical = columns(equation.formula), np.median(X, axis=0)
    predicted = evaluate(equation.formula, X)
    effects: list[dict[str, Any]] = []
    for column in used[:_MOST_EFFECTS]:
        steps = np.linspace(*ranges[column], _STEPS_EACH if used[1:] else _STEPS_ALONE)
        values = effect(equation.formula, typical, column, steps)
        if used[1:]:
            # Where inputs vary together, the medians lead to places that no row is near.
            values[np.abs(values - (y.min() + y.max()) / 2) > 0.55 * np.ptp(y)] = np.nan
        effects.append({"column": column, "range": ranges[column], "values": _short(values)})
    code = {"text": result.text(index)}
    for language in LANGUAGES:
        # A language that lacks one of the formula's functions gets no button.
        with suppress(ValueError):
            if language != "latex-table":
                code[language] = export(result, language, index)
    return {
        "size": size(equation.formula),
        "error": math.sqrt(equation.loss),
        "math": to_mathml(equation.formula, result.names, result.target),
        "residuals": [float(f"{value:.5g}") for value in y - predicted],
        "predicted": _short(predicted),
        "effects": effects,
        "code": code,
    }


def _short(values: Floats) -> list[float]:
    """With the digits that a plot can show, however far from 0 the values lie."""
    finite = values[np.isfinite(values)]
    spread = np.ptp(finite) / np.abs(finite).max() if finite.any() else 0
    digits = 4 + math.ceil(-math.log10(spread)) if spread else 17
    return [float(f"{value:.{digits}g}") for value in values]


def _describe(score: HeldOut | None) -> str:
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
