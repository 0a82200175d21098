"""The outer loop that brings what is known to bear on the ordinary search."""
