"""Token counts in disjoint buckets, priced by one function."""
