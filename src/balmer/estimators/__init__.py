"""The scikit-learn estimators: thin adapters over plain functions."""
