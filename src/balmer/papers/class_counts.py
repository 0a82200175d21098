"""Gong et al.: how few function classes the full trees over + and * fall into."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from balmer.papers.experiment import Result, compare, experiment
from balmer.theory import function_classes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@experiment("E1", "Function classes of full trees over + and *")
def class_counts(figure: Figure) -> Iterator[Result]:
    depths = [1, 2, 3]
    tables = [function_classes(depth) for depth in depths]
    trees = [sum(member.trees for member in table) for table in tables]
    classes = [len(table) for table in tables]
    powers = [
        len({tuple(label != 0 for label in member.coefficients) for member in table})
        for table in tables
    ]
    yield compare("trees at depths 1, 2, 3", trees, [8, 128, 32768], paper=[None, 128, None])
    yield compare("classes at depths 1, 2, 3", classes, [5, 21, 205], paper=[4, 8, None])
    yield compare("sets of powers of x at depths 1, 2, 3", powers, [4, 10, 39])

    left, right = figure.subplots(1, 2)
    left.semilogy(depths, trees, "o-", label="trees")
    left.semilogy(depths, classes, "o-", label="classes")
    left.semilogy([1, 2], [4, 8], "kx", label="classes in the paper")
    left.set(xlabel="depth", ylabel="count", xticks=depths)
    left.legend()
    right.barh([str(member) for member in tables[1]], [member.trees for member in tables[1]])
    right.set(xlabel="trees of depth 2")
    right.tick_params(axis="y", labelsize=8)
    right.invert_yaxis()
