"""Which lifetimes a model sells on a date, and how one that it does not sell is priced."""

from dataclasses import dataclass, replace
from typing import Any

from costmodel.catalog.buckets import UNCACHED, WRITE_PREFIX
from costmodel.catalog.schema import Cache, Lifetime
from costmodel.errors import InputError
from costmodel.lifetimes.expiry import fade_span, ping_interval
from costmodel.units import format_duration, parse_duration

AUTO, NONE = "auto", "none"


@dataclass(frozen=True)
class Offer:
    """A lifetime of `seconds`, billed under the rules of the sold lifetime `sold_as`."""

    sold_as: str
    rule: Lifetime
    seconds: Any
    hypothetical: bool = False
    warms_up: bool = False
    """Whether the provider must see a prefix twice, unless it was a whole prompt."""
    takes_breakpoints: bool = True

    @property
    def writes_tail(self) -> bool:
        """A provider that takes no breakpoints stores the whole prompt, at the lifetime's write price."""
        return not self.takes_breakpoints and self.write_bucket != UNCACHED

    @property
    def read_keeps(self) -> Any:
        """How long after a read the entry still lives, at the least."""
        return self.seconds if self.rule.renews else float(self.rule.read_keeps or 0)

    def ping_interval(self, every: Any = None) -> Any:
        """Pings must come before an entry can start to fade."""
        return ping_interval(fade_span(self.seconds, self.rule.fades)[0], every)

    @property
    def name(self) -> str:
        return AUTO if self.sold_as == AUTO else format_duration(self.seconds)

    @property
    def write_bucket(self) -> str:
        return WRITE_PREFIX + self.sold_as if self.sold_as != AUTO and not self.rule.storage else UNCACHED

    def check_renews(self) -> None:
        if not self.rule.renews:
            raise InputError(f"keep_alive cannot help: a read does not renew the {self.sold_as} lifetime.")

    def notes(self) -> list[str]:
        notes = [self.rule.note] if self.rule.note else []
        if self.sold_as == AUTO:
            notes.insert(
                0,
                f"The provider manages this cache. Its lifetime is assumed to be {format_duration(self.seconds)}.",
            )
        if self.warms_up:
            notes.append("A prefix with a changing tail misses twice before it hits.")
        if self.rule.fades:
            notes.append("Entries are assumed to fade, and half of them to be gone at that age.")
        if self.hypothetical:
            notes.insert(0, f"A {self.name} lifetime is hypothetical: it is not sold, and is priced as {self.sold_as}.")
        return [" ".join(notes)] if notes else []


def offers(cache: Cache, moment: float, auto_ttl: float | None = None) -> list[Offer]:
    """What is sold at a moment, the provider's default first."""
    return [
        Offer(
            name,
            rule,
            auto_ttl or float(rule.assumed or 0) if name == AUTO else parse_duration(name, "lifetime"),
            warms_up=rule.detects_prefix or cache.matching.automatic == "whole_units",
            takes_breakpoints=cache.matching.breakpoints > 0 or cache.matching.automatic != "common_prefix",
        )
        for name, rule in cache.lifetimes.items()
        if rule.covers(moment)
    ]


def choose(sold: list[Offer], ttl: str | float | None, model: str, hypothetical: bool = False) -> Offer:
    """The offer for a TTL. One that is not sold is priced as the shortest that covers it, else the longest."""
    if not sold:
        raise InputError(f"{model} has no prompt cache.")
    if ttl is None:
        return sold[0]
    wanted = str(ttl).strip().lower()
    if wanted == AUTO:
        found = next((offer for offer in sold if offer.sold_as == AUTO), None)
    else:
        found = _covering(sold, parse_duration(ttl, "ttl"), hypothetical)
    if found is None:
        names = ", ".join("any length" if offer.rule.any_length else offer.name for offer in sold)
        raise InputError(f"ttl: {model} has no {wanted} lifetime on this date. It offers: {names}.")
    return found


def _covering(sold: list[Offer], seconds: float, hypothetical: bool) -> Offer | None:
    if seconds == 0:
        raise InputError("ttl must be longer than 0s.")
    timed = sorted((offer for offer in sold if offer.sold_as != AUTO), key=lambda offer: offer.seconds)
    for offer in timed:
        if offer.seconds == seconds or offer.rule.any_length:
            return replace(offer, seconds=seconds)
    if not hypothetical:
        return None
    nearest = next((offer for offer in timed if offer.seconds >= seconds), (timed or sold)[-1])
    return replace(nearest, seconds=seconds, hypothetical=bool(timed))
