"""Dated rates and cache rules, read from YAML. No price lives in Python."""
