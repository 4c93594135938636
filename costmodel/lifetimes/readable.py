"""How much of a prefix a provider stores, and how much of a match it bills as read."""

import numpy as np
from numpy.typing import ArrayLike

from costmodel.catalog.schema import Matching
from costmodel.lifetimes.expiry import Floats


def least_cached(minimum: float | None) -> float:
    """The shortest prefix that is stored. A minimum that is unknown is not applied."""
    return max(minimum or 0, 1)


def cacheable(tokens: ArrayLike, minimum: float | None) -> Floats:
    """All of a prefix that reaches the minimum, and none of a shorter one."""
    return np.where(np.greater_equal(tokens, least_cached(minimum)), tokens, 0)


def readable(matched: ArrayLike, prompt: ArrayLike, matching: Matching, minimum: float | None) -> Floats:
    """Nothing below the minimum, whole steps above it, and never the end that a provider holds back."""
    kept = cacheable(np.minimum(matched, np.subtract(prompt, matching.holdback)), minimum)
    return kept - kept % matching.step


def mean_unread(first: Floats, after: Floats, growth: Floats, matching: Matching, minimum: float | None) -> Floats:
    """What `readable` takes from each match in a run that starts at `first` tokens, with `after` more in its prompt.

    A growing match passes through all the remainders that its growth can reach, equally often.
    """
    if not np.any(growth):
        return first - readable(first, first + after, matching, minimum)
    held_back = np.maximum(matching.holdback - after, 0)
    stride = np.gcd(np.asarray(growth, np.int64), matching.step)
    cycling = held_back + (first - held_back) % stride + (matching.step - stride) / 2
    return np.where(growth > 0, cycling, first - readable(first, first + after, matching, minimum))
