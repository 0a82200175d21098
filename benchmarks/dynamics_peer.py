"""PySINDy on one system, with every setting of a grid. It runs in PySINDy's own environment.

Reads times and trajectories as JSON, and writes the terms that each setting keeps for each state.
"""

import itertools
import json
import re
import sys
import time
import warnings

import numpy as np
import pysindy

THRESHOLDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
# Of the target's length, for terms that are scaled to length 1.
SHARES = (0.003, 0.01, 0.03, 0.1, 0.3)


# The small grid: three libraries, three ways to treat derivatives, and four thresholds.
SMALL = {
    *("degree 2", "degree 3", "degree 2 and waves"),
    *("differences", "smoothed 11", "weak 0.08"),
    *(f"threshold {threshold}" for threshold in (0.01, 0.03, 0.1, 0.3)),
}


def libraries():
    polynomial, waves = pysindy.PolynomialLibrary, pysindy.FourierLibrary
    for degree in (1, 2, 3, 5):
        yield f"degree {degree}", polynomial(degree)
    for degree in (1, 2):
        yield f"degree {degree} and waves", polynomial(degree) + waves()
    others = pysindy.CustomLibrary([lambda x: np.exp(-x)], [lambda x: f"exp(-{x})"])
    yield "degree 1 and exp", polynomial(1) + others
    yield "products of waves", polynomial(1) + waves() + _products()


def _products():
    """PySINDy's own product of libraries fails inside its weak form."""

    def product(f, g):
        return lambda x, y: f(x) * g(y)

    singles = [lambda x: np.sin(x) * np.cos(x)], [lambda x: f"sin({x})*cos({x})"]
    pairs = list(itertools.product((np.sin, np.cos), repeat=2))
    functions = [product(*pair) for pair in pairs]
    names = [f"{f.__name__}({{}})*{g.__name__}({{}})".format for f, g in pairs]
    return pysindy.CustomLibrary(singles[0] + functions, singles[1] + names)


def regressions(library, t, trajectories):
    """Terms and targets, from differences and from the weak form."""
    terms = np.vstack(library.transform(trajectories))
    methods = {"differences": pysindy.FiniteDifference(order=4)}
    for window in (11, 21):
        smoother = {"window_length": window}
        methods[f"smoothed {window}"] = pysindy.SmoothedFiniteDifference(smoother_kws=smoother)
    for name, method in methods.items():
        yield name, terms, np.vstack([method(x, t) for x in trajectories])
    for share in (0.03, 0.08, 0.2):
        np.random.seed(0)  # noqa: NPY002  It places its windows with the global generator.
        weak = pysindy.WeakPDELibrary(library, spatiotemporal_grid=t, K=100, H_xt=share * t[-1])
        weak.fit(trajectories)
        targets = [weak.convert_u_dot_integral(x) for x in trajectories]
        yield f"weak {share}", np.vstack(weak.transform(trajectories)), np.vstack(targets)


def supports(terms, targets):
    terms, targets = np.asarray(terms), np.asarray(targets)
    for threshold in THRESHOLDS:
        yield f"threshold {threshold}", pysindy.STLSQ(threshold).fit(terms, targets).coef_
    terms, targets = (each / np.linalg.norm(each, axis=0) for each in (terms, targets))
    for share in SHARES:
        yield f"share {share}", pysindy.STLSQ(share, alpha=1e-8).fit(terms, targets).coef_


def main():
    warnings.simplefilter("ignore")
    request, fits, began = json.load(sys.stdin), {}, time.process_time()
    t, trajectories = np.array(request["t"]), list(np.array(request["trajectories"]))
    for name, library in libraries():
        if request["grid"] == 36 and name not in SMALL:
            continue
        library.fit(trajectories)
        spelt = [
            re.sub(r" +", "*", term).replace("^", "**") for term in library.get_feature_names()
        ]
        for method, terms, targets in regressions(library, t, trajectories):
            if np.isfinite(np.linalg.norm(terms)):
                for rule, weights in supports(terms, targets):
                    kept = [list(itertools.compress(spelt, row)) for row in weights]
                    if request["grid"] == 576 or {name, method, rule} <= SMALL:
                        fits[f"{name}, {method}, {rule}"] = kept
    json.dump({"fits": fits, "cpu": time.process_time() - began}, sys.stdout)


if __name__ == "__main__":
    main()
