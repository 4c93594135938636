"""The simulated cache: entries by hash, which expire and are then forgotten."""

import msgspec

from costmodel.lifetimes.expiry import chance_gone, fade_span, reach
from costmodel.lifetimes.offers import Offer


class Entry(msgspec.Struct, gc=False):
    tokens: int
    readable_from: float
    expiry: float
    offer: Offer
    used: float


class Store:
    """`now` is the start of the current request, and `delay` how long its writes take to become readable."""

    def __init__(self) -> None:
        self.now = self.delay = 0.0
        self._entries: dict[int, Entry] = {}
        self._pieces: dict[int, Entry] = {}
        self._sweep_at = 4096

    def __len__(self) -> int:
        return len(self._entries) + len(self._pieces)

    def find(self, key: int) -> Entry | None:
        entry = self._entries.get(key) or self._pieces.get(key)
        return entry if entry and entry.readable_from <= self.now <= entry.expiry else None

    def renew(self, entry: Entry) -> None:
        entry.expiry, entry.used = max(entry.expiry, self._after(entry.offer.read_keeps, entry.offer)), self.now

    def chance_there(self, entry: Entry) -> float:
        """An entry of a cache that fades is kept while it may be there."""
        fades = entry.offer.rule.fades
        return 1 - float(chance_gone(self.now - entry.used, entry.offer.seconds, fades)) if fades else 1.0

    def _after(self, seconds: float, offer: Offer) -> float:
        return self.now + float(reach(fade_span(seconds, offer.rule.fades)[1]))

    def write(self, key: int, tokens: int, offer: Offer) -> Entry:
        entry = Entry(tokens, self.now + self.delay, self._after(offer.seconds, offer), offer, self.now)
        if (old := self._entries.get(key)) and old.expiry >= self.now:
            entry.readable_from = min(entry.readable_from, old.readable_from)
        self._entries[key] = entry
        if len(self) > self._sweep_at:
            self._entries, self._pieces = (
                {key: kept for key, kept in held.items() if kept.expiry >= self.now}
                for held in (self._entries, self._pieces)
            )
            self._sweep_at = 2 * len(self) + 4096
        return entry

    def attach(self, keys: list[int], entry: Entry) -> None:
        """Let pieces of a block live as long as the block's entry does."""
        self._pieces.update((key, entry) for key in keys if not self.find(key) or self.delay == 0)
