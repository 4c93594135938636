"""A Parquet archive of calls, which outlives the logs that agents delete."""
