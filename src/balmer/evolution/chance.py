"""Random draws inside kernels. A stream is one word of state (SplitMix64), so it can be saved."""

import math

import numpy as np

from balmer.numeric.compiler import kernel
from balmer.numeric.structs import Array, Struct, struct


@struct
class Stream(Struct):
    state: int


def new_stream(seed: int, *path: int) -> Stream:
    """The stream of one unit of work, named by its path below the user's seed."""
    return Stream(int(np.random.SeedSequence(seed, spawn_key=path).generate_state(1, np.uint64)[0]))


@kernel
def scramble(word: int) -> int:
    """A hash with no simple relation between the results for neighbouring words."""
    z = np.uint64(word)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    # Fifty-three bits fill a float, and a thousand of them add up without overflow.
    return int((z ^ (z >> np.uint64(31))) >> np.uint64(11))


@kernel
def uniform(stream: Stream) -> float:
    stream.state = int(np.uint64(stream.state) + np.uint64(0x9E3779B97F4A7C15))
    return scramble(stream.state) * 2.0**-53


@kernel
def chance(stream: Stream, probability: float) -> bool:
    return uniform(stream) < probability


@kernel
def below(stream: Stream, count: int) -> int:
    return int(uniform(stream) * count)


@kernel
def sign(stream: Stream) -> float:
    return 1.0 if chance(stream, 0.5) else -1.0


@kernel
def log_uniform(stream: Stream, low: float, high: float) -> float:
    return low * math.exp(uniform(stream) * math.log(high / low))


@kernel
def normal(stream: Stream) -> float:
    return math.sqrt(-2 * math.log(1 - uniform(stream))) * math.cos(math.tau * uniform(stream))


@kernel
def roulette(stream: Stream, weights: Array[float]) -> int:
    """An index, drawn in proportion to its weight."""
    total = 0.0
    for i in range(len(weights)):
        total += weights[i]
    left, chosen = uniform(stream) * total, 0
    for i in range(len(weights)):
        if weights[i] > 0:
            chosen = i
            left -= weights[i]
            if left < 0:
                break
    return chosen


@kernel
def tournament(stream: Stream, fitness: Array[float], size: int) -> int:
    """The index of the lowest of `size` values drawn with replacement."""
    winner = below(stream, len(fitness))
    for _ in range(size - 1):
        rival = below(stream, len(fitness))
        if fitness[rival] < fitness[winner]:
            winner = rival
    return winner
