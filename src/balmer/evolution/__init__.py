"""The papers' generational GP, and what the default search shares with it: chance and mappings."""
