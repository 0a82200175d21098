"""Formulas as a function in a programming language, or as a spreadsheet's formula."""

import keyword
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sympy
from sympy.printing.numpy import NumPyPrinter

from balmer.formula.custom import Custom
from balmer.formula.notation import Notation, Written
from balmer.formula.tree import PI, Call, Constant, Formula, columns, walk

# What any of the languages reserves, or the code itself uses, so that all get the same names.
_RESERVED = re.compile(
    r"abs|a?(sin|cos|tanh?)|erf|exp|log|sqrt|pow|f?(min|max|abs|mod)|rem|sign|p(min|max|norm)|pi|Math|"
    r"formula|numpy|jnp|jax|torch|scipy|float|double|int|long|short|char|(un)?signed|void|bool|"
    r"auto|case|const|default|do|enum|extern|goto|inline|register|restrict|sizeof|static|struct|"
    r"switch|typedef|typeof|union|volatile|asm|linux|unix|NAN|INFINITY|(M|FP|HUGE|MATH)_\w+|"
    r"arguments|catch|debugger|delete|eval|export|extends|false|function|implements|instanceof|"
    r"interface|let|new|null|package|private|protected|public|super|this|throw|true|var|"
    r"baremodule|begin|elseif|end(if|for|while|function|switch)?|local|macro|module|quote|using|ifelse|"
    r"classdef|otherwise|parfor|persistent|spmd|until|varargin|"
    r"next|repeat|TRUE|FALSE|NULL|Inf|NaN|NA"
)


def _arrays(module: str, *, fixed_argument: str = "A", **spellings: str) -> Notation:
    def printer(expression: sympy.Expr) -> str:
        return NumPyPrinter().doprint(expression).replace("numpy", module)

    shared = {
        "abs": "abs(A)",
        "min": f"{module}.minimum(A, B)",
        "max": f"{module}.maximum(A, B)",
        "fmod0": f"{module}.where(B == 0, 0.0, {module}.fmod(A, B))",
    }
    return Notation(printer, shared | spellings, fixed_argument=fixed_argument)


class _Floating(Notation):
    """For languages in which 1/2 is 0, or 2^-1 an error."""

    def number(self, constant: Constant) -> Written:
        return super().number(constant if constant == PI else Constant(constant.value))


@dataclass(frozen=True)
class Language:
    notation: Notation
    comment: str
    function: str
    parameter: str = "{}"
    conversion: str = ""
    imports: str = ""
    erf_import: str | None = ""  # None if the language has no erf

    def preamble(self, formulas: Sequence[Formula], remarks: Iterable[str]) -> str:
        """The imports that these formulas need, and the remarks as comments."""
        uses_erf = "erf" in _operator_names(formulas)
        if uses_erf and self.erf_import is None:
            raise ValueError("JavaScript has no erf, which this formula needs.")
        imports = self.imports + (self.erf_import or "") * uses_erf
        return f"{imports}\n".lstrip() + "".join(f"{self.comment} {text}\n" for text in remarks)


_PYTHON = "def {name}({parameters}):\n{conversions}    return {body}"
STYLES = {
    "python": Language(
        _arrays("numpy", erf="scipy.special.erf(A)"),
        "#",
        _PYTHON,
        # Integers would overflow, and Python's own floats would turn complex.
        conversion="    {0} = numpy.asarray({0}, dtype=float)\n",
        imports="import numpy\n",
        erf_import="import scipy.special\n",
    ),
    "jax": Language(
        _arrays("jnp", erf="jax.scipy.special.erf(A)"),
        "#",
        _PYTHON,
        imports="import jax.numpy as jnp\n",
        erf_import="import jax.scipy.special\n",
    ),
    "torch": Language(
        _arrays("torch", erf="torch.erf(A)", fixed_argument="torch.as_tensor(A, dtype=float)"),
        "#",
        _PYTHON,
        imports="import torch\n",
    ),
    "c": Language(
        # M_PI is not standard C.
        _Floating(sympy.ccode, {"pi": repr(PI.value), "fmod0": "(B == 0 ? 0.0 : fmod(A, B))"}),
        "//",
        "double {name}({parameters}) {{\n    return {body};\n}}",
        parameter="double {}",
        imports="#include <math.h>\n",
    ),
    "julia": Language(
        _Floating(
            lambda expression: re.sub(r"\.(?=[*/^])", "", sympy.julia_code(expression)),
            {"fmod0": "(B == 0 ? 0.0 : rem(A, B))"},
        ),
        "#",
        "{name}({parameters}) = {body}",
        erf_import="using SpecialFunctions\n",
    ),
    "r": Language(
        Notation(
            sympy.rcode,
            {
                "min": "pmin(A, B)",
                "max": "pmax(A, B)",
                "erf": "(2*pnorm(sqrt(2)*A) - 1)",
                "fmod0": "(sign(A)*(abs(A) %% (abs(B) + (B == 0)))*(B != 0))",
            },
        ),
        "#",
        "{name} <- function({parameters}) {{\n    {body}\n}}",
    ),
    "matlab": Language(
        Notation(sympy.octave_code, {"fmod0": "(rem(A, B + (B == 0)).*(B ~= 0))"}),
        "%",
        "function result_ = {name}({parameters})\n    result_ = {body};\nend",
    ),
    "javascript": Language(
        Notation(sympy.jscode, {"fmod0": "(B === 0 ? 0 : A % B)"}),
        "//",
        "function {name}({parameters}) {{\n    return {body};\n}}",
        erf_import=None,
    ),
}
PROGRAMMING_LANGUAGES = tuple(STYLES)

_EXCEL = Notation(
    lambda expression: sympy.sstr(expression).upper(),
    # Excel reads -A^2 as (-A)^2, so powers are written as calls.
    {
        "pow": "POWER(A, B)",
        "square": "POWER(A, 2)",
        "cube": "POWER(A, 3)",
        "log": "LN(A)",
        "pi": "PI()",
        "aq": "A/SQRT(1 + POWER(B, 2))",
        "aq_inv": "1/SQRT(1 + POWER(A, 2))",
        "fmod0": "IF(B = 0, 0, SIGN(A)*MOD(ABS(A), ABS(B)))",
    },
)


def to_code(
    formula: Formula, names: Sequence[str], language: str, name: str, remarks: Sequence[str]
) -> str:
    """A function that takes the inputs that it uses, in the order of the columns."""
    style, words = STYLES[language], identifiers(names, columns(formula), [name])
    return style.preamble([formula], [*remarks, *renamings(names, words)]) + style.function.format(
        name=name,
        parameters=", ".join(map(style.parameter.format, words.values())),
        conversions="".join(map(style.conversion.format, words.values())),
        body=style.notation.write(formula, words.__getitem__),
    )


def to_excel(formula: Formula, names: Sequence[str], remarks: Sequence[str] = ()) -> str:
    """For row 2 of a sheet whose columns A, B, … are the inputs.

    N("text") is 0, and is the only way to keep a remark in a formula.
    """
    _operator_names([formula])
    cells = [f"{_cell(column)} is {quoted(names[column][:100])}" for column in columns(formula)]
    strings = [remark[:250].replace('"', '""') for remark in (*cells, *remarks)]
    return f"={_EXCEL.write(formula, _cell)}" + "".join(f' + N("{text}")' for text in strings)


def _operator_names(formulas: Sequence[Formula]) -> set[str]:
    """Refuses an operator that no other language can run."""
    used = [node.operator for each in formulas for node in walk(each) if isinstance(node, Call)]
    for operator in used:
        if isinstance(operator, Custom):
            raise ValueError(
                f"The operator {operator.name!r} is a Python function, which cannot be written as "
                f"code. Give it as a formula, as in '{operator.name}(u) = exp(-u**2)'."
            )
    return {operator.name for operator in used}


def _cell(column: int) -> str:
    letters, column = "", column + 1
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return letters + "2"


def quoted(name: str) -> str:
    """On one line, and unable to end a web page's script."""
    return repr(name).replace("</", "<\\/").replace("<!", "<\\!")


def identifiers(
    names: Sequence[str], used: Iterable[int], taken: Sequence[str] = ()
) -> dict[int, str]:
    """Distinct words for these columns, which every language allows."""
    words: dict[int, str] = {}
    for column in used:
        unaccented = unicodedata.normalize("NFKD", names[column]).encode("ascii", "ignore").decode()
        word = "_".join(re.findall("[A-Za-z0-9]+", unaccented))[:40]
        if not word[:1].isalpha():
            word = f"x{word or column}"
        if keyword.iskeyword(word) or _RESERVED.fullmatch(word):
            word += "_"
        while word in (*taken, *words.values()) or (word != names[column] and word in names):
            word += "_"
        words[column] = word
    return words


def renamings(names: Sequence[str], words: dict[int, str]) -> list[str]:
    changed = {column: word for column, word in words.items() if word != names[column]}
    return [f"{word} is the column {quoted(names[column])}." for column, word in changed.items()]
