"""Reading tables from files, and choosing their columns."""
