"""The time, work and cores of one fit, and what lets it be stopped and resumed."""
