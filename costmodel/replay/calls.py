"""Recorded calls as sequences: for each call, what its thread had cached before it, and how long ago."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from costmodel.billing.table import Array, group_rows
from costmodel.catalog.catalog import Listing
from costmodel.catalog.schema import Cache
from costmodel.lifetimes.expiry import ages_since_write
from costmodel.lifetimes.offers import Offer

WHOLE = 0.9
"""A call that reads this share of what it could have is a hit."""
SHRUNK = 0.7
"""A prompt that falls below this share of the one before has been compacted."""


@dataclass(frozen=True)
class Calls:
    """Arrays with one item a call, in thread order. Token counts are floats."""

    row: Array
    thread: Array
    first: Array
    last: Array
    start: Array
    prompt: Array
    read: Array
    held: Array
    """The tokens of this call that a later one can read."""
    held_before: Array
    gap: Array
    """Since the thread's last call on this model. Endless for its first."""
    ttl: Array
    """The lifetime that the entry before it had."""
    head_ttl: Array
    gone: Array
    """The chance that this entry had expired."""
    switched: Array
    """Its predecessor is on another model, which a replay on one model would not be."""
    shrunk: Array
    labelled: Array
    """The log itself shows a compaction or a changed prefix."""
    shared_gap: Array
    """Since any thread's last call on this model."""
    shared_held: Array
    guessed: Array
    """Caching was off and nothing shows a prefix, so the model's shortest prompt stands in for it."""
    static: Array
    """The likely size of the prefix that threads share, and then the most that it can be."""
    static_at_most: Array

    def take(self, rows: Array | slice) -> "Calls":
        rows = np.flatnonzero(rows) if isinstance(rows, np.ndarray) and rows.dtype == bool else rows
        return Calls(*(getattr(self, field.name)[rows] for field in fields(self)))

    @cached_property
    def changed(self) -> Array:
        """No lifetime would have saved these."""
        return self.shrunk | self.labelled

    @cached_property
    def reusable(self) -> Array:
        return np.minimum(self.held_before, self.held)

    @cached_property
    def hit(self) -> Array:
        only_head = (self.gone == 1) & (self.head_ttl > self.ttl)
        return (self.read >= WHOLE * self.reusable) & (self.read > 0) & ~(self.first | self.switched | only_head)


@dataclass(frozen=True)
class Traffic:
    """The calls on one model."""

    listing: Listing
    cache: Cache
    sold: list[Offer]
    calls: Calls
    automatic: bool
    """Whether the log shows reads alone, so that what was stored has to be inferred."""
    switched_on: bool
    """Whether caching was off, so that even the prefix has to be inferred."""

    def writes_unreported(self, offer: Offer) -> bool:
        """A log that shows no writes under this very lifetime is not charged for them in a replay either."""
        return self.automatic and offer.sold_as == self.sold[0].sold_as


def shifted(values: Array, first: Array) -> Array:
    """Each call's predecessor's value, and zero for the first of a thread."""
    return np.where(first, 0, np.roll(values, 1))


def latest(values: Array, known: Array, first: Array) -> Array:
    """The thread's most recent known value, up to and including each call, or zero."""
    index = np.maximum.accumulate(np.where(known | first, np.arange(len(values)), 0))
    return np.where(known[index], values[index], 0)


def cold(calls: Calls) -> Array:
    """Calls that found nothing of their own thread, so that whatever they read was shared."""
    return calls.first | ((calls.gone == 1) & ~calls.hit)


def ages(calls: Calls, offer: Offer) -> Array:
    """Each entry's age: since its last use, or since its write under a lifetime that reads do not renew."""
    if offer.rule.renews:
        return calls.gap
    broke = calls.first | calls.changed | ((calls.gone == 0) & ~calls.hit)
    return np.where(broke, calls.gap, ages_since_write(calls.gap, broke, offer.seconds, offer.read_keeps))


def condensed(calls: Calls, quiet_gap: float, *keys: Any) -> tuple[Calls, Array]:
    """Sum the calls that follow a short gap, which every renewing policy treats alike, within each of `keys`.

    Also returns which of the original calls stands for each new one.
    """
    quiet = (calls.gap <= quiet_gap) & ~calls.last & (calls.gone == 0)
    quiet_rows = np.flatnonzero(quiet)
    groups, leaders = group_rows(calls.thread[quiet], *(key[quiet] for key in keys))
    picked = np.r_[quiet_rows[leaders], np.flatnonzero(~quiet)]
    result = calls.take(picked)
    for name in ("prompt", "read", "held"):
        getattr(result, name)[: len(leaders)] = np.bincount(groups, getattr(calls, name)[quiet], len(leaders))
    result.gap[: len(leaders)] = result.shared_gap[: len(leaders)] = 0
    return result, picked


def warming_up(traffic: Traffic) -> Array:
    """Second calls that missed only because this provider must see a prefix twice."""
    calls = traffic.calls
    second = shifted(cold(calls) & (calls.read == 0), calls.first) > 0
    return second & (calls.read == 0) & (calls.gone == 0) & (calls.held < calls.prompt) & traffic.sold[0].warms_up
