"""A result as HTML without scripts or style sheets, which notebooks would strip."""

from html import escape

from balmer.dynamics import clock
from balmer.dynamics.system import System
from balmer.finish.result import Result
from balmer.formula.text import estimate_text, rough_text
from balmer.formula.tree import size
from balmer.formula.typeset import to_mathml
from balmer.io.export import Typeset, typeset, typeset_state

_MOST_CONSTANTS = 60


def as_html(result: Result, equation: Typeset | None = None) -> str:
    """The chosen formula, its verdict and constants, and the front."""
    front = [
        [
            "chosen" * (index == result.chosen),
            str(index),
            str(size(each.formula)),
            f"{result.error(index):.3g}",
            f"{each.bits:.0f}",
            result.text(index),
        ]
        for index, each in enumerate(result.equations)
    ]
    headers, end = ["", "index", "size", result.measure, "bits", "formula"], result.chosen + 1
    table = html_table(headers, front[:end])
    if front[end:]:
        longer = html_table(headers, front[end:])
        table += f"<details><summary>Longer formulas</summary>{longer}</details>"
    # The classes keep MathJax from reading dollar signs in a column's name.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"{to_mathml(*(equation or typeset(result)))}"
        f"<p><b>Verdict: {result.verdict}.</b> {escape(result.explanation)}</p>"
        f"{constants_table(result)}{table}</div>"
    )


def system_html(system: System) -> str:
    parts = [as_html(result, typeset_state(system, k)) for k, result in enumerate(system.results)]
    return "".join(parts) + f"<p>{escape(clock.describe(system.names[-1]))}</p>"


def constants_table(result: Result) -> str:
    rows = [
        [
            name,
            estimate_text(each["value"], each["stderr"]),
            rough_text(each["stderr"]),
            each.get("unit", ""),
        ]
        for name, each in result.constants().items()
    ]
    headers = ["constant", "value", "standard error"] + ["unit"] * bool(result.units)
    if rows[_MOST_CONSTANTS:]:
        rows[_MOST_CONSTANTS:] = [[f"and {len(rows) - _MOST_CONSTANTS:,} more"]]
    return html_table(headers, [row[: len(headers)] for row in rows]) if rows else ""


def html_table(headers: list[str], rows: list[list[str]]) -> str:
    def line(tag: str, cells: list[str]) -> str:
        inner = "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells)
        return f"<tr>{inner}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', headers)}</thead><tbody>{body}</tbody></table>"
