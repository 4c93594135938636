"""How much of a matching prefix a provider bills as read."""

from typing import Any

import numpy as np

from costmodel.catalog.schema import Matching


def readable(matched: Any, prompt: Any, matching: Matching, minimum: float) -> Any:
    """Nothing below the minimum, whole steps above it, and never the end that a provider holds back."""
    matched = np.minimum(matched, prompt - matching.holdback)
    return np.where(matched >= max(minimum, 1), matched - matched % matching.step, 0)
