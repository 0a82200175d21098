"""Elementary functions on SIMD lanes, under NumPy's names: range reduction, then a polynomial.

They agree with the C library to a few units in the last place, with two exceptions: `exp` gives 0
below -707, and sines give NaN beyond 2**48, where neighbouring floats lie 0.06 radians apart.
"""

import functools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.polynomial.polynomial import polymul, polysub

from balmer.numeric.lanes import REALS, WIDTH, WORDS, Lanes

_PI = Fraction("3.141592653589793238462643383279502884197169399375105820974944")
_LN2 = Fraction("0.693147180559945309417232121458176568075500134360255254120680")
# Adding this rounds a float to an integer, and leaves that integer in the lowest bits.
_ROUNDER = 1.5 * 2.0**52
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD


def _words(value: int) -> ir.Value:
    return WORDS([value] * WIDTH)


@functools.cache
def _economised(
    term: Callable[[int], Fraction], low: float, high: float, count: int
) -> list[float]:
    """The `count` coefficients that best stand in for a power series on an interval.

    Lanczos's economisation: trade each highest power for the rest of its Chebyshev polynomial.
    """
    series = np.array([term(n) for n in range(2 * count)], dtype=object)
    start, width = Fraction(low), Fraction(high) - Fraction(low)
    unit = np.array([-1 - 2 * start / width, 2 / width], dtype=object)
    chebyshev = [np.array([Fraction(1)], dtype=object), unit]
    while len(chebyshev) < len(series):
        chebyshev.append(polysub(2 * polymul(unit, chebyshev[-1]), chebyshev[-2]))
    for polynomial in chebyshev[: count - 1 : -1]:
        series = (series - polynomial * (series[-1] / polynomial[-1]))[:-1]
    return [float(coefficient) for coefficient in series]


def _exp_term(n: int) -> Fraction:
    return Fraction(1, math.factorial(n + 2))


def _log_term(n: int) -> Fraction:
    return Fraction(2, 2 * n + 1)


def _sine_term(n: int) -> Fraction:
    return Fraction((-1) ** (n + 1), math.factorial(2 * n + 3))


def _atan_term(n: int) -> Fraction:
    return Fraction((-1) ** n, 2 * n + 1)


def _series(x: Lanes, coefficients: Sequence[float]) -> Lanes:
    """Even and odd powers run as two chains, which halves the wait for the result."""
    square = x * x
    even, odd = (_horner(square, coefficients[start::2]) for start in (0, 1))
    return even + x * odd


def _horner(x: Lanes, coefficients: Sequence[float]) -> Lanes:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def _reduce(x: Lanes, multiples: Lanes, period: Fraction, parts: int) -> Lanes:
    """x - multiples * period, with the period held to `parts` floats."""
    for _ in range(parts):
        x = multiples.call("fma", -float(period), x)
        period -= Fraction(float(period))
    return x


def _exp_parts(x: Lanes) -> tuple[Lanes, Lanes]:
    """`half` and `rest`, such that exp(x) = 2 * half * (1 + rest)."""
    rounded = x.call("fma", float(1 / _LN2), _ROUNDER)
    r = _reduce(x, rounded - _ROUNDER, _LN2, parts=2)
    rest = r + r * r * _series(r, _economised(_exp_term, -0.347, 0.347, 10))
    exponent = x.builder.add(rounded.bits(), _words(1022))
    return x.from_bits(x.builder.shl(exponent, _words(52))), rest


def exp(x: Lanes) -> Lanes:
    half, rest = _exp_parts(x)
    value = half + half * rest
    return where(x > 709.782712893384, math.inf, where(x < -707, 0.0, value + value))


def log(x: Lanes) -> Lanes:
    builder = x.builder
    subnormal = x < 2.0**-1022
    bits = where(subnormal, x * 2.0**54, x).bits()
    exponent = builder.ashr(builder.sub(bits, _words(_ROOT_HALF_BITS)), _words(52))
    mantissa = x.from_bits(builder.sub(bits, builder.shl(exponent, _words(52))))
    narrow = builder.trunc(exponent, ir.VectorType(ir.IntType(32), WIDTH))
    doublings = x.of(builder.sitofp(narrow, REALS)) - where(subnormal, 54.0, 0.0)
    s = (mantissa - 1) / (mantissa + 1)
    value = doublings * math.log(2) + s * _series(s * s, _economised(_log_term, 0, 0.0295, 8))
    return where(x > 0, where(x < math.inf, value, x), where(x.equals(0), -math.inf, math.nan))


def _sine(x: Lanes, half_turns: float) -> Lanes:
    """sin(x + half_turns * π)"""
    rounded = x.call("fma", float(1 / _PI), half_turns) + _ROUNDER
    r = _reduce(x, rounded - _ROUNDER - half_turns, _PI, parts=3)
    square = r * r
    tail = _series(square, _economised(_sine_term, 0, 2.47, 8))
    sign = x.builder.shl(rounded.bits(), _words(63))
    value = x.from_bits(x.builder.xor((r + r * square * tail).bits(), sign))
    return where(abs(x) < 2.0**48, value, math.nan)


def sin(x: Lanes) -> Lanes:
    return _sine(x, 0.0)


def cos(x: Lanes) -> Lanes:
    return _sine(x, 0.5)


def tan(x: Lanes) -> Lanes:
    return sin(x) / cos(x)


def tanh(x: Lanes) -> Lanes:
    half, rest = _exp_parts(2 * abs(x))
    growth = 2 * half * rest + (2 * half - 1)
    return copysign(where(abs(x) > 20, 1.0, growth / (growth + 2)), x)


def atan(x: Lanes) -> Lanes:
    a = abs(x)
    steep, middling = a > 1 + math.sqrt(2), a > math.sqrt(2) - 1
    rise = where(steep, -1.0, where(middling, a - 1, a))
    t = rise / where(steep, a, where(middling, a + 1, 1.0))
    base = where(steep, math.pi / 2, where(middling, math.pi / 4, 0.0))
    return copysign(base + t * _series(t * t, _economised(_atan_term, 0, 0.172, 12)), x)


def asin(x: Lanes) -> Lanes:
    return atan(x / sqrt((1 - x) * (1 + x)))


def acos(x: Lanes) -> Lanes:
    return 2 * atan(sqrt((1 - x) / (1 + x)))


def atanh(x: Lanes) -> Lanes:
    u = 2 * abs(x) / (1 - abs(x))
    ratio = 1 + u
    # What was lost in rounding 1 + u comes back through the logarithm's slope.
    lost = where(u < 1, (u - (ratio - 1)) / ratio, 0.0)
    return copysign(0.5 * (log(ratio) + lost), x)


def pow(a: Lanes, b: Lanes) -> Lanes:
    magnitude = where(b.equals(0), 1.0, exp(b * log(abs(a))))
    even, whole = (0.5 * b).call("floor").equals(0.5 * b), b.call("floor").equals(b)
    sign = where(even, 1.0, where(whole, copysign(1.0, a), where(a < 0, math.nan, 1.0)))
    return sign * magnitude


def erf(x: Lanes) -> Lanes:
    return x.call_each("erf")


def fmod0(a: Lanes, b: Lanes) -> Lanes:
    """The remainder with the sign of `a`, exact as the C library's is, and 0 where `b` is 0."""
    whole, part = abs(a), where(b.equals(0), math.inf, abs(b))
    rest = (whole / part).call("trunc").call("fma", -part, whole)
    # A quotient that rounded up to a whole number took one part too many.
    rest = where(whole < part, whole, where(rest < 0, rest + part, rest))
    builder, result = a.builder, cgutils.alloca_once(a.builder, REALS)
    builder.store(rest.vector, result)
    inexact = builder.bitcast((whole > part * 2.0**52).vector, ir.IntType(WIDTH))
    with builder.if_then(cgutils.is_not_null(builder, inexact), likely=False):
        builder.store(builder.frem(whole.vector, part.vector), result)
    return where(b.equals(0), 0.0, copysign(a.of(builder.load(result)), a))


def sqrt(x: Lanes) -> Lanes:
    return x.call("sqrt")


def abs(x: Lanes) -> Lanes:
    return x.call("fabs")


def minimum(a: Lanes, b: Lanes) -> Lanes:
    return a.call("minimum", b)


def maximum(a: Lanes, b: Lanes) -> Lanes:
    return a.call("maximum", b)


def copysign(magnitude: Lanes | float, sign: Lanes) -> Lanes:
    return sign.like(magnitude).call("copysign", sign)


def where(condition: Lanes, if_true: Lanes | float, if_false: Lanes | float) -> Lanes:
    return condition.choose(if_true, if_false)
