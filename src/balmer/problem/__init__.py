"""What is to be fitted: rows, models of their noise, operators and constraints."""
