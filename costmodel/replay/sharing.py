"""What threads share: how lately any of them called a model, and the static prefix that this keeps warm."""

import numpy as np

from costmodel.billing.table import Array
from costmodel.replay.pool import SEQUENCES, Pool
from costmodel.units import MINUTE


def shared_gaps(start: Array, held: Array, model: str, pool: Pool) -> tuple[Array, Array]:
    """For calls in time order: the gap since any thread's last call, and what that call left cached."""
    gaps, before = np.diff(start, prepend=-np.inf), np.r_[0, held[:-1]]
    # No lifetime is under a minute, so of other parts only the two ends of each busy minute matter.
    minute = start // MINUTE
    ends = np.r_[True, minute[1:] != minute[:-1]] | np.r_[minute[1:] != minute[:-1], True]
    parts = pool.share(SEQUENCES, ("activity", model), (start[ends], held[ends]))
    if len(parts) == 1:
        return gaps, before
    times, sizes = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.lexsort((sizes, times))
    latest = np.searchsorted(times[order], start) - 1
    others = np.where(latest >= 0, start - times[order][latest], np.inf)
    return np.minimum(gaps, others), np.where(others < gaps, sizes[order][latest], before)


def typical_read(reads: Array, model: str, pool: Pool) -> float:
    """The median of what cold calls read."""
    parts = pool.share(SEQUENCES, ("cold reads", model), np.unique(reads, return_counts=True))
    values, counts = (np.concatenate(column) for column in zip(*parts, strict=True))
    order = np.argsort(values)
    return float(values[order][np.searchsorted(np.cumsum(counts[order]), counts.sum() / 2)]) if values.size else 0.0
