"""What a search is given: rows to fit, and the grammar of the formulas it may propose."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from balmer.formula.arrays import Floats
from balmer.formula.operators import OPERATORS, Operator
from balmer.numeric.rows import Matrix, matrix_of
from balmer.numeric.structs import Array, Struct, struct, view
from balmer.numeric.tape import LOG_ZERO
from balmer.numeric.windows import Windows, new_windows
from balmer.search.noise import NoiseModel
from balmer.search.rows import Rows

DEFAULT_OPERATORS = (
    *("add", "sub", "mul", "div", "pow", "sqrt", "exp", "log"),
    *("sin", "cos", "tan", "tanh", "asin", "acos", "atan", "abs"),
)

DEFAULT_MAX_SIZE = 60

_IN_NORMAL_FORM = ("add", "sub", "mul", "div", "neg", "square", "cube", "sqrt")
_COMMONNESS = {"exp": 6.0, "sin": 3.0, "cos": 3.0, "log": 2.5, "tanh": 0.6}
_RARE = 0.4


@dataclass(frozen=True)
class Problem:
    names: tuple[str, ...]
    target: str
    rows: Rows
    noise_models: tuple[NoiseModel, ...]  # the first serves until there is a formula to judge by
    operators: tuple[Operator, ...]
    max_size: int

    @property
    def operator_names(self) -> frozenset[str]:
        return frozenset(operator.name for operator in self.operators)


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
    functions: Annotated[Array[float], len(OPERATORS)]  # prior probabilities, by opcode
    function_prices: Annotated[Array[float], len(OPERATORS)]  # in nats
    variable_price: float


@struct
class Sample(Struct):
    """Rows of the table. The matrix holds the inputs, their log magnitudes, target and weights.

    The weights give the target a length of 1, so a loss is a share of its sum of squares.
    """

    data: Matrix
    rows: int  # of the target
    points: int  # of the inputs
    windows: Windows


def new_grammar(problem: Problem) -> Grammar:
    X, names = problem.rows.X, problem.operator_names
    grammar = Grammar(
        view((Column * X.shape[1])(*map(_describe, X.T))),
        problem.max_size,
        sums=bool(names & {"add", "sub"}),
        products=bool(names & {"mul", "div"}),
        quotients=bool(names & {"div", "pow"}),
        roots=bool(names & {"sqrt", "pow"}),
        powers="pow" in names,
        variable_price=0.7 + math.log(X.shape[1]),
    )
    functions = names.difference(_IN_NORMAL_FORM)
    total = sum(_COMMONNESS.get(name, _RARE) for name in sorted(functions))
    for code, operator in enumerate(OPERATORS):
        if operator.name in functions:
            grammar.functions[code] = _COMMONNESS.get(operator.name, _RARE) / total
            grammar.function_prices[code] = 2.0 - math.log(grammar.functions[code])
    return grammar


def _describe(values: Floats) -> Column:
    magnitudes = np.abs(values[values != 0])
    log_mean = np.log(magnitudes).mean() if len(magnitudes) else 0.0
    return Column(log_mean, bool(values.min() < 0), len(magnitudes) < len(values))


def new_sample(rows: Rows, weights: Floats) -> Sample:
    X, y, windows = rows.X, rows.y, Windows()
    weights = weights / (np.abs(weights * y).max() or 1.0)
    weights = weights / (np.linalg.norm(weights * y) or 1.0)
    if rows.windows is not None:
        # The outputs take the place of the points, so there must be room for them.
        windows, room = new_windows(rows.windows * weights[:, None]), max(len(X), len(y))
        X, y = X[np.arange(room) % len(X)], np.pad(weights * y, (0, room - len(y)))
        weights = np.ones(room)
    logs = np.log(np.abs(X.T), out=np.full(X.T.shape, LOG_ZERO), where=X.T != 0)
    data, cells = matrix_of([*X.T, *logs, y, weights])
    cells[-1 if rows.windows is None else -2, len(y) :] = 0
    return Sample(data, len(rows.y), len(rows.X), windows)
