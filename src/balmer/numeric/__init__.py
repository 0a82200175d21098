"""Compiled arithmetic: SIMD functions, the tape of values and derivatives, the constant fitter."""
