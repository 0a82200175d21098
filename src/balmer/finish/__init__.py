"""From a front of good fits to an answer: the choice, its constants and the verdict."""
