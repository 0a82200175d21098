"""Differential equations and maps: from time series to searches, and back by simulation."""
