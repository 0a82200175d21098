"""The constants of a given formula, from no starting values."""
