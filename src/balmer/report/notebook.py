"""A result as HTML without scripts or style sheets, which notebooks would strip."""

import math
from html import escape

from balmer.finish.result import Result
from balmer.formula.text import number_text
from balmer.formula.tree import size
from balmer.formula.typeset import to_mathml


def as_html(result: Result) -> str:
    """The chosen formula, its verdict and constants, and the front."""
    front = [
        [
            "chosen" * (index == result.chosen),
            str(index),
            str(size(equation.formula)),
            f"{math.sqrt(equation.loss):.3g}",
            f"{equation.bits:.0f}",
            result.text(index),
        ]
        for index, equation in enumerate(result.equations)
    ]
    table = html_table(["", "index", "size", "error", "bits", "formula"], front)
    # The classes keep MathJax from reading dollar signs in a column's name.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"{to_mathml(result.formula(), result.names, result.target)}"
        f"<p><b>Verdict: {result.verdict}.</b> {escape(result.explanation)}</p>"
        f"{constants_table(result)}{table}</div>"
    )


def constants_table(result: Result) -> str:
    rows = [
        [name, number_text(constant["value"]), f"{constant['stderr']:.2g}"]
        for name, constant in result.constants().items()
    ]
    return html_table(["constant", "value", "standard error"], rows) if rows else ""


def html_table(headers: list[str], rows: list[list[str]]) -> str:
    def line(tag: str, cells: list[str]) -> str:
        inner = "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells)
        return f"<tr>{inner}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', headers)}</thead><tbody>{body}</tbody></table>"
