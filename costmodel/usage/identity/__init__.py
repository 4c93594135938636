"""Which rows are the same calls."""
