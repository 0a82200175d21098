"""Results built without a search, so that the tests of outputs do not depend on one."""

from dataclasses import replace

import numpy as np

import balmer
from balmer.dynamics.system import System
from balmer.finish.result import Equation, Groups, Noise, Result
from balmer.formula.text import parse
from balmer.formula.tree import Constant, PerGroup, Variable, call, free_constants
from balmer.io.models import Model, write_model

AWKWARD = ("</script><b>", "=cmd()", "a_b%", "lambda", "温度", 'x"\n{A}$\\', "yield", "sin", "pi")
LABELS = ("=cmd()", "</script>$", "2")


def result_of(*texts, names=("a", "b"), target="y", chosen=-1, operators=()):
    formulas = [parse(text, names, operators) for text in texts]
    return Result(
        names=tuple(names),
        target=target,
        equations=tuple(Equation(f, 10.0**-i, 3.0 * i) for i, f in enumerate(formulas)),
        chosen=chosen % len(texts),
        covariance=1e-4 * np.eye(len(free_constants(formulas[chosen]))),
        noise=Noise("additive", 0.1, 0.0),
        verdict="within noise",
        explanation=f"It explains {target}.",
        evaluations=1000,
        seed=7,
    )


def awkward_result():
    terms = [f"{i + 1}.5*sin({name!r})" for i, name in enumerate(AWKWARD)]
    return result_of("2.0", " + ".join(terms), names=AWKWARD, target="</title><!--<script>$x^$")


def grouped_result(slopes=(1.0, 2.0, 4.0)):
    formula = call("+", call("*", PerGroup(1, "k", slopes), Variable(0)), Constant(0.5, name="b"))
    return replace(
        result_of("0.5", names=("t", "batch")),
        equations=(Equation(formula, 0.01, 0.0),),
        groups=Groups(LABELS, 1e-4 * np.array([np.eye(2)] * 3)),
    )


def system_of(kind, names, *texts, order=1):
    suffix = "_next" if kind == "map" else "_" + "t" * order
    results = [
        result_of(text, names=names, target=n + suffix)
        for n, text in zip(names, texts, strict=False)
    ]
    return System(kind, order, tuple(results))


def saved(system, path):
    """As an estimator that was loaded from this file."""
    write_model(path, Model(system.results, "", {}, kind=system.kind, order=system.order))
    return balmer.load(path)
