"""A formula as a function in a programming language, or as a spreadsheet's formula."""

import keyword
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import sympy
from sympy.printing.numpy import NumPyPrinter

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
class _Language:
    notation: Notation
    comment: str
    function: str
    parameter: str = "{}"
    conversion: str = ""
    imports: str = ""
    erf_import: str = ""


_PYTHON = "def formula({parameters}):\n{conversions}    return {body}"
_LANGUAGES = {
    "python": _Language(
        _arrays("numpy", erf="scipy.special.erf(A)"),
        "#",
        _PYTHON,
        # Integers would overflow, and Python's own floats would turn complex.
        conversion="    {0} = numpy.asarray({0}, dtype=float)\n",
        imports="import numpy\n",
        erf_import="import scipy.special\n",
    ),
    "jax": _Language(
        _arrays("jnp", erf="jax.scipy.special.erf(A)"),
        "#",
        _PYTHON,
        imports="import jax.numpy as jnp\n",
        erf_import="import jax.scipy.special\n",
    ),
    "torch": _Language(
        _arrays("torch", erf="torch.erf(A)", fixed_argument="torch.as_tensor(A, dtype=float)"),
        "#",
        _PYTHON,
        imports="import torch\n",
    ),
    "c": _Language(
        # M_PI is not standard C.
        _Floating(sympy.ccode, {"pi": repr(PI.value), "fmod0": "(B == 0 ? 0.0 : fmod(A, B))"}),
        "//",
        "double formula({parameters}) {{\n    return {body};\n}}",
        parameter="double {}",
        imports="#include <math.h>\n",
    ),
    "julia": _Language(
        _Floating(
            lambda expression: re.sub(r"\.(?=[*/^])", "", sympy.julia_code(expression)),
            {"fmod0": "(B == 0 ? 0.0 : rem(A, B))"},
        ),
        "#",
        "formula({parameters}) = {body}",
        erf_import="using SpecialFunctions\n",
    ),
    "r": _Language(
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
        "formula <- function({parameters}) {{\n    {body}\n}}",
    ),
    "matlab": _Language(
        Notation(sympy.octave_code, {"fmod0": "(rem(A, B + (B == 0)).*(B ~= 0))"}),
        "%",
        "function result_ = formula({parameters})\n    result_ = {body};\nend",
    ),
    "javascript": _Language(
        Notation(sympy.jscode, {"fmod0": "(B === 0 ? 0 : A % B)"}),
        "//",
        "function formula({parameters}) {{\n    return {body};\n}}",
    ),
}
PROGRAMMING_LANGUAGES = tuple(_LANGUAGES)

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


def to_code(formula: Formula, names: Sequence[str], target: str, language: str) -> str:
    """The function `formula`, which takes the inputs that it uses in the order of the columns."""
    style, identifiers = _LANGUAGES[language], _identifiers(names, columns(formula))
    uses_erf = any(isinstance(n, Call) and n.operator.name == "erf" for n in walk(formula))
    if uses_erf and language == "javascript":
        raise ValueError("JavaScript has no erf, which this formula needs.")
    remarks = [f"Predicts {_quoted(target)}."] + [
        f"{identifier} is the column {_quoted(names[column])}."
        for column, identifier in identifiers.items()
        if identifier != names[column]
    ]
    function = style.function.format(
        parameters=", ".join(map(style.parameter.format, identifiers.values())),
        conversions="".join(map(style.conversion.format, identifiers.values())),
        body=style.notation.write(formula, identifiers.__getitem__),
    )
    imports = style.imports + style.erf_import * uses_erf
    comments = "".join(f"{style.comment} {remark}\n" for remark in remarks)
    return f"{imports}\n{comments}{function}".lstrip()


def to_excel(formula: Formula, names: Sequence[str]) -> str:
    """For row 2 of a sheet whose columns A, B, … are the inputs.

    N("text") is 0, and is the only way to keep a remark in a formula.
    """
    remarks = [f"{_cell(column)} is {_quoted(names[column][:100])}" for column in columns(formula)]
    strings = [remark.replace('"', '""') for remark in remarks]
    return f"={_EXCEL.write(formula, _cell)}" + "".join(f' + N("{text}")' for text in strings)


def _cell(column: int) -> str:
    letters, column = "", column + 1
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return letters + "2"


def _quoted(name: str) -> str:
    """On one line, and unable to end a web page's script."""
    return repr(name).replace("</", "<\\/").replace("<!", "<\\!")


def _identifiers(names: Sequence[str], used: list[int]) -> dict[int, str]:
    identifiers: dict[int, str] = {}
    for column in used:
        unaccented = unicodedata.normalize("NFKD", names[column]).encode("ascii", "ignore").decode()
        word = "_".join(re.findall("[A-Za-z0-9]+", unaccented))[:40]
        if not word[:1].isalpha():
            word = f"x{word or column}"
        if keyword.iskeyword(word) or _RESERVED.fullmatch(word):
            word += "_"
        while word in identifiers.values() or (word != names[column] and word in names):
            word += "_"
        identifiers[column] = word
    return identifiers
