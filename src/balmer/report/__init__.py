"""A result to look at: the report page, the notebook display and the figure."""
