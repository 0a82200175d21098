"""The default search: candidates in normal form, heads, proposals, the archive and islands."""
