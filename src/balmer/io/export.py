"""Results and systems as LaTeX or code."""

from collections.abc import Sequence

from balmer.dynamics.system import System
from balmer.finish.result import Result
from balmer.formula.code import PROGRAMMING_LANGUAGES, identifiers, quoted, to_code, to_excel
from balmer.formula.custom import expand
from balmer.formula.solvers import system_code
from balmer.formula.text import number_text
from balmer.formula.tree import Constant, Formula, per_group, size
from balmer.formula.typeset import Marked, Name, latex_name, to_latex
from balmer.options import suggestion

LANGUAGES = ("latex", "latex-table", *PROGRAMMING_LANGUAGES, "excel")
_ALIASES = {"numpy": "python", "pytorch": "torch", "js": "javascript", "octave": "matlab"}
# A cell's formula may have 8,192 characters.
_MOST_EXCEL_REMARKS = 4000
_TOO_MANY_GROUPS = "The values for each group are in the model"

Typeset = tuple[Formula, Sequence[Name], Name]  # a right-hand side, its names and the left


def language_named(language: str) -> str:
    wanted = str(language).strip().lower()
    if (known := _ALIASES.get(wanted, wanted)) in LANGUAGES:
        return known
    hint = suggestion(wanted, [*LANGUAGES, *_ALIASES], len(LANGUAGES))
    raise ValueError(f"Unknown language {language!r}. {hint}")


def export(result: Result, language: str, index: int | None = None, name: str = "formula") -> str:
    (formula, names), values = result.written_out(index), _group_values(result, index)
    match language_named(language):
        case "latex":
            return to_latex(*typeset(result, index)[:2])
        case "latex-table":
            return _front_table(result, [typeset(result, i) for i in range(len(result.equations))])
        case "excel":
            fits = sum(len(line) + 8 for line in values) < _MOST_EXCEL_REMARKS
            return to_excel(formula, names, values if fits else [_TOO_MANY_GROUPS])
        case known:
            remarks = [f"Predicts {quoted(result.target)}.", *values]
            return to_code(formula, names, known, name, remarks)


def function_names(results: Sequence[Result]) -> list[str]:
    if len(results) == 1:
        return ["formula"]
    wanted = [f"formula_{result.target}" for result in results]
    return list(identifiers(wanted, range(len(wanted))).values())


def export_each(picks: Sequence[tuple[Result, int | None]], language: str) -> list[str]:
    names = function_names([result for result, _ in picks])
    return [export(r, language, i, name) for (r, i), name in zip(picks, names, strict=True)]


def export_all(picks: Sequence[tuple[Result, int | None]], language: str) -> str:
    """As one text, in which the LaTeX of several targets is aligned."""
    if picks[1:] and language_named(language) == "latex":
        return _aligned([typeset(*pick) for pick in picks])
    return "\n\n".join(export_each(picks, language))


def export_system(system: System, language: str) -> str:
    formulas, states = list(map(expand, system.first_order())), range(len(system.results))
    match language_named(language):
        case "latex":
            return _aligned([typeset_state(system, state) for state in states])
        case "latex-table":
            return "\n\n".join(
                _front_table(r, [typeset_state(system, state, i) for i in range(len(r.equations))])
                for state, r in enumerate(system.results)
            )
        case "excel":
            return "\n".join(export(result, "excel") for result in system.results)
        case known:
            return system_code(formulas, system.names, known, timed=system.kind == "ode")


def typeset(result: Result, index: int | None = None) -> Typeset:
    """A constant that differs between groups stands as a[group]."""
    formula, names = result.written_out(index)
    own = [Marked(name, at=result.names[-1]) for name in names[len(result.inputs) :]]
    return formula, [*result.inputs, *own], result.target


def typeset_state(system: System, state: int, index: int | None = None) -> Typeset:
    """With x' for a derivative, and x[n-1] for a lag."""

    def marked(name: str, level: int) -> Name:
        if system.kind == "ode":
            return Marked(name, primes=level)
        return Marked(name, at=f"n{-level:+}" if level else "n")

    names = [marked(name, level) for level in range(system.order) for name in system.states]
    left = marked(system.states[state], system.order if system.kind == "ode" else -1)
    formula = expand(system.results[state].formula(index))
    return formula, [*names, *system.names[system.width :]], left


def _group_values(result: Result, index: int | None) -> list[str]:
    leaves = per_group(expand(result.formula(index)))
    if not leaves or not result.groups:
        return []
    return [
        f"Where {quoted(result.names[-1])} is {quoted(label)}, pass "
        + ", ".join(f"{leaf.name} = {number_text(leaf.values[place])}" for leaf in leaves)
        for place, label in enumerate(result.groups.labels)
    ]


def _aligned(equations: Sequence[Typeset]) -> str:
    lines = [f"{latex_name(left)} &= {to_latex(right, names)}" for right, names, left in equations]
    return "\n".join([r"\begin{aligned}", " \\\\\n".join(lines), r"\end{aligned}"])


def _front_table(result: Result, equations: Sequence[Typeset]) -> str:
    rows = []
    for index, (formula, names, _) in enumerate(equations):
        error = to_latex(Constant(float(f"{result.error(index):.3g}")), ())
        mark, nodes = r"$\star$ " if index == result.chosen else "", size(result.formula(index))
        rows.append(
            rf"{mark}{nodes} & ${error}$ & $\displaystyle {to_latex(formula, names)}$ \\[2ex]"
        )
    measure, left = latex_name(result.measure), latex_name(equations[0][2])
    header, rule = rf"Size & ${measure}$ & Formula for ${left}$ \\", r"\hline"
    return "\n".join([r"\begin{tabular}{rrl}", rule, header, rule, *rows, rule, r"\end{tabular}"])
