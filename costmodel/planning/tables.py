"""Read a smooth function of many loads off a table."""

from collections.abc import Callable

import numpy as np

from costmodel.lifetimes.expiry import Floats

_GRID = 0.08
"""The table's step, in the logarithm of the load."""


def tabulated(function: Callable[[Floats], Floats], loads: Floats) -> Floats:
    """A smooth function of the load, whose cost does not grow with the number of loads."""
    logs = np.log(np.clip(loads, 1e-9, None)).ravel()
    grid = np.arange(logs.min(), logs.max() + 2 * _GRID, _GRID)
    if len(logs) <= max(len(grid), 8):
        values = function(np.exp(logs))
    else:
        table, (part, whole) = function(np.exp(grid)), np.modf((logs - grid[0]) / _GRID)
        values = table[..., whole.astype(int)] * (1 - part) + table[..., whole.astype(int) + 1] * part
    return values.reshape(*values.shape[:-1], *loads.shape)
