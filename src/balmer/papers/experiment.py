"""What an experiment is: a function that draws one figure and yields its results."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Result:
    """One quantity. Each value is a number, a list of numbers, text, or None where none exists."""

    quantity: str
    ours: Any
    paper: Any = None
    """What the paper reports."""
    reference: Any = None
    """What a separate computation gave. Where the paper errs, the two differ."""
    agrees: bool | None = None
    """Whether ours matches the reference."""


def compare(
    quantity: str,
    ours: ArrayLike,
    reference: ArrayLike,
    *,
    paper: Any = None,
    atol: float = 0.0,
    rtol: float = 0.0,
) -> Result:
    """A result that agrees if each number lies within the tolerance of its reference."""
    agrees = np.shape(ours) == np.shape(reference) and np.allclose(ours, reference, rtol, atol)
    return Result(quantity, ours, paper, reference, agrees)


Run = Callable[..., Iterable[Result]]


@dataclass(frozen=True)
class Experiment:
    id: str
    title: str
    run: Run
    """Takes an empty Matplotlib figure, then one path for each entry of `needs`."""
    needs: tuple[str, ...] = ()
    """Files or folders, relative to the data folder. Without them the experiment is skipped."""


def experiment(id: str, title: str, needs: tuple[str, ...] = ()) -> Callable[[Run], Experiment]:
    """Turn a function into an experiment."""
    return lambda run: Experiment(id, title, run, needs)
