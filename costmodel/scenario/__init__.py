"""Expected counts for a described workload, and when caching it pays."""
