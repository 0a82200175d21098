"""Find the formula behind a table of measurements."""
