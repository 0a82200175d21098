"""Find the formula behind a table of measurements."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from balmer.estimators.dynamics import SymbolicMap, SymbolicODE
    from balmer.estimators.genetic import GeneticRegressor
    from balmer.estimators.loading import load
    from balmer.estimators.symbolic import SymbolicRegressor

__all__ = ["GeneticRegressor", "SymbolicMap", "SymbolicODE", "SymbolicRegressor", "load"]

# Imported on first use, so that the command line does not wait for scikit-learn.
_HOMES = {
    "GeneticRegressor": "balmer.estimators.genetic",
    "SymbolicMap": "balmer.estimators.dynamics",
    "SymbolicODE": "balmer.estimators.dynamics",
    "SymbolicRegressor": "balmer.estimators.symbolic",
    "load": "balmer.estimators.loading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'balmer' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
