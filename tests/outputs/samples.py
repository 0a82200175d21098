"""Results built without a search, so that the tests of outputs do not depend on one."""

import numpy as np

from balmer.finish.result import Equation, Noise, Result
from balmer.formula.text import parse
from balmer.formula.tree import free_constants

AWKWARD = ("</script><b>", "=cmd()", "a_b%", "lambda", "温度", 'x"\n{A}$\\', "yield", "sin", "pi")


def result_of(*texts, names=("a", "b"), target="y", chosen=-1):
    formulas = [parse(text, names) for text in texts]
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
