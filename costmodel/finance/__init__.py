"""Figures that add up: reconciliation, variance, forecast and showback, all from the same sums."""
