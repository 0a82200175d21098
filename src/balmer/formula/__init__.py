"""What a formula is: operators, trees, text and SymPy. Knows nothing of search."""
