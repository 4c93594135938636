"""The matching rules and lifetimes that apply to one request."""

import functools
from dataclasses import dataclass, replace

from msgspec import structs

from costmodel.catalog.catalog import Catalog
from costmodel.catalog.schema import Cache, Lifetime, Matching
from costmodel.catalog.values import Seconds
from costmodel.errors import InputError
from costmodel.lifetimes.offers import AUTO, Offer, choose, offers

IDEAL = Matching(automatic="common_prefix")
_GUESSED = Cache(
    lifetimes={AUTO: Lifetime(assumed=Seconds(300)), "5m": Lifetime(), "1h": Lifetime()},
    matching=Matching(automatic="common_prefix", breakpoints=4),
)


@dataclass(frozen=True)
class Rules:
    model: str
    matching: Matching
    minimum: int
    sold: list[Offer]
    forced: Offer | None
    """A lifetime that replaces those in the requests."""
    lenient: bool
    """The requests were written for another model, so a lifetime that is not sold becomes the default."""
    notes: tuple[str, ...]
    strips_thinking: bool = False

    def offer(self, ttl: str, explicit: bool) -> Offer:
        usable = [offer for offer in self.sold if offer.sold_as != AUTO] if explicit else self.sold
        needs_marker = self.sold[0].sold_as == AUTO and self.matching is not IDEAL
        if self.forced and (explicit == (self.forced.sold_as != AUTO) or not (explicit or needs_marker)):
            return self.forced
        found = next((offer for offer in usable if ttl == offer.sold_as), None)
        if ttl and not found and not self.lenient:
            raise InputError(f"the provider would reject it: {self.model} has no {ttl} lifetime")
        return found or (usable or self.sold)[0]


@functools.lru_cache(maxsize=256)
def rules_for(catalog: Catalog, model: str, moment: float, ttl: str | None, ideal: bool, lenient: bool) -> Rules:
    match = catalog.find(model, moment)
    cache = catalog.cache_rules(match.listing) if match else _GUESSED
    name, minimum = (match.listing.id, match.listing.model.min_prefix) if match else (model, None)
    # A cache that is billed for storage is made by a request of its own, not by a lifetime.
    sold = [offer for offer in offers(cache, moment) if not offer.rule.storage][: None if match or not ideal else 1]
    if ideal:
        sold = [replace(offer, warms_up=False, rule=structs.replace(offer.rule, fades=None)) for offer in sold]
    forced = choose(sold, ttl, name, hypothetical=ideal or not match) if ttl else None
    notes = (forced or sold[0]).notes() if sold else []
    if ideal:
        plain = forced or choose(sold, None, name)
        notes.append("Ideal rules read any leading text that was used within the TTL, with no minimum.")
        return Rules(name, IDEAL, 0, sold, plain, True, tuple(notes))
    if not match:
        notes = [f"{model or 'The model'} is not in the catalog, so any common prefix is assumed to hit for 5m."]
    elif minimum is None:
        notes.append(f"The minimum prefix of {name} is unknown, so none is applied.")
    return Rules(
        name,
        cache.matching,
        minimum or 0,
        sold,
        forced,
        lenient or not match,
        tuple(notes),
        bool(match and match.listing.model.strips_thinking),
    )
