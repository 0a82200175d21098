"""The default search: candidates, the moves that propose them, and islands that share a front."""
