"""Run requests, in order, through the rules of their models."""

import bisect
import math
from collections import Counter
from dataclasses import dataclass, replace

from costmodel.billing.charge import OVERHEAD_INPUT
from costmodel.catalog.buckets import OUTPUT, READ, STORAGE, UNCACHED
from costmodel.catalog.tariff import Tariff
from costmodel.errors import InputError
from costmodel.lifetimes.offers import AUTO, NONE
from costmodel.prefix.automatic import serve_automatic
from costmodel.prefix.chains import Chain, chain_of
from costmodel.prefix.marked import Marks, breakpoints_of, serve_marked
from costmodel.prefix.requests import Request, reply_text
from costmodel.prefix.rules import Rules, rules_for
from costmodel.prefix.store import Store
from costmodel.units import DAY, HOUR, parse_duration
from costmodel.usage.counts.times import EARLIEST

NEAR = 0.15
"""An estimate this close to the minimum could be on either side of it."""


@dataclass(frozen=True)
class Served:
    """One request's predicted buckets. `cached` is what a repeat of it could read."""

    request: Request
    model: str
    rules: Rules
    chain: Chain
    marks: Marks
    amounts: dict[str, float]
    cached: int

    @property
    def read(self) -> int:
        return int(self.amounts.get(READ, 0))

    @property
    def selectors(self) -> tuple[tuple[str, str], ...]:
        """The model and what else sets its price. A request's own choices do not carry over to another model."""
        explicit = self.marks or any(name.startswith("cache_write") for name in self.amounts)
        own = self.request.selectors if self.model == self.request.prompt.model else ()
        return ("model", self.model), ("cache_mode", "explicit" if explicit else "implicit"), *own

    @property
    def moment(self) -> float:
        return self.request.time if self.request.time >= EARLIEST else math.nan


class Simulator:
    def __init__(self, tariff: Tariff, model: str | None = None, ttl: str | None = None, ideal: bool = False) -> None:
        if model:
            tariff.catalog.require(model, tariff.moment)
        self.tariff, self.store = tariff, Store()
        self.notes: Counter[str] = Counter()
        self._model, self._ideal = model, ideal
        self._ttl = None if ttl is None else str(ttl).strip().lower()
        self._named: dict[str, int] = {}
        self._timed = False

    def rules(self, request: Request) -> Rules:
        model, changes = self._model or request.prompt.model, self.tariff.catalog.changes
        if not model:
            raise InputError(f"{request.where}: it names no model. Give one with --model.")
        moment = request.time if request.time >= EARLIEST and not self.tariff.reprices else self.tariff.moment
        epoch = bisect.bisect_right(changes, moment)
        start = changes[epoch - 1] if epoch else changes[0] - DAY
        ttl = None if self._ttl == NONE else self._ttl
        return rules_for(self.tariff.catalog, model, start, ttl, self._ideal, bool(self._model))

    def serve(self, request: Request) -> Served:
        rules = self.rules(request)
        chain = chain_of(request.prompt, rules, request.total)
        self.advance(request, rules)
        try:
            marks, amounts, cached = self._cache(request, chain, rules)
        except InputError as error:
            raise InputError(f"{request.where}: {error}.") from None
        self._note(request, chain, marks, rules)
        return Served(
            request,
            self._model or request.prompt.model,
            rules,
            chain,
            marks,
            completed(amounts, chain.total, request.output),
            cached,
        )

    def advance(self, request: Request, rules: Rules) -> None:
        """Requests with no time follow one another: each sees the writes before it, and nothing expires."""
        store = self.store
        if not math.isnan(request.time):
            if self._timed and request.time < store.now:
                self.notes["The times of {rows} go backwards. Requests are taken in file order."] += 1
            store.now, self._timed = request.time, True
        store.delay = rules.matching.readable_after * request.is_start

    def _cache(self, request: Request, chain: Chain, rules: Rules) -> tuple[Marks, dict[str, float], int]:
        matching, body = rules.matching, request.body
        if not rules.sold or self._ttl == NONE:
            return [], {}, 0
        if name := body.get("cachedContent"):
            self.notes["The cachedContent of {rows} was not created in this file, so it counts as plain input."] += (
                name not in self._named
            )
            return [], {READ: self._named.get(name, 0)}, 0
        if "ttl" in body and "messages" not in body:
            self._named[str(request.response.get("name"))] = chain.total
            hours = parse_duration(body["ttl"], "ttl") / HOUR
            return [], {STORAGE: chain.total * hours, OVERHEAD_INPUT: chain.total}, 0
        marks, tested = breakpoints_of(request.prompt, chain, rules) if matching.breakpoints else ([], [])
        if marks or matching.automatic in ("none", "message_ends"):
            counts, cached = serve_marked(chain, marks, tested, rules, self.store)
        else:
            offer = rules.offer(request.prompt.ttl, False)
            offer = replace(
                offer, seconds=offer.rule.retentions.get(str(body.get("prompt_cache_retention")), offer.seconds)
            )
            counts, cached = serve_automatic(chain, offer, rules, self.store, reply_text(request.response))
        return marks, dict(counts), cached

    def _note(self, request: Request, chain: Chain, marks: Marks, rules: Rules) -> None:
        self.notes.update(dict.fromkeys(set(rules.notes) - self.notes.keys(), 1))
        sizes = [chain.tokens_at(index) for index, _ in marks] or [chain.total]
        minimum = f"{rules.model}'s minimum of {rules.minimum:,} tokens"
        if any(abs(size - rules.minimum) < NEAR * rules.minimum for size in sizes):
            self.notes[f"The prefix of {{rows}} is near {minimum}. Count its tokens exactly before relying on it."] += 1
        elif sizes[-1] < rules.minimum:
            self.notes[f"The prefix of {{rows}} is below {minimum}, so it is not cached."] += 1
        if not marks and rules.matching.automatic == "none" and rules.sold and rules.sold[0].sold_as != AUTO:
            self.notes[
                "No breakpoint is set in {rows}, so nothing is cached. `costmodel breakpoints` proposes some."
            ] += 1
        if request.body.get("previous_response_id") or request.body.get("conversation"):
            self.notes["The history of {rows} is kept by the provider, so their hits cannot be predicted."] += 1
        if request.total is None:
            self.notes["No recorded usage comes with {rows}, so their output is not priced."] += 1


def completed(amounts: dict[str, float], total: int, output: int) -> dict[str, float]:
    """What is neither read nor written is plain input."""
    cached = {name: amount for name, amount in amounts.items() if amount and name != UNCACHED}
    plain = total - sum(amount for name, amount in cached.items() if name.startswith("cache_"))
    return {UNCACHED: max(plain, 0), **cached, OUTPUT: output}
