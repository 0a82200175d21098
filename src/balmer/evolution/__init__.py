"""What both searches share: random numbers, selection, tree variation and the CMO."""
