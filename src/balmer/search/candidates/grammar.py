"""The formulas that the kernels may propose, and what each part costs."""

import ctypes
import math
from typing import Annotated

import numpy as np

from balmer.formula.arrays import Floats
from balmer.formula.operators import ARITHMETIC
from balmer.numeric.routines import Routines, new_routines
from balmer.numeric.rows import Matrix, matrix_of
from balmer.numeric.structs import Array, Struct, struct, view
from balmer.numeric.tape import ARITY, opcodes
from balmer.problem.constraints import NO_CONSTRAINTS, Constraints
from balmer.problem.statement import Problem
from balmer.search.candidates.form import MAX_NODES
from balmer.search.candidates.sample import log_magnitudes

_NODE_PRICE = 2.0  # in nats
_SHAPE_PROBES = 128


@struct
class Column(Struct):
    log_mean: float  # of the magnitudes that are not zero
    signed: bool
    has_zero: bool


@struct
class Grammar(Struct):
    columns: Array[Column]
    max_size: int
    sums: bool
    products: bool
    quotients: bool
    roots: bool
    powers: bool
    functions: Annotated[Array[float], len(ARITY)]  # prior probabilities, by opcode
    function_prices: Annotated[Array[float], len(ARITY)]  # in nats
    variable_price: float
    routines: Routines

    # The user's constraints:
    constrained: bool
    surcharges: Annotated[Array[float], len(ARITY)]  # in nats, by opcode
    depth: int
    nesting: Annotated[Array[Annotated[int, ctypes.c_int8]], len(ARITY) ** 2]  # by outer and inner
    required: Array[int]
    positive: bool
    probes: Matrix  # pairs of points, laid out as a sample's inputs and their logarithms
    probe_count: int


def new_grammar(problem: Problem) -> Grammar:
    X, names, whole = problem.rows.X, problem.operator_names, problem.constraints.integer_exponents
    grammar = Grammar(
        view((Column * X.shape[1])(*map(_describe, X.T))),
        problem.max_size,
        sums=bool(names & {"add", "sub"}),
        products=bool(names & {"mul", "div"}),
        quotients=bool(names & {"div", "pow"}),
        roots=bool(names & {"sqrt", "pow"}) and not whole,
        powers="pow" in names and not whole,
        variable_price=0.7 + math.log(X.shape[1]),
        routines=new_routines(problem.operators),
    )
    codes = opcodes(problem.operators)
    weights = {
        codes[operator]: operator.commonness
        for operator in problem.operators
        if operator.name not in (*ARITHMETIC, "pow" * whole)
    }
    for code, weight in weights.items():
        grammar.functions[code] = weight / sum(weights.values())
        grammar.function_prices[code] = 2.0 - math.log(grammar.functions[code])
    if problem.constraints != NO_CONSTRAINTS:
        _constrain(grammar, problem.constraints, {op.name: code for op, code in codes.items()}, X)
    return grammar


def _constrain(
    grammar: Grammar, constraints: Constraints, codes: dict[str, int], X: Floats
) -> None:
    grammar.constrained, grammar.positive = True, constraints.positive
    grammar.required = view(np.array(constraints.required, dtype=int))
    grammar.depth = MAX_NODES if constraints.depth is None else min(constraints.depth, MAX_NODES)
    for name, cost in constraints.costs:
        grammar.surcharges[codes[name]] = _NODE_PRICE * (cost - 1)
    limits = np.ctypeslib.as_array(grammar.nesting).reshape(len(ARITY), -1)
    limits[:] = MAX_NODES
    for outer, inner, most in constraints.nesting:
        limits[codes[outer], codes[inner]] = min(most, MAX_NODES)
    if constraints.has_shape:
        pairs = constraints.shape_probes(X, _SHAPE_PROBES)
        grammar.probes, grammar.probe_count = (
            matrix_of([*pairs.T, *log_magnitudes(pairs)])[0],
            len(pairs),
        )


def _describe(values: Floats) -> Column:
    magnitudes = np.abs(values[values != 0])
    log_mean = np.log(magnitudes).mean() if len(magnitudes) else 0.0
    return Column(log_mean, bool(values.min() < 0), len(magnitudes) < len(values))
