"""Formulas for readers: LaTeX for papers and notebooks, MathML for browsers."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import sympy

from balmer.formula.notation import ATOM, POWER, PRODUCT, SIGN, Notation, Written
from balmer.formula.operators import Operator
from balmer.formula.tree import PI, Constant, Formula

# Without pi, which would pass for the number.
_GREEK = re.compile(
    r"alpha|beta|[gG]amma|[dD]elta|epsilon|zeta|eta|[tT]heta|kappa|[lL]ambda|mu|nu|[xX]i|rho|"
    r"[sS]igma|tau|[pP]hi|chi|[pP]si|[oO]mega"
)
_SYMBOL = re.compile(rf"({_GREEK.pattern}|[A-Za-z])(?:([0-9]+)|_([A-Za-z0-9]+))?")
_STEP = re.compile(r"n([-+][0-9]+)?")
_TEX_ESCAPES = str.maketrans(
    {sign: "\\" + sign for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)
_XML_ESCAPES = str.maketrans({sign: f"&#{ord(sign)};" for sign in "&<>{}\"'"})


class _Typeset(Notation):
    def number(self, constant: Constant) -> Written:
        written = super().number(constant)
        if constant == PI:
            return written
        digits, _, power = written.text.lstrip("-").partition("e")
        text = self.spellings["#digits"].replace("A", digits.removesuffix(".0"))
        if power:
            ten = self.spellings["#ten"].replace("A", power.replace("-", self.spellings["#minus"]))
            text = ten if digits == "1" else text + self.spellings["#times"] + ten
        negative = constant.value < 0
        level = PRODUCT if power else SIGN if negative else ATOM
        return Written(self.spell_minus() * negative + text, level)

    def apply(self, operator: Operator, operands: list[Written]) -> Written:
        if operator.name == "mul" and operands[1].level == PRODUCT:
            operands = [operands[0], operands[1]._replace(level=POWER)]
        written = super().apply(operator, operands)
        # A fraction's bar groups it, and a power of sin(x) or of a root needs brackets to be clear.
        return (
            written._replace(level=POWER)
            if operator.name == "div" or written.level == ATOM
            else written
        )


_LATEX = _Typeset(
    lambda expression: sympy.latex(expression, inv_trig_style="full"),
    {
        "mul": r"A \, B",
        "exp": r"\exp\left(A\right)",
        "log": r"\ln\left(A\right)",
        "abs": r"\left|{A}\right|",
        "fmod0": r"\operatorname{fmod}_0\left(A, B\right)",
        "#digits": "A",
        "#minus": "-",
        "#times": r" \times ",
        "#ten": "10^{A}",
    },
    brackets=r"\left(A\right)",
)


class _MathML(_Typeset):
    """Braces stand for `mrow`. SymPy's own MathML has elements that browsers have dropped."""

    def spell(self, operator: Operator) -> str:
        name = {"log": "ln"}.get(operator.name, operator.name)
        operands = "<mo>,</mo>".join(["{A}", "{B}"][: operator.arity])
        return self.spellings.get(name, f"<mi>{name}</mi>" + self.brackets.replace("A", operands))


_THIN_SPACE = '<mspace width="0.2em"></mspace>'
_MATHML = _MathML(
    str,
    {
        "add": "A<mo>+</mo>B",
        "sub": "A<mo>−</mo>B",
        "mul": f"A{_THIN_SPACE}B",
        "div": "<mfrac>{A}{B}</mfrac>",
        "neg": '<mo form="prefix">−</mo>A',
        "pow": "<msup><mrow>A</mrow>{B}</msup>",
        "square": "<msup><mrow>A</mrow><mn>2</mn></msup>",
        "cube": "<msup><mrow>A</mrow><mn>3</mn></msup>",
        "sqrt": "<msqrt>{A}</msqrt>",
        "abs": "{<mo>|</mo>{A}<mo>|</mo>}",
        "pi": "<mi>π</mi>",
        "#digits": "<mn>A</mn>",
        "#minus": "−",
        "#times": "<mo>×</mo>",
        "#ten": "<msup><mn>10</mn><mn>A</mn></msup>",
    },
    brackets="{<mo>(</mo>A<mo>)</mo>}",
)


class Marked(NamedTuple):
    """A name, and what follows it: a derivative's primes, or a step or group in brackets."""

    name: str
    primes: int = 0
    at: str = ""


Name = str | Marked


def to_latex(formula: Formula, names: Sequence[Name]) -> str:
    """For math mode, with the amsmath package."""
    text = _LATEX.write(formula, lambda column: latex_name(names[column]))
    # Side by side, two numbers would read as one, and a number and a fraction as their sum.
    return re.sub(r" \\, (?=[0-9])|(?<=[0-9]) \\, (?=\\frac)", r" \\cdot ", text)


def latex_name(name: Name) -> str:
    if isinstance(name, Marked):
        at = name.at if _STEP.fullmatch(name.at) else latex_name(name.at)
        return latex_name(name.name) + "'" * name.primes + f"[{at}]" * bool(name.at)
    if not (symbol := _SYMBOL.fullmatch(name)):
        return rf"\text{{{' '.join(name.split()).translate(_TEX_ESCAPES)}}}"
    letter = symbol[1] if len(symbol[1]) == 1 else "\\" + symbol[1]
    below = symbol[2] or (symbol[3] and rf"\mathrm{{{symbol[3]}}}")
    return f"{letter}_{{{below}}}" if below else letter


def to_mathml(formula: Formula, names: Sequence[Name], target: Name) -> str:
    """The equation of `target`, as an element for an HTML page."""
    text = _MATHML.write(formula, lambda column: _mathml_name(names[column]))
    text = f"{_mathml_name(target)}<mo>=</mo>{text}".replace("{", "<mrow>").replace("}", "</mrow>")
    text = re.sub(f"{_THIN_SPACE}(?=(<msup>|<mrow>|<mfrac>)*<mn>)", "<mo>·</mo>", text)
    return f'<math display="block">{text}</math>'


def _mathml_name(name: Name) -> str:
    if isinstance(name, Marked):
        text = _mathml_name(name.name) + "<mi>′</mi>" * name.primes
        at = f"<mtext>[{name.at.translate(_XML_ESCAPES)}]</mtext>" * bool(name.at)
        return f"{{{text}{at}}}"
    if not (symbol := _SYMBOL.fullmatch(name)):
        return f"<mtext>{name.translate(_XML_ESCAPES)}</mtext>"
    letter = symbol[1]
    if len(letter) > 1:
        case = "SMALL" if letter.islower() else "CAPITAL"
        letter = unicodedata.lookup(f"GREEK {case} LETTER {letter.replace('mb', 'm')}")
    if below := symbol[2] or symbol[3]:
        return f"<msub><mi>{letter}</mi><mtext>{below}</mtext></msub>"
    return f"<mi>{letter}</mi>"
