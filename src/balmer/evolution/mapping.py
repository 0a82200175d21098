"""Probabilities of operators or moves that are learned during a run, from what succeeds."""

from typing import Annotated

from balmer.evolution.chance import Stream, roulette
from balmer.numeric.compiler import kernel
from balmer.numeric.structs import Array, Struct, struct, window

MAX_CHOICES = 48

# The prior counts as this many successes, spread over all the choices.
_PRIOR_SUCCESSES = 30.0
# No choice strays further than this factor from its prior, so none dies out.
_MAX_RATIO = 3.0


@struct
class Mapping(Struct):
    """Cao's mapping: one weight per choice. A choice whose prior is zero is never drawn."""

    count: int
    prior: Annotated[Array[float], MAX_CHOICES]
    weights: Annotated[Array[float], MAX_CHOICES]
    trials: Annotated[Array[float], MAX_CHOICES]
    successes: Annotated[Array[float], MAX_CHOICES]


def new_mapping(prior: list[float]) -> Mapping:
    mapping = Mapping(len(prior))
    for i, weight in enumerate(prior):
        mapping.prior[i] = mapping.weights[i] = weight
    return mapping


@kernel
def spin(mapping: Mapping, stream: Stream) -> int:
    return roulette(stream, window(mapping.weights, 0, mapping.count))


@kernel
def record(mapping: Mapping, choice: int, succeeded: bool) -> None:
    mapping.trials[choice] += 1
    mapping.successes[choice] += succeeded


@kernel
def learn(mapping: Mapping, memory: float) -> None:
    """Weigh each choice by its rate of success, then keep the share `memory` of the record."""
    trials, successes = 1.0, 1.0
    for i in range(mapping.count):
        trials += mapping.trials[i]
        successes += mapping.successes[i]
    caution = _PRIOR_SUCCESSES / mapping.count
    for i in range(mapping.count):
        expected = mapping.trials[i] * successes / trials
        ratio = (mapping.successes[i] + caution) / (expected + caution)
        mapping.weights[i] = mapping.prior[i] * min(max(ratio, 1 / _MAX_RATIO), _MAX_RATIO)
        mapping.trials[i] *= memory
        mapping.successes[i] *= memory
