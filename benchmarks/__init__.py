"""Measure balmer and its peers. Run each part as `python -m benchmarks.NAME`."""
