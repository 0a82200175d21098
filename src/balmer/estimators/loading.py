"""A model file as a fitted estimator."""

from pathlib import Path
from typing import Any

import numpy as np

from balmer.estimators.base import FormulaModel
from balmer.estimators.dynamics import SymbolicMap, SymbolicODE
from balmer.estimators.genetic import GeneticRegressor
from balmer.estimators.symbolic import SymbolicRegressor
from balmer.io.models import read_model

_DYNAMICS = {"ode": SymbolicODE, "map": SymbolicMap}
# A file must not decide where a later fit sends its rows, or what it writes to.
_NOT_RESTORED = {"executor", "checkpoint"}


def load(path: str | Path) -> FormulaModel:
    """Read what `save` or `balmer fit --save` wrote. Nothing in the file is run."""
    model = read_model(path)
    # A user's subclass is not ours to import, and its formulas predict the same without it.
    regressor = GeneticRegressor if model.estimator == "GeneticRegressor" else SymbolicRegressor
    estimator: Any = _DYNAMICS.get(model.kind, regressor)()
    known = estimator.get_params().keys() - _NOT_RESTORED
    estimator.set_params(**{key: value for key, value in model.options.items() if key in known})
    estimator.results_ = model.results
    if model.kind in _DYNAMICS:
        estimator.order_ = model.order
        return estimator
    inputs = model.results[0].inputs
    estimator.n_features_in_ = len(inputs)
    if model.named:
        estimator.feature_names_in_ = np.array(inputs, dtype=object)
    return estimator
