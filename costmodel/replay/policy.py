"""How a policy changes recorded reads, under three readings of what the log cannot show."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from costmodel.billing.table import Array
from costmodel.catalog.schema import Cache
from costmodel.lifetimes.expiry import chance_gone, pings_sent, reach
from costmodel.lifetimes.offers import AUTO, Offer
from costmodel.lifetimes.readable import cacheable, readable
from costmodel.replay.calls import WHOLE, Calls, Traffic, ages, cold, shifted
from costmodel.replay.pool import ODDS, Pool
from costmodel.units import MINUTE

Reading = Literal["best", "likely", "worst"]
READINGS: tuple[Reading, ...] = ("likely", "best", "worst")

GRACE = 60.0
"""A lifetime is a minimum: real entries have been read up to 46 s late."""
JITTER = 10.0
"""A log's times can be this far from those at the provider."""
_ENOUGH_CALLS = 20
_FRAMING_TOKENS = 32


@dataclass(frozen=True)
class Policy:
    offer: Offer
    pings: int = 0
    every: float | None = None
    keeps_head: bool = False
    """Whether a longer lifetime on the head of the prompt stays as it was."""

    def __post_init__(self) -> None:
        if self.pings:
            self.offer.check_renews()

    @property
    def interval(self) -> float:
        return float(self.offer.ping_interval(self.every if self.pings else None))


@dataclass(frozen=True)
class Odds:
    """What a log's visible calls say of its hidden ones."""

    breaks: float
    """The share of tokens lost after a pause although the entry was alive."""
    shared_when_busy: float
    """How often a cold call still read a shared prefix, when some thread had lately called the model."""
    shared_when_idle: float


def odds_of(traffic: Traffic, break_rate: float | None = None, pool: Pool | None = None) -> Odds:
    calls = traffic.calls
    paused = calls.take((calls.gone == 0) & (calls.gap > MINUTE) & ~calls.changed & (calls.reusable > 0))
    own = np.maximum(paused.reusable - paused.static, 0)
    lost = np.minimum(np.where(paused.hit, 0, paused.reusable - paused.read), own)
    unaided = calls.take(cold(calls) & (calls.held > 0))
    busy, found = unaided.shared_gap <= reach(unaided.head_ttl), unaided.read > 0
    sums = [[lost.sum(), own.sum()], [(busy & found).sum(), busy.sum()], [(~busy & found).sum(), (~busy).sum()]]
    parts = (pool or Pool()).share(ODDS, traffic.listing.id, (sums, len(own)))
    breaks, when_busy, when_idle = (
        part / max(whole, 1) for part, whole in np.sum([x for x, _ in parts], axis=0).tolist()
    )
    if break_rate is None:
        break_rate = breaks if sum(count for _, count in parts) >= _ENOUGH_CALLS else 0.0
    return Odds(break_rate, max(when_busy, when_idle), when_idle)


def reads_under(calls: Calls, policy: Policy, odds: Odds, reading: Reading, same_cache: bool = True) -> Array:
    """Tokens read by each call. A call whose entry fares as it did in the log keeps its recorded count."""
    offer = policy.offer
    unchanged = (calls.ttl == offer.seconds) & ~calls.switched & (same_cache and not policy.pings)
    gaps = ages(calls, offer)
    gone = np.where(unchanged, calls.gone, _chance_gone(gaps, policy, reading))
    shared_was_gone = chance_gone(calls.shared_gap, calls.head_ttl)
    mixed = calls.head_ttl > calls.ttl
    same_head = np.where(mixed, policy.keeps_head, unchanged)
    shared_gone = np.where(same_head, shared_was_gone, _chance_gone(calls.shared_gap, policy, reading))
    breaks, busy, idle, static = {
        "best": (0.0, 1.0, 1.0, calls.static_at_most),
        "likely": (odds.breaks, odds.shared_when_busy, odds.shared_when_idle, calls.static),
        "worst": (1.0, 0.0, 0.0, calls.static),
    }[reading]

    # Calls that were cold in the log read only what other threads kept warm.
    was_cold = cold(calls)
    kept = idle / busy if busy else 0.0
    read = calls.read * np.where(was_cold, 1 - np.maximum(shared_gone - shared_was_gone, 0) * (1 - kept), 1)
    newly_shared = was_cold * np.maximum(shared_was_gone - shared_gone, 0) * (calls.read == 0)
    read += newly_shared * np.where(calls.guessed, 1 - breaks, busy) * np.minimum(static, calls.shared_held)

    # An entry that now expires falls back to the shared prefix.
    lost = np.maximum(gone - calls.gone, 0) / np.maximum(1 - calls.gone, 1e-9)
    surviving = np.minimum(static, read) * (busy + shared_gone * (idle - busy))
    # One that now lives is read, unless the prefix had changed too, which the expiry hid.
    missed = ~calls.hit & ~calls.changed
    saved = np.maximum(calls.gone - gone, 0) * (1 - breaks) / np.maximum(calls.gone + (1 - calls.gone) * breaks, 1e-9)
    return np.round(read - lost * (read - surviving) + missed * saved * np.maximum(calls.reusable - read, 0))


def _chance_gone(gaps: Array, policy: Policy, reading: Reading) -> Array:
    offer = policy.offer
    idle = gaps - pings_sent(gaps, policy.pings, policy.interval) * policy.interval if policy.pings else gaps
    if reading == "likely":
        return chance_gone(idle, offer.seconds, offer.rule.fades)
    if offer.sold_as == AUTO:
        shortest, longest = offer.rule.fades or (min(offer.seconds, 5 * MINUTE), 1e12)
    else:
        shortest, longest = offer.seconds - JITTER, offer.seconds + GRACE
    return chance_gone(idle, max(longest, offer.seconds) if reading == "best" else min(shortest, offer.seconds))


def under_rules(calls: Calls, read: Array, offer: Offer, cache: Cache, minimum: int | None) -> tuple[Array, Array]:
    """Reads and stored tokens once another model's minimum, rounding and warm-up apply."""
    held = cacheable(calls.prompt if offer.writes_tail else calls.held, minimum)
    # Where entries fade, a read is a whole match times its chance, and the rules apply to the match.
    matched = np.maximum(read, calls.reusable) if offer.rule.fades else read
    read = np.round(readable(matched, calls.prompt, cache.matching, minimum) * read / np.maximum(matched, 1))
    prompt_before = shifted(calls.prompt, calls.first)
    if offer.warms_up:
        # Only a whole earlier prompt is read, or a prefix that two earlier prompts shared.
        seen_once = shifted(calls.first | (read < WHOLE * calls.reusable), calls.first) > 0
        read = np.where(seen_once & (read < prompt_before - _FRAMING_TOKENS), 0, read)
    return read, held


def ping_counts(calls: Calls, policy: Policy) -> tuple[Any, Any]:
    """Pings in the gap before each call, and after the last call of a thread, which never comes back."""
    before = np.where(calls.first, 0, pings_sent(calls.gap, policy.pings, policy.interval))
    return before, calls.last * policy.pings
