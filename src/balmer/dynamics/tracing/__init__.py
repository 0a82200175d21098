"""From raw samples to a smooth course through them."""
