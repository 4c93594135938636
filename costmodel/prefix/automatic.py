"""Caches without breakpoints: any common prefix, or only whole stored units."""

from itertools import pairwise

from costmodel.catalog.buckets import READ
from costmodel.lifetimes.offers import Offer
from costmodel.lifetimes.readable import readable
from costmodel.prefix.chains import Chain
from costmodel.prefix.rules import Rules
from costmodel.prefix.store import Entry, Store
from costmodel.prefix.tokens import estimate_tokens

_PIECE = 96
"""Inside a block, a common prefix is found to this many characters."""


def serve_automatic(
    chain: Chain, offer: Offer, rules: Rules, store: Store, reply: str = ""
) -> tuple[dict[str, int], int]:
    """The tokens read and written, and how many a repeat could read afterwards."""
    path: list[Entry] = []
    chances: list[float] = []
    for key in chain.hashes:
        if (entry := store.find(key)) is None:
            break
        chances.append(store.chance_there(entry))
        store.renew(entry)
        path.append(entry)
    anchor = (len(path) - 1, min(path[-1].tokens, chain.total) if path else 0)
    common, points = anchor[1], chain.hashes[: len(path)]
    if len(path) < len(chain.hashes):
        pieces = _pieces(chain, len(path))
        shared = next((i for i, key in enumerate(pieces) if not store.find(key)), len(pieces))
        share = shared * _PIECE / max(len(chain.blocks[len(path)].text), 1)
        common += int(share * (chain.tokens_at(len(path), anchor) - common))
        points += pieces[:shared]
        chances += [store.chance_there(entry) for key in pieces[:shared][-1:] if (entry := store.find(key))]
    matched = _whole_units(chain, points, common, offer, rules, store, reply) if offer.warms_up else common
    for index in range(len(path), len(chain.hashes)):
        store.attach(_pieces(chain, index), store.write(chain.hashes[index], chain.tokens_at(index, anchor), offer))
    read, stored = (
        int(readable(tokens, chain.total, rules.matching, rules.minimum)) for tokens in (matched, chain.total)
    )
    if offer.rule.fades and read:  # the expected read: each block counts by the chance that it was still there
        ends = [min(end, read) for end in (0, *(entry.tokens for entry in path), read)]
        read = round(sum((end - start) * chance for (start, end), chance in zip(pairwise(ends), chances, strict=False)))
    return {READ: read, offer.write_bucket: max(stored - read, 0)}, stored


def _pieces(chain: Chain, index: int) -> list[int]:
    text, state, keys = chain.blocks[index].text, chain.seeds[index], []
    for end in range(_PIECE, len(text) + 1, _PIECE):
        keys.append(state := hash((state, text[end - _PIECE : end], 0)))
    return keys


def _whole_units(
    chain: Chain, points: list[int], common: int, offer: Offer, rules: Rules, store: Store, reply: str
) -> int:
    """A hit needs a whole unit. Units end with an input, an output, or a prefix that two requests shared."""
    units = [entry for key in {*points, *chain.hashes} if (entry := store.find(hash((key, "unit"))))]
    for entry in units:
        store.renew(entry)
    matched = min(max((entry.tokens for entry in units), default=0), chain.total)
    if points and common > matched:
        store.write(hash((points[-1], "unit")), common, offer)
    store.write(hash((chain.hashes[-1], "unit")), chain.total, offer)
    if reply:
        end = hash((hash((chain.hashes[-1], "assistant")), reply))
        store.write(hash((end, "unit")), chain.total + round(estimate_tokens(reply)), offer)
    interval = rules.matching.unit_interval
    return max(matched, common - common % interval if interval else 0)
