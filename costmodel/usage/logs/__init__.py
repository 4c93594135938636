"""Readers of JSON records: API responses, agent logs and usage reports."""
