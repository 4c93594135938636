"""The few facts that a replay needs from the whole log, when each worker holds only some of its threads."""

from dataclasses import dataclass, field
from typing import Any

RECORDS, SEQUENCES, ODDS = STAGES = range(3)
"""A fact of one stage may depend on those of the stages before it."""


@dataclass
class Pool:
    """In one process a part is the whole. On a cluster the replay runs once more for each stage."""

    known: dict[tuple[Any, ...], list[Any]] = field(default_factory=dict)
    offered: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    def share(self, stage: int, name: Any, value: Any) -> list[Any]:
        """Offer this part's value, and get every part's."""
        self.offered[stage, name] = value
        return self.known.get((stage, name), [value])
