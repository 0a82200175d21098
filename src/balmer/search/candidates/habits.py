"""The rates at which the search does what it does. They are tuned, and are not users' options."""

from balmer.numeric.structs import Struct, struct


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
