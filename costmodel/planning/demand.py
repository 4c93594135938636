"""A route's expected tokens in each bucket under a policy.

Every request that uses a level uses those before it, and no lifetime is longer than the one before it. So a level
is alive only if those before it are, and the expected read is a sum over levels. Amounts have the axes
(volume, bin of the ranked layer's variants).
"""

import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from costmodel.billing.charge import OVERHEAD_INPUT
from costmodel.catalog.buckets import OUTPUT, READ, UNCACHED
from costmodel.catalog.cards import Card
from costmodel.lifetimes.expiry import Floats
from costmodel.lifetimes.offers import Offer
from costmodel.lifetimes.readable import cacheable, readable
from costmodel.planning import warmth
from costmodel.planning.days import Day
from costmodel.planning.markets import BATCH, Market, Period
from costmodel.planning.policies import Marks, Policy
from costmodel.planning.popularity import ONE, by_rank, of_paths
from costmodel.planning.routes import Route
from costmodel.planning.tables import tabulated
from costmodel.planning.warmth import Sightings
from costmodel.scenario.counts import Amounts, creation
from costmodel.scenario.terms import Band

Lines = Iterator[tuple[Card, Amounts]]


class Segment(NamedTuple):
    """The tokens between one breakpoint and the next, on each turn."""

    level: int
    offer: Offer
    stored: Floats
    readable: Floats
    """If the level is found."""


class Demand:
    """One route's traffic at some volumes. It serves every model, and remembers the chances that they share."""

    def __init__(self, route: Route, volumes: Floats | None = None) -> None:
        self.route, self.volumes = route, np.array([route.conversations]) if volumes is None else volumes
        self.bins = ONE if route.ranked is None else by_rank(*route.prefix[route.ranked][2:])
        self._turn = np.arange(np.ceil(route.turns))
        self._ends = [np.full(len(self._turn), end) for end in route.ends]
        self._ends.append(sum(route.ends[-1:]) + route.growth * self._turn)
        self._prompt = self._ends[-1] + route.tail
        self._chances: dict[object, Floats] = {}
        self._day = functools.cache(functools.partial(Day, route.hours))
        self._turns_in = functools.cache(self._turns_between)
        self._shares = functools.cache(self._shares_of)
        self._conversations = np.outer(self.volumes, self.bins.share)

    def lines(self, policy: Policy) -> Lines:
        if not policy.top:
            yield from self._lines(policy.market, policy.marks, policy.warm)
            return
        counts = self.bins.counts()
        popular = np.clip((policy.top - (np.cumsum(counts) - counts)) / counts, 0, 1)
        for marks, part in ((policy.marks, popular), (policy.rest, 1 - popular)):
            for card, amounts in self._lines(policy.market, marks, policy.warm):
                yield card, {name: amount * part for name, amount in amounts.items()}

    def _lines(self, market: Market, marks: Marks, warm: int) -> Lines:
        segments, shares = self._segments(market, marks), self._shares(market.periods)
        hits = self._hits(market, segments, warm)
        for period, bands in enumerate(market.bands(segments[0].offer if segments else None)):
            for band in bands:
                if (turns := self._turns_in(band.over, band.up_to)) is not None:
                    yield from self._band(
                        band, bands, turns * shares[:, period, None], segments, [h[:, period] for h in hits]
                    )
            if warm and (offer := marks[warm - 1]):
                tokens, day = self.route.ends[warm - 1], self._day(market.periods)
                sent = np.outer(warmth.pings(self.route, day, offer, self.volumes)[period], self.bins.share)
                read = sent * float(readable(tokens, tokens, market.terms.cache.matching, market.terms.min_prefix))
                yield (
                    _card_for(bands, tokens),
                    {READ: read, UNCACHED: sent * tokens - read, OVERHEAD_INPUT: sent * tokens},
                )

    def _band(self, band: Band, bands: list[Band], turns: Floats, segments: list[Segment], hits: list[Floats]) -> Lines:
        """`turns` says how often a conversation has each turn in this band, in the row of its kind of turn."""
        each, often = self._conversations, turns.sum(axis=0)
        amounts: dict[str, float | Floats] = defaultdict(
            float, requests=often.sum(), **{UNCACHED: often @ self._prompt}
        )
        amounts[OUTPUT] = often.sum() * self.route.output
        for segment, hit in zip(segments, hits, strict=True):
            stored, offer = often @ segment.stored, segment.offer
            read = np.einsum("t,tvb->vb", turns @ segment.readable, hit)
            amounts[UNCACHED] = amounts[UNCACHED] - stored
            if offer.rule.storage:
                yield _card_for(bands, segment.stored[0]), creation((stored - read) * each, offer)
                read = stored
            amounts[READ] = amounts[READ] + read
            amounts[offer.write_bucket] = amounts[offer.write_bucket] + stored - read
        yield band.card, {name: amount * each for name, amount in amounts.items()}

    def _turns_between(self, over: float, up_to: float) -> Floats | None:
        """A fraction of a turn means that so many of the conversations have it."""
        often = np.minimum(self.route.turns - self._turn, 1) * (over < self._prompt) * (self._prompt <= up_to)
        return often * (np.minimum(self._turn, 2) == np.arange(3)[:, None]) if often.any() else None

    def _shares_of(self, periods: tuple[Period, ...]) -> Floats:
        day, span = self._day(periods), self.route.span
        return np.array([day.weights(window).sum(axis=1) for window in (0, span, span)])

    def _segments(self, market: Market, marks: Marks) -> list[Segment]:
        route, terms, found = self.route, market.terms, []
        stored_before = read_before = np.zeros(len(self._turn))
        for level, offer in ((level, offer) for level, offer in enumerate(marks) if offer):
            end = matched = self._ends[level]
            if level == len(route.prefix):
                lag = 1 + (offer.warms_up and route.tail > 0)
                matched = (end - lag * route.growth) * (self._turn >= lag)
            if level == len(marks) - 1 and offer.writes_tail:
                end = self._prompt
            stored = cacheable(end, terms.min_prefix)
            read = (
                stored
                if offer.rule.storage
                else readable(matched, self._prompt, terms.cache.matching, terms.min_prefix)
            )
            read = np.maximum(read, read_before)
            found.append(Segment(level, offer, stored - stored_before, read - read_before))
            stored_before, read_before = stored, read
        return found

    def _hits(self, market: Market, segments: list[Segment], warm: int) -> list[Floats]:
        """For each segment, by (turn, period, volume, bin)."""
        routed = self.route.hit_rate * (self.route.batch_hit_rate if market.mode == BATCH else 1)
        hits: list[Floats] = []
        for level, offer, _, _ in reversed(segments):
            key = level, offer.seconds, offer.read_keeps, offer.rule.fades, offer.warms_up, market.periods
            if key not in self._chances:
                self._chances[key] = self._chance(level, offer, market.periods)
            hit = np.ones_like(self._chances[key]) if level < warm else self._chances[key]
            if hits and offer.warms_up:  # a deeper unit holds this text too
                hit = np.maximum(hit, hits[0] * (segments[-len(hits)].level < len(self.route.prefix)))
            hits.insert(0, hit)
        # An explicit cache is asked for by name, so no request is routed past it.
        return [
            hit if routed == 1 or s.offer.rule.storage else hit * routed for hit, s in zip(hits, segments, strict=True)
        ]

    def _chance(self, level: int, offer: Offer, periods: tuple[Period, ...]) -> Floats:
        route, shape = self.route, (3, len(periods), *self._conversations.shape)
        if level == len(route.prefix):  # each turn writes a new entry, so its lifetime always starts afresh
            return np.full(
                shape, warmth.own_hit(route, offer.seconds, offer) ** (1 + (offer.warms_up and route.tail > 0))
            )
        others = of_paths(tuple(layer for i, layer in enumerate(route.prefix[: level + 1]) if i != route.ranked))
        ranked = self.bins if route.ranked is not None and route.ranked <= level else ONE
        loads = self.volumes[:, None, None] * np.outer(ranked.chance, others.chance)
        chance = functools.partial(warmth.found, route, self._day(periods), offer, self._needs(level, offer))
        return np.broadcast_to(tabulated(chance, loads) @ others.share, shape)

    def _needs(self, level: int, offer: Offer) -> Sightings:
        """Where a prefix must be seen twice, it is stored at the point where two prompts part."""
        if offer.warms_up and any(layer.variants > 1 for layer in self.route.prefix[level + 1 :]):
            return Sightings.TWO_CONVERSATIONS
        return Sightings.TWO_REQUESTS if offer.warms_up and self.route.tail else Sightings.ONE


def _card_for(bands: list[Band], tokens: float) -> Card:
    return next(band.card for band in bands if tokens <= band.up_to)
