"""Recorded counts: logs, exports and tables, read into the usage table."""
