"""The rates at which the search does what it does. They are tuned, and are not users' options."""

from balmer.numeric.structs import Struct, struct

# Each move's prior weight. The first five add something to the parent.
MOVES = {
    "pursue a term": 3.0,
    "pursue a correction": 3.0,
    "pursue a power": 2.5,
    "add a term": 1.5,
    "add a factor": 2.5,
    "rebuild": 1.0,
    "cross over": 1.2,
    "drop": 1.5,
    "change a node": 0.6,
    "wrap": 1.0,
    "hoist": 0.6,
    "mutate a constant": 0.6,
    "free a monomial": 0.7,
    "multiply out": 0.4,
    "factor out": 0.3,
}
(
    PURSUE_TERM,
    PURSUE_CORRECTION,
    PURSUE_POWER,
    ADD_TERM,
    ADD_FACTOR,
    REBUILD,
    CROSS,
    DROP,
    CHANGE,
    WRAP,
    HOIST,
    MUTATE_CONSTANT,
    FREE_MONOMIAL,
    MULTIPLY_OUT,
    FACTOR_OUT,
) = range(len(MOVES))


@struct
class Habits(Struct):
    logarithmic: float  # the share of single products fitted under the logarithmic head
    speculation: float  # of new parts whose monomial is offered every variable
    borrowing: float  # of new monomials taken from a parent instead
    replacement: float  # of additions that first drop something
    least_cap: float  # on a parent's bulk; caps are log-uniform from here to the largest size
    boredom: float  # a shape fitted n times is fitted again with probability 1/(1 + n·boredom)
    learning: bool  # whether moves and functions are reweighted by their success


HABITS = Habits(
    logarithmic=0.8,
    speculation=0.3,
    borrowing=0.45,
    replacement=0.45,
    least_cap=8,
    boredom=0.25,
    learning=True,
)
