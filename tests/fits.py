"""Seeded searches, and checks of their formulas that go through SymPy rather than balmer."""

import numpy as np
import pandas as pd
import sympy

from balmer import SymbolicRegressor

# An exact law ends the search early, so this much is only ever spent by a failing test.
AMPLE = 1_000_000
_OF_FIT = ("sample_weight", "sigma", "groups", "X_units", "y_units")


def fit(X, y, max_evals=20_000, **options):
    given = {name: options.pop(name) for name in _OF_FIT if name in options}
    model = SymbolicRegressor(**{"random_state": 0, "n_jobs": 1, **options}, max_evals=max_evals)
    return model.fit(X, y, **given)


def uniform(names, low=1, high=5, rows=200, seed=0):
    names = names.split() if isinstance(names, str) else names
    values = np.random.default_rng(seed).uniform(low, high, (rows, len(names)))
    return pd.DataFrame(values, columns=names)


def noise(rows, seed=1):
    return np.random.default_rng(seed).standard_normal(rows)


def read(text, names):
    return sympy.sympify(text, {name: sympy.Symbol(name) for name in names})


def values(expression, X):
    if isinstance(expression, str):
        expression = read(expression, X.columns)
    function = sympy.lambdify(list(map(sympy.Symbol, X.columns)), expression, ["scipy", "numpy"])
    return np.broadcast_to(function(*X.to_numpy(float).T), len(X)).astype(float)


def assert_law(model, law, X, rtol=1e-8):
    """The model's formula is about as short as the law, and agrees with it on these rows."""
    found, expected = model.sympy(), values(law, X)
    np.testing.assert_allclose(
        values(found, X),
        expected,
        rtol=rtol,
        atol=rtol * np.median(np.abs(expected)),
        err_msg=str(found),
    )
    assert sympy.count_ops(found) <= sympy.count_ops(read(law, X.columns)) + 2, found
