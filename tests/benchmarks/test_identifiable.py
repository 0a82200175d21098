import sympy

from benchmarks import laws
from benchmarks.identifiable import is_identifiable

x0 = sympy.Symbol("x0")
LAW = laws.Law("bent", 3.1 * x0 + 0.002 * x0**2, (laws.Variable("x", 1, 5),))


def test_a_term_is_identifiable_only_above_the_noise():
    assert is_identifiable(laws.sample(LAW, noise=1e-5), 3.108 * x0)
    assert not is_identifiable(laws.sample(LAW, noise=0.1), 3.108 * x0)
