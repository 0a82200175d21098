"""Candidates in normal form: their algebra, their fit and their price."""
