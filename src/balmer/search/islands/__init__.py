"""Populations that evolve apart, an epoch at a time, wherever there is a worker."""
