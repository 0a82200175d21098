"""A model file as a fitted estimator."""

from pathlib import Path

import numpy as np

import balmer
from balmer.estimators.base import FormulaModel
from balmer.io.models import read_model

_DYNAMICS = {"ode": "SymbolicODE", "map": "SymbolicMap"}


def load(path: str | Path) -> FormulaModel:
    """Read what `save` or `balmer fit --save` wrote. Nothing in the file is run."""
    model = read_model(path)
    # A user's subclass is not ours to import, and its formulas predict the same without it.
    name = "GeneticRegressor" if model.estimator == "GeneticRegressor" else "SymbolicRegressor"
    estimator = getattr(balmer, _DYNAMICS.get(model.kind, name))()
    known = estimator.get_params()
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
