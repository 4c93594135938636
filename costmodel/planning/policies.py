"""The cache policies that a provider's rules allow for a route, and how to deploy one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, combinations_with_replacement

from costmodel.catalog.schema import Cache
from costmodel.errors import InputError
from costmodel.lifetimes.offers import AUTO, NONE, Offer, choose
from costmodel.lifetimes.readable import least_cached
from costmodel.planning.markets import BATCH, LIVE, Market
from costmodel.planning.routes import Route
from costmodel.units import HOUR, MINUTE, format_duration, plural

NO_CACHE = "no cache"
_LENGTHS = (10 * MINUTE, HOUR, 4 * HOUR, 12 * HOUR, 24 * HOUR)
"""The lifetimes that are tried where any length is sold."""
Marks = tuple[Offer | None, ...]
"""The lifetime at the end of each level, or None where there is no breakpoint."""


@dataclass(frozen=True)
class Policy:
    market: Market
    marks: Marks
    warm: int = 0
    """Pings keep this many of the outermost layers alive."""
    top: int = 0
    """If not zero, `marks` are for this many of the most popular variants, and `rest` for the others."""
    rest: Marks = ()

    @property
    def offers(self) -> list[Offer]:
        return list({offer.name: offer for offer in (*self.marks, *self.rest) if offer}.values())

    def words(self, route: Route, counted: bool = True) -> str:
        text = _marks_in_words(self.marks, route)
        if self.top and route.ranked is not None:
            others = _marks_in_words((*[None] * route.ranked, *self.rest[route.ranked :]), route)
            text += f" for the top {plural(self.top, 'variant') if counted else 'variants'}, else {others}"
        text += f"; keep {route.prefix[self.warm - 1].name} warm" if self.warm else ""
        return text if self.market.mode == LIVE else f"{self.market.mode}, {text}"

    def settings(self, route: Route) -> list[str]:
        """What to put in the requests."""
        cache, steps = self.market.terms.cache, []
        if self.market.mode != LIVE:
            steps.append("Send these as a batch." if self.market.mode == BATCH else "Send these only off-peak.")
        if self.top:
            layer = route.prefix[route.ranked or 0]
            which = f"{self.top:,} most popular of {layer.variants:,.0f} {layer.name} variants"
            steps.append(f"For the {which}: {_steps(self.marks, route, cache)}")
        steps.append("For the others: " * bool(self.top) + _steps(self.rest or self.marks, route, cache))
        if cache.breakpoint_after_tail and self.offers:
            steps.append('Set the cache\'s "mode" to "explicit", because the default breakpoint also writes the tail.')
        if self.warm and (offer := self.marks[self.warm - 1]):
            idle, name = format_duration(offer.ping_interval()), route.prefix[self.warm - 1].name
            steps.append(f"Whenever {name} has been idle for {idle}, send the prompt up to its end, with no output.")
        return steps


def _marks_in_words(marks: Marks, route: Route) -> str:
    marked = {f"{name} {_lifetime(offer)}": offer for name, offer in zip(route.levels, marks, strict=True) if offer}
    return "automatic" if any(o.sold_as == AUTO for o in marked.values()) else ", ".join(marked) or NO_CACHE


def _lifetime(offer: Offer) -> str:
    return offer.name + " explicit" * offer.rule.storage


def _steps(marks: Marks, route: Route, cache: Cache) -> str:
    marked = [(name, offer) for name, offer in zip(route.levels, marks, strict=True) if offer]
    if not marked:
        return "Set no breakpoint."
    name, last = marked[-1]
    if last.sold_as == AUTO:
        return "Set nothing, but keep the layers in this order and unchanged."
    if last.rule.storage:
        return f"Create a cache of the prompt up to the end of {name}, with a TTL of {last.name}, when none is alive."
    if not last.takes_breakpoints:
        return last.rule.setting or f"Choose the {last.name} lifetime."
    has_choice = len(cache.lifetimes.keys() - {AUTO}) > 1
    places = [f'with "ttl": "{offer.name}" ' * has_choice + f"after {name}" for name, offer in marked]
    return f"Put a {cache.matching.marker} {', and one '.join(places)}."


def policies_for(route: Route, market: Market, ttl: str | None) -> Iterator[Policy]:
    """The simplest first. With a `ttl`, only those that put it on as many levels as the provider allows."""
    nothing = Policy(market, (None,) * len(route.levels))
    if ttl == NONE or not route.levels:
        yield nothing
    elif ttl:
        found = list(_marks(route, market, [offer] if (offer := on_sale(market, ttl)) else market.sold[:1]))
        most = max(map(_depth, found), default=None)
        yield from [Policy(market, marks) for marks in found if _depth(marks) == most] or [nothing]
    else:
        lengths = [replace(o, seconds=s) for o in market.sold if o.rule.any_length for s in _LENGTHS]
        plain = [
            Policy(market, m)
            for m in _marks(route, market, lengths + [o for o in market.sold if not o.rule.any_length])
        ]
        # An automatic cache cannot be turned off, and never costs more.
        automatic = [policy for policy in plain if policy.offers[0].sold_as == AUTO]
        yield from (*(automatic or [nothing]), *(policy for policy in plain if policy.offers[0].sold_as != AUTO))
        yield from (replace(policy, warm=depth) for policy in plain for depth in _warmable(route, policy))


def on_sale(market: Market, ttl: str) -> Offer | None:
    """A model that does not sell a forced lifetime keeps its default, as it does in a replay."""
    try:
        return choose(market.sold, ttl, market.terms.listing.id)
    except InputError:
        return None


def _depth(marks: Marks) -> tuple[int, int]:
    marked = [level for level, offer in enumerate(marks) if offer]
    return marked[-1], len(marked)


def _marks(route: Route, market: Market, sold: list[Offer]) -> Iterator[Marks]:
    count, most = len(route.levels), market.terms.cache.matching.breakpoints
    chosen = sorted((o for o in sold if o.sold_as != AUTO and not o.rule.storage), key=lambda o: o.seconds)
    # Without breakpoints, one lifetime covers the whole prompt.
    yield from ((offer,) * count for offer in sold if offer.sold_as == AUTO or (offer in chosen and not most))
    long_enough = [i for i, end in enumerate(route.ends) if end >= least_cached(market.terms.min_prefix)]
    for offer in (offer for offer in sold if offer.rule.storage):  # a request names one such cache
        yield from (tuple(offer if i == level else None for i in range(count)) for level in long_enough)
    # On a first turn, the history's breakpoint is the last layer's.
    last_layer, history = len(route.prefix) - 1, [count - 1] * route.has_history
    for size in range(1, most + 1):
        for levels in combinations([*long_enough, *history], size):
            if levels[-1] in history and last_layer in long_enough and last_layer not in levels:
                continue
            for rising in combinations_with_replacement(chosen, size):  # longer lifetimes go first in a prompt
                lifetimes = dict(zip(levels, reversed(rising), strict=True))
                yield tuple(lifetimes.get(level) for level in range(count))


def _warmable(route: Route, policy: Policy) -> Iterator[int]:
    """Pings can keep alive a marked layer that everyone shares, under a lifetime that is promised and renews."""
    for level, (layer, offer) in enumerate(zip(route.prefix, policy.marks, strict=False)):
        if layer.variants > 1 or policy.market.mode != LIVE or (offer and not offer.rule.renews):
            return
        if offer and offer.sold_as != AUTO and route.ends[level] >= least_cached(policy.market.terms.min_prefix):
            yield level + 1
