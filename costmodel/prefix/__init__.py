"""Simulated counts: requests and traces run through a provider's matching rules."""
