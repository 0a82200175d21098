"""What a scientist already knows: templates, groups, guesses, units, losses and constraints."""
