"""What a search is given: rows to fit, and the operators and limits of its formulas."""

from dataclasses import dataclass

from balmer.formula.operators import Operator
from balmer.problem.constraints import NO_CONSTRAINTS, Constraints
from balmer.problem.noise import NoiseModel
from balmer.problem.rows import Rows

DEFAULT_OPERATORS = (
    *("add", "sub", "mul", "div", "pow", "sqrt", "exp", "log"),
    *("sin", "cos", "tan", "tanh", "asin", "acos", "atan", "abs"),
)

DEFAULT_MAX_SIZE = 60


@dataclass(frozen=True)
class Problem:
    names: tuple[str, ...]
    target: str
    rows: Rows
    noise_models: tuple[NoiseModel, ...]  # the first serves until there is a formula to judge by
    operators: tuple[Operator, ...]
    max_size: int
    constraints: Constraints = NO_CONSTRAINTS

    @property
    def operator_names(self) -> frozenset[str]:
        return frozenset(operator.name for operator in self.operators)
