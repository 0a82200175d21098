"""Generated formulas, shared by the tests of several layers."""

from hypothesis import strategies as st

from balmer.formula.operators import OPERATORS
from balmer.formula.tree import PI, Call, Constant, Variable, integer

NAMES = ("a", "wind speed", "lambda")

leaves = st.one_of(
    st.builds(Variable, st.integers(0, len(NAMES) - 1)),
    st.builds(Constant, st.floats(0.1, 3) | st.floats(-3, -0.1)),
    st.builds(integer, st.integers(1, 3)),
    st.just(PI),
)


def formulas(operators=OPERATORS, max_leaves=8):
    def calls(operands):
        return st.sampled_from(operators).flatmap(
            lambda operator: st.builds(
                Call, st.just(operator), st.tuples(*[operands] * operator.arity)
            )
        )

    return st.recursive(leaves, calls, max_leaves=max_leaves)
