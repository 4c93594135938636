"""The simulated cache: entries by hash, which expire and are then forgotten."""

import msgspec

from costmodel.lifetimes.expiry import expiry_after_read, reach
from costmodel.lifetimes.offers import Offer


class Entry(msgspec.Struct, gc=False):
    tokens: int
    readable_from: float
    expiry: float
    offer: Offer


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
        entry.expiry = expiry_after_read(entry.expiry, self.now, entry.offer.seconds, entry.offer.rule.renews)

    def write(self, key: int, tokens: int, offer: Offer) -> Entry:
        entry = Entry(tokens, self.now + self.delay, self.now + reach(offer.seconds), offer)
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
