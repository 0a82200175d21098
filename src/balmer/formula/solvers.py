"""A system of first-order formulas as the one function that a language's solver takes."""

from collections.abc import Sequence
from typing import NamedTuple

from balmer.formula.code import STYLES, identifiers, quoted, renamings
from balmer.formula.tree import Formula, columns


class _Solver(NamedTuple):
    name: str
    function: str
    unpack: str  # a line that names one item of the state or of the inputs
    item: str = "        {body},\n"
    parameters: tuple[str, ...] = ("t", "state", "inputs")
    first: int = 0
    inputs: str = "inputs"  # as an array
    always_inputs: bool = False  # whether the solver passes them even if there are none


_PYTHON = "def {name}({parameters}):\n{unpacked}    return %s([\n{items}    ])"
_ASSIGN = "    {word} = {array}[{place}]\n"
_SOLVERS = {
    "python": _Solver("scipy.integrate.solve_ivp", _PYTHON % "numpy.array", _ASSIGN),
    "jax": _Solver("diffrax.ODETerm", _PYTHON % "jnp.array", _ASSIGN, always_inputs=True),
    "torch": _Solver(
        "torchdiffeq.odeint",
        _PYTHON % "torch.stack",
        _ASSIGN,
        "        torch.as_tensor({body}, dtype=state.dtype, device=state.device),\n",
    ),
    "c": _Solver(
        "GSL's gsl_odeiv2_system",
        "int {name}({parameters}) {{\n{unpacked}{items}    return 0;\n}}",
        "    const double {word} = {array}[{place}];\n",
        "    out[{place}] = {body};\n",
        ("double t", "const double state[]", "double out[]", "void *inputs"),
        inputs="((const double *) inputs)",
        always_inputs=True,
    ),
    "julia": _Solver(
        "ODEProblem of DifferentialEquations.jl",
        "function {name}({parameters})\n{unpacked}    return [\n{items}    ]\nend",
        _ASSIGN,
        parameters=("state", "inputs", "t"),
        first=1,
        always_inputs=True,
    ),
    "r": _Solver(
        "deSolve::ode",
        "{name} <- function({parameters}) {{\n{unpacked}    out <- numeric()\n{items}"
        "    list(out)\n}}",
        "    {word} <- {array}[[{place}]]\n",
        "    out[{place}] <- {body}\n",
        first=1,
        always_inputs=True,
    ),
    "matlab": _Solver(
        "ode45",
        "function out = {name}({parameters})\n{unpacked}{items}end",
        "    {word} = {array}({place});\n",
        "    out({place}, 1) = {body};\n",
        first=1,
    ),
    "javascript": _Solver(
        "a solver such as odex",
        "function {name}({parameters}) {{\n{unpacked}    return [\n{items}    ];\n}}",
        "    const {word} = {array}[{place}];\n",
    ),
}
_OWN_WORDS = ("t", "state", "inputs", "out", "rhs", "next_state", "list", "numeric")


def system_code(
    formulas: Sequence[Formula], names: Sequence[str], language: str, timed: bool
) -> str:
    """`names` are the state's, one for each formula, then the inputs' and, if `timed`, time's.

    The function is `rhs`, which gives the state's rate of change, or a map's `next_state`.
    """
    style, solver = STYLES[language], _SOLVERS[language]
    arrays = {"state": range(len(formulas)), "inputs": range(len(formulas), len(names) - timed)}
    used = sorted({column for formula in formulas for column in columns(formula)})
    words = identifiers(names, [c for c in used if c < len(names) - timed], _OWN_WORDS)
    remarks = [f"For {solver.name}." if timed else "Gives the next state."]
    remarks += [
        f"{array} holds {', '.join(quoted(names[column]) for column in places)}."
        for array, places in arrays.items()
        if places
    ]
    unpacked = [
        solver.unpack.format(word=words[column], array=array, place=place)
        for array, places in zip(("state", solver.inputs), arrays.values(), strict=True)
        for place, column in enumerate(places, solver.first)
        if column in words
    ]
    if timed:
        words[len(names) - 1] = "t"
    items = [
        solver.item.format(place=place, body=style.notation.write(formula, words.__getitem__))
        for place, formula in enumerate(formulas, solver.first)
    ]
    wanted = {"t": timed, "inputs": bool(arrays["inputs"]) or (timed and solver.always_inputs)}
    parameters = [each for each in solver.parameters if wanted.get(each.split()[-1].strip("*"), 1)]
    return style.preamble(formulas, remarks + renamings(names, words)) + solver.function.format(
        name="rhs" if timed else "next_state",
        parameters=", ".join(parameters),
        unpacked="".join(unpacked),
        items="".join(items),
    )
