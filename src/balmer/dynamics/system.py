"""Fitted dynamics. They hold no data rows, and using them compiles nothing."""

from dataclasses import dataclass
from typing import Literal

from balmer.finish.result import Result


@dataclass(frozen=True)
class System:
    """One result for each state, all in the same names.

    The first `order * len(results)` names are the states with their lower derivatives or their
    lags. The inputs follow, and a differential equation's last name is time.
    """

    kind: Literal["ode", "map"]
    order: int  # or a map's lags
    results: tuple[Result, ...]
