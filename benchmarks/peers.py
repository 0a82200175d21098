"""Every system behind one call, `fit`. To install peers: python -m benchmarks.peers NAME...

Each peer imports this file in its own environment, so it needs only NumPy and SymPy.
"""

import argparse
import math
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sympy

ENVIRONMENTS = Path(__file__).resolve().with_name(".peers")
# The arguments of one `pip install` after another.
PIP = {
    "operon": ["pyoperon==0.6.2 scikit-learn pandas sympy"],
    "rils-rols": [
        "pybind11 setuptools wheel scikit-learn<1.6 pandas sympy",
        "--no-build-isolation rils-rols==1.6.7",
    ],
    "hroch": ["hroch==1.4.12 scikit-learn<1.6 sympy"],
    "gplearn": ["gplearn==0.4.3 sympy"],
    "pysindy": ["pysindy==2.1.0"],  # for series, through benchmarks.dynamics_peer
}
CONDA = {"pysr": "pysr=0.16.8 julia=1.10 scikit-learn<1.5 python=3.11"}
PEERS = (*PIP, *CONDA)
LABELS = {"operon": "Operon", "rils-rols": "RILS-ROLS", "hroch": "HROCH", "pysr": "PySR 0.16"}
NEVER = 10**9


class Model(NamedTuple):
    predict: Callable
    formula: Callable | None = None  # returns SymPy in x0, x1, ...; called off the clock
    verdict: str | None = None
    evals: int | None = None
    dimensional: bool = False  # whether a constant has a unit


def fit(system, X, y, seconds, seed, **known):
    """Fit one system on one core. It must be installed in the running environment."""
    return SYSTEMS[system](X, y, seconds, seed, **known)


def python(system):
    """The command that starts Python where the system is installed."""
    if system not in PEERS:
        return [sys.executable]
    folder = ENVIRONMENTS / system
    if not folder.is_dir():
        raise ValueError(f"{system} is not installed: run python -m benchmarks.peers {system}")
    if system in CONDA:
        return ["micromamba", "run", "--prefix", str(folder), "python"]
    return [str(folder / "bin" / "python")]


def install(peer):
    folder = ENVIRONMENTS / peer
    if peer in CONDA:
        create = ["micromamba", "create", "--yes", "--prefix", folder, "--channel", "conda-forge"]
        subprocess.run([*create, *CONDA[peer].split()], check=True)
        return
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    for arguments in PIP[peer]:
        subprocess.run([*python(peer), "-m", "pip", "install", *arguments.split()], check=True)


def _balmer(X, y, seconds, seed, **known):
    from balmer import SymbolicRegressor

    model = SymbolicRegressor(time_limit=seconds, random_state=seed, n_jobs=1).fit(X, y, **known)
    dimensional = any(model.results_[0].units)
    return Model(model.predict, model.sympy, model.verdict_, int(model.n_evals_), dimensional)


def _operon(X, y, seconds, seed):
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,pow,square,sqrt,exp,log,sin,cos,tanh,constant,variable",
        objectives=["r2", "length"],
        optimizer_iterations=10,
        # Its default criterion must be told the noise level.
        model_selection_criterion="bayesian_information_criterion",
        generations=NEVER,
        # Its clock counts whole seconds, so shorter runs get that much work instead.
        max_time=math.ceil(seconds),
        max_evaluations=NEVER if seconds >= 1 else int(seconds * 8e7 / len(y)),
        random_state=seed,
    ).fit(X, y)

    def formula():
        text = model.get_model_string(model.model_, 45, [f"x{i}" for i in range(X.shape[1])])
        whole = _parse(re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.8e}", text))
        # It always adds an intercept. One that is only float32 rounding is no spare term.
        intercept, rest = whole.as_coeff_Add()
        return rest if abs(intercept) < 1e-6 * np.abs(y).max() else whole

    return Model(model.predict, formula)


def _rils_rols(X, y, seconds, seed):
    from rils_rols.rils_rols import RILSROLSRegressor

    model = RILSROLSRegressor(
        # It stops once the whole seconds elapsed exceed this; shorter runs get that much work.
        max_time=math.ceil(seconds) - 1,
        max_fit_calls=NEVER if seconds >= 1 else int(seconds * 2e7 / len(y)),
        random_state=seed,
    )
    model.fit(X, y)
    return Model(model.predict, model.model_string)


def _hroch(X, y, seconds, seed):
    from HROCH import SymbolicRegressor

    # It takes seed 0 to mean the clock.
    model = SymbolicRegressor(time_limit=seconds, precision="f64", random_state=seed + 1).fit(X, y)
    return Model(model.predict, lambda: _parse(model.sexpr_))


def _gplearn(X, y, seconds, seed):
    from gplearn.genetic import SymbolicRegressor

    deadline = time.monotonic() + seconds
    functions = ("add", "sub", "mul", "div", "sqrt", "log", "sin", "cos")
    model = SymbolicRegressor(
        function_set=functions,
        feature_names=[f"x{i}" for i in range(X.shape[1])],
        generations=1,
        warm_start=True,
        random_state=seed,
    ).fit(X, y)
    while time.monotonic() < deadline:
        model.set_params(generations=model.generations + 1).fit(X, y)
    meanings = {
        "add": lambda a, b: a + b,
        "sub": lambda a, b: a - b,
        "mul": lambda a, b: a * b,
        "div": lambda a, b: a / b,
        "sqrt": lambda a: sympy.sqrt(abs(a)),
        "log": lambda a: sympy.log(abs(a)),
    }
    return Model(model.predict, lambda: _parse(str(model), **meanings))


def _pysr(X, y, seconds, seed):
    from pysr import PySRRegressor

    model = PySRRegressor(
        binary_operators=["+", "-", "*", "/", "^"],
        # No tanh: SymPy, which its fit calls, can take minutes to build a formula with it.
        unary_operators=["square", "sqrt", "exp", "log", "sin", "cos"],
        constraints={"^": (-1, 1)},
        maxsize=30,
        precision=64,
        niterations=10**6,
        timeout_in_seconds=seconds,
        procs=0,
        multithreading=False,
        deterministic=True,
        random_state=seed,
        temp_equation_file=True,
        update=False,
        progress=False,
        verbosity=0,
    ).fit(X, y)
    return Model(model.predict, lambda: _parse(model.get_best().equation, square=lambda a: a**2))


def _linear(X, y, seconds, seed):
    slopes = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0]
    intercept = y.mean() - X.mean(axis=0) @ slopes

    def predict(X):
        return np.dot(X, slopes) + intercept

    return Model(predict, lambda: predict(sympy.symbols(f"x:{X.shape[1]}")))


def _boosting(X, y, seconds, seed):
    from sklearn.ensemble import GradientBoostingRegressor

    return Model(GradientBoostingRegressor(random_state=seed).fit(X, y).predict)


def _parse(text, **meanings):
    """Read a peer's formula. Real symbols keep abs(exp(x)) from turning into exp(re(x))."""
    symbols = {name: sympy.Symbol(name, real=True) for name in re.findall(r"x\d+", text)}
    return sympy.sympify(text, locals={"pow": sympy.Pow, **symbols, **meanings})


SYSTEMS = {
    "balmer": _balmer,
    "operon": _operon,
    "rils-rols": _rils_rols,
    "hroch": _hroch,
    "gplearn": _gplearn,
    "pysr": _pysr,
    "linear": _linear,
    "boosting": _boosting,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Install peers, each in its own environment.")
    parser.add_argument("peers", nargs="+", choices=PEERS)
    for name in parser.parse_args().peers:
        install(name)
