"""A workload: routes of conversations, and the layers of prefix that they share."""

import functools
from dataclasses import dataclass, replace
from datetime import date
from itertools import accumulate
from typing import NamedTuple

from costmodel.lifetimes.arrivals import Arrivals

EVEN_HOURS, HISTORY = (1.0,) * 24, "history"


class Layer(NamedTuple):
    name: str
    tokens: float
    variants: float = 1
    skew: float = 0


class Uncertain(NamedTuple):
    """A number that was given as a range. `place` says which layer or hour it belongs to, if any."""

    field: str
    low: float
    high: float
    place: int | None = None


@dataclass(frozen=True)
class Route:
    """Likely values, in tokens and seconds. See docs/planning.md."""

    name: str
    model: str
    conversations: float
    hours: tuple[float, ...] = EVEN_HOURS
    turns: float = 1
    gap: float = 0
    arrivals: str = "poisson"
    spread: float = 1.5
    prefix: tuple[Layer, ...] = ()
    growth: float = 0
    tail: float = 0
    output: float = 0
    hit_rate: float = 1
    crowding: float = 1
    can_wait: bool = False
    batch_hit_rate: float = 0.5
    modifiers: tuple[str, ...] = ()
    min_prefix: int | None = None
    auto_ttl: float | None = None
    ranges: tuple[Uncertain, ...] = ()
    note: str = ""
    recorded: Arrivals | None = None
    """A log's own gaps, in place of `arrivals`."""

    @functools.cached_property
    def traffic(self) -> Arrivals:
        return self.recorded or Arrivals(self.arrivals, self.spread)

    @property
    def mean_gap(self) -> float:
        return max(self.gap, 1e-9)

    @property
    def span(self) -> float:
        """From a conversation's first turn to its last."""
        return (self.turns - 1) * self.gap

    def pause(self, seconds: float) -> float:
        """The mean of the shorter of a gap and `seconds`."""
        return float(self.traffic.mean_capped(seconds / self.mean_gap)) * self.gap

    def covered(self, seconds: float) -> float:
        """How long one conversation keeps alive an entry whose lifetime renews."""
        return (self.turns - 1) * self.pause(seconds) + seconds

    @functools.cached_property
    def ends(self) -> list[float]:
        """The tokens up to the end of each layer."""
        return list(accumulate(layer.tokens for layer in self.prefix))

    @property
    def has_history(self) -> bool:
        return self.growth > 0 and self.turns > 1

    @property
    def levels(self) -> list[str]:
        """What can end in a breakpoint, outermost first."""
        return [layer.name for layer in self.prefix] + [HISTORY] * self.has_history

    @functools.cached_property
    def ranked(self) -> int | None:
        """The layer whose less popular variants may get a policy of their own: the longest that is skewed."""
        skewed = [i for i, layer in enumerate(self.prefix) if layer.variants > 1 and layer.skew]
        return max(skewed, key=lambda i: self.prefix[i].tokens, default=None)

    def varied(self, number: Uncertain, value: float) -> "Route":
        """The route with one uncertain number at another value."""
        if (i := number.place) is None:
            return replace(self, **{number.field: value})  # type: ignore[arg-type]
        if number.field == "hours":
            return replace(self, hours=(*self.hours[:i], value, *self.hours[i + 1 :]))
        layer = self.prefix[i]._replace(**{number.field: value})  # type: ignore[arg-type]
        return replace(self, prefix=(*self.prefix[:i], layer, *self.prefix[i + 1 :]))

    def label(self, number: Uncertain) -> str:
        if number.place is None:
            return number.field.replace("_", " ")
        return f"hour {number.place}" if number.field == "hours" else f"{self.prefix[number.place].name} {number.field}"


@dataclass(frozen=True)
class Product:
    routes: tuple[Route, ...]
    month: date
    """Its first day."""
    time_zone: str = "UTC"
    note: str = ""
