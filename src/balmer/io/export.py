"""A result's formulas as LaTeX or code."""

import difflib

from balmer.finish.result import Result
from balmer.formula.code import PROGRAMMING_LANGUAGES, to_code, to_excel
from balmer.formula.tree import Constant, size
from balmer.formula.typeset import latex_name, to_latex

LANGUAGES = ("latex", "latex-table", *PROGRAMMING_LANGUAGES, "excel")
_ALIASES = {"numpy": "python", "pytorch": "torch", "js": "javascript", "octave": "matlab"}


def export(result: Result, language: str, index: int | None = None) -> str:
    (formula, names), wanted = result.written_out(index), str(language).strip().lower()
    match _ALIASES.get(wanted, wanted):
        case "latex":
            return to_latex(formula, names)
        case "latex-table":
            return _front_table(result)
        case "excel":
            return to_excel(formula, names)
        case known if known in PROGRAMMING_LANGUAGES:
            return to_code(formula, names, result.target, known)
    close = difflib.get_close_matches(wanted, [*LANGUAGES, *_ALIASES], n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(LANGUAGES)}."
    raise ValueError(f"Unknown language {language!r}. {hint}")


def _front_table(result: Result) -> str:
    rows = []
    for index, equation in enumerate(result.equations):
        error = to_latex(Constant(float(f"{result.error(index):.3g}")), ())
        mark = r"$\star$ " if index == result.chosen else ""
        formula = to_latex(*result.written_out(index))
        rows.append(
            rf"{mark}{size(equation.formula)} & ${error}$ & $\displaystyle {formula}$ \\[2ex]"
        )
    header = rf"Size & {result.measure} & Formula for ${latex_name(result.target)}$ \\"
    rule = r"\hline"
    return "\n".join([r"\begin{tabular}{rrl}", rule, header, rule, *rows, rule, r"\end{tabular}"])
