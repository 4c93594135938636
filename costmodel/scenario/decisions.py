"""Decisions that need no log, each priced as two or more scenarios."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, Unpack

import numpy as np

from costmodel.display import Block, Grid, Notes, Result
from costmodel.lifetimes.offers import NONE
from costmodel.scenario.inputs import MAX_READS, MAX_TOKENS, Count, Scenario, WithTail, describe
from costmodel.scenario.pricing import Costs, costs_of, scenario_notes
from costmodel.scenario.terms import Terms, terms_for
from costmodel.scenario.thresholds import first_where
from costmodel.units import format_amount, format_money, parse_count, parse_number, plural

_ACTIONS = {
    "leave it": "do not pad",
    "no cache": "do not cache",
    "live, no cache": "run them live, with no cache",
    "live, cached": "run them live, with the cache",
}
ASSUMED_MINIMUM = 1024
"""Stands in for a minimum prefix that the catalog lacks. It is the commonest one there."""


@dataclass(frozen=True, repr=False)
class Decision(Result):
    """`costs` are by option. `thresholds` say where the answer turns; None means never."""

    verdict: str
    costs: dict[str, float]
    thresholds: dict[str, int | None]
    currency: str
    assumptions: tuple[str, ...]
    choice: str
    """The key of `costs` that the verdict takes."""
    caveats: str

    def to_dict(self) -> dict[str, object]:
        return asdict(self)

    def records(self) -> Iterator[dict[str, object]]:
        return ({"option": name, "cost": cost} for name, cost in self.costs.items())

    def blocks(self) -> list[Block]:
        costs = Grid(
            ["option", f"cost ({self.currency})"], [[name, format_amount(c)] for name, c in self.costs.items()]
        )
        turns = [[name.replace("_", " "), "never" if n is None else f"{n:,}"] for name, n in self.thresholds.items()]
        return [
            self.verdict,
            self.caveats,
            costs,
            *([Grid(["turning point", ""], turns)] if turns else []),
            Notes("Assumptions", self.assumptions),
        ]


def compact_or_continue(
    model: str,
    context: Count,
    compacted: Count,
    turns: Count = 20,
    kept: Count = 0,
    summary: Count = 0,
    **inputs: Unpack[WithTail],
) -> Decision:
    """Cut `context` tokens down to `compacted`, or carry on, for `turns` more requests.

    The first `kept` tokens stay cached. `summary` is the output of the call that writes the summary; with 0
    there is no such call. Other inputs are as in `breakeven`.
    """
    long, terms = _scenario(model, context, inputs)
    short = replace(long, prefix=parse_count(compacted, "compacted", high=long.prefix))
    head, count = parse_count(kept, "kept", high=short.prefix), _turns(turns)
    summarise = replace(long, output=parse_count(summary, "summary", high=MAX_TOKENS), growth=0)

    def carry_on(n: Any, warm: bool) -> Any:
        return _turns_cost(long, terms, n, long.prefix * warm)

    def compact(n: Any, warm: bool) -> Any:
        # A cold summary call need not write a context that is about to go.
        call = _turns_cost(summarise, terms if warm else replace(terms, offer=None), 1, long.prefix * warm)
        return call * (summarise.output > 0) + _turns_cost(short, terms, n, head * warm)

    return _payback(
        "compact", carry_on, compact, count, terms, ["What a summary loses in quality is not priced.", _expiry(long)]
    )


def switch_model(
    model: str, to: str, context: Count, turns: Count = 20, token_ratio: float | str = 1, **inputs: Unpack[WithTail]
) -> Decision:
    """Stay on `model` with `context` tokens cached, or move them to the model `to`, for `turns` more requests."""
    here, terms = _scenario(model, context, inputs)
    ratio = parse_number(token_ratio, "token_ratio", 0.1, 10)
    scaled = {name: round(getattr(here, name) * ratio) for name in ("prefix", "tail", "growth", "output")}
    sold = terms_for(replace(here, model=to, ttl=NONE), terms.tariff).sold
    there = replace(here, model=to, ttl=here.ttl if here.ttl in [offer.name for offer in sold] else None, **scaled)
    their_terms = terms_for(there, terms.tariff)
    notes = [
        f"{to} is taken to need {ratio:.0%} as many tokens. Quality is not compared.",
        _expiry(here),
        *their_terms.notes(),
    ]
    return _payback(
        "switch",
        lambda n, warm: _turns_cost(here, terms, n, here.prefix * warm),
        lambda n, _: _turns_cost(there, their_terms, n, 0),
        _turns(turns),
        terms,
        notes,
    )


def pad_prefix(model: str, prefix: Count, requests: Count = 10, **inputs: Unpack[WithTail]) -> Decision:
    """Pad a prefix up to the model's minimum so that it is cached, or leave it short."""
    short, terms = _scenario(model, prefix, inputs)
    caveat = ""
    if (minimum := terms.min_prefix) is None:
        minimum, caveat = (
            ASSUMED_MINIMUM,
            f"This model's minimum is unknown, so {ASSUMED_MINIMUM:,} tokens is assumed (see min_prefix). ",
        )
    terms, short = replace(terms, min_prefix=minimum), replace(short, reads=_turns(requests, "requests") - 1)
    notes = ["The padding is assumed not to change the answers.", _expiry(short)]
    if short.prefix >= minimum:
        cost = _cost(short, terms)
        verdict = f"Already above the minimum, so do not pad: it costs {format_money(cost, terms.tariff.currency)}."
        caveat += f"The minimum prefix is {minimum:,} tokens."
        return Decision(
            verdict, {"leave it": cost}, {}, terms.tariff.currency, _notes(terms, notes), "leave it", caveat
        )
    padded = replace(short, prefix=minimum)

    def gains(**changes: Any) -> Any:
        kept = {name: value for name, value in changes.items() if name != "prefix"}
        return Costs(
            costs_of(replace(padded, **kept), terms).cost, costs_of(replace(short, **changes), terms).cost
        ).pays

    lengths = np.arange(float(minimum))
    gaining = lengths[gains(prefix=lengths)]
    reads = first_where(lambda n: gains(reads=n), MAX_READS)
    thresholds = {"shortest_prefix_that_gains": int(gaining[0]) if gaining.size else None}
    thresholds["requests_needed"] = None if reads is None else reads + 1
    costs = {"leave it": _cost(short, terms), f"pad to {padded.prefix:,}": _cost(padded, terms)}
    return _cheapest(costs, terms, thresholds, notes, caveat + _expiry(short))


def warm_up(
    model: str, prefix: Count, jobs: Count, workers: Count | None = None, **inputs: Unpack[WithTail]
) -> Decision:
    """Start `jobs` requests cold, `workers` at once, or write their shared prefix first."""
    one, terms = _scenario(model, prefix, inputs)
    cold = replace(one, reads=_turns(jobs, "jobs") - 1, parallel=_turns(workers or jobs, "workers"))
    first_alone = replace(cold, parallel=1)
    primer = _cost(replace(one, reads=0, tail=0, output=0), terms)
    costs = {
        "no cache": _cost(cold, replace(terms, offer=None)),
        "start cold": _cost(cold, terms),
        "run one job first": _cost(first_alone, terms),
        "send a warm-up request": primer + float(_turns_cost(first_alone, terms, cold.reads + 1, one.prefix)),
    }
    return _cheapest(
        costs, terms, {}, ["Every request that starts before the first write is readable pays to write.", _expiry(one)]
    )


def batch_or_cache(
    model: str, prefix: Count, jobs: Count, batch_hit_rate: float | str = 0.5, **inputs: Unpack[WithTail]
) -> Decision:
    """Run `jobs` requests live or as a batch, each with and without the cache."""
    live, terms = _scenario(model, prefix, inputs)
    live = replace(live, reads=_turns(jobs, "jobs") - 1)
    share = parse_number(batch_hit_rate, "batch_hit_rate", high=1)
    batch = replace(live, modifiers=(*live.modifiers, "batch"), gap=None, hit_rate=share)
    batch_terms = terms_for(batch, terms.tariff)
    costs = {
        "live, no cache": _cost(live, replace(terms, offer=None)),
        "live, cached": _cost(live, terms),
        "batch, no cache": _cost(batch, replace(batch_terms, offer=None)),
        "batch, cached, all cold": _cost(replace(batch, hit_rate=0.0), batch_terms),
        f"batch, cached, {share:.0%} hits": _cost(batch, batch_terms),
    }
    return _cheapest(
        costs, terms, {}, ["Hits in a batch are best effort, so their share is your assumption.", _expiry(live)]
    )


def _scenario(model: str, prefix: Count, inputs: WithTail) -> tuple[Scenario, Terms]:
    scenario, tariff = describe(inputs | {"model": model, "prefix": prefix})
    return scenario, terms_for(scenario, tariff)


def _expiry(scenario: Scenario) -> str:
    return scenario_notes(scenario, None)[0]


def _turns(value: Count, name: str = "turns") -> int:
    return parse_count(value, name, 1, MAX_READS)


def _cost(scenario: Scenario, terms: Terms) -> float:
    return float(costs_of(scenario, terms).cost)


def _turns_cost(scenario: Scenario, terms: Terms, turns: Any, cached: float) -> Any:
    """Some requests, the first of which finds `cached` tokens of its prefix already there."""
    cold = costs_of(replace(scenario, reads=turns - 1), terms).cost
    # One more request that writes or reads those tokens, in a prompt of the same length, shows the difference.
    part = replace(
        scenario, prefix=cached, tail=scenario.prefix + scenario.tail - cached, growth=0, reads=1, parallel=1
    )
    return cold - (costs_of(part, terms, hit=0.0).cost - costs_of(part, terms, hit=1.0).cost)


def _payback(
    action: str, stay: Callable[..., Any], move: Callable[..., Any], turns: int, terms: Terms, notes: list[str]
) -> Decision:
    states = {"warm": True, "cold": False}
    costs = {
        f"{name}, {state}": float(f(turns, warm))
        for state, warm in states.items()
        for name, f in (("carry on", stay), (action, move))
    }

    def repaid(warm: bool) -> int | None:
        later = first_where(lambda n: ~np.asarray(Costs(move(n + 1, warm), stay(n + 1, warm)).loses), 10**6)
        return None if later is None else later + 1

    back = {state: repaid(warm) for state, warm in states.items()}
    said = {state: "never pays back" if n is None else f"pays back in {plural(n, 'turn')}" for state, n in back.items()}
    ranked = sorted(("carry on", action), key=lambda name: costs[f"{name}, warm"])
    saving = format_money(costs[f"{ranked[1]}, warm"] - costs[f"{ranked[0]}, warm"], terms.tariff.currency)
    verdict = f"{ranked[0].capitalize()}: it saves {saving} over the {plural(turns, 'turn')} left."
    caveats = f"That is with a warm cache, where {action}ing {said['warm']}. "
    caveats += f"With a cold one it {said['cold']}."
    thresholds = {f"turns_to_pay_back_{state}": n for state, n in back.items()}
    return Decision(
        verdict, costs, thresholds, terms.tariff.currency, _notes(terms, notes), f"{ranked[0]}, warm", caveats
    )


def _cheapest(
    costs: dict[str, float], terms: Terms, thresholds: dict[str, int | None], notes: list[str], caveats: str = ""
) -> Decision:
    (best, cost), (rival, more) = sorted(costs.items(), key=lambda item: float(f"{item[1]:.10g}"))[:2]
    currency, action = terms.tariff.currency, _ACTIONS.get(best) or best.replace("batch,", "send a batch,")
    caveats = f"Next cheapest: {rival}, at {format_money(more, currency)}. {caveats}".strip()
    verdict = f"{action.capitalize()}: it costs {format_money(cost, currency)}."
    return Decision(verdict, costs, thresholds, currency, _notes(terms, notes), best, caveats)


def _notes(terms: Terms, notes: list[str]) -> tuple[str, ...]:
    stamp = f"Prices of {terms.tariff.on}, catalog version {terms.tariff.catalog.version}."
    return tuple(dict.fromkeys([*notes, *terms.notes(), *terms.bands[0].card.assumptions, stamp]))
