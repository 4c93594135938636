"""One scenario, priced."""

from dataclasses import asdict, dataclass
from typing import Any

from costmodel.billing.bill import Bill
from costmodel.display import Block, Grid
from costmodel.scenario.inputs import Scenario, describe
from costmodel.scenario.pricing import bill_of
from costmodel.scenario.terms import terms_for
from costmodel.scenario.thresholds import BreakEven, break_even
from costmodel.units import format_duration, format_rough_duration


@dataclass(frozen=True, repr=False, kw_only=True)
class Outcome(Bill):
    """A scenario's expected bill, with its break-even answers."""

    model: str
    on: str
    ttl: str
    break_even: BreakEven

    def to_dict(self) -> dict[str, Any]:
        named = {"model": self.model, "on": self.on, "ttl": self.ttl}
        return named | super().to_dict() | {"break_even": asdict(self.break_even)}

    def blocks(self) -> list[Block]:
        answers = Grid(["break-even", ""], list(zip(BREAK_EVEN_LABELS, break_even_cells(self.break_even), strict=True)))
        sources = [f"Price from {e.start} ({e.confidence}, checked {e.checked}): {e.source}" for e in self.entries]
        title = f"{self.model}, lifetime {self.ttl}, prices of {self.on}"
        return [title, self.verdict(), self.bucket_grid(), answers, *self.evidence(), *sources]


BREAK_EVEN_LABELS = ("fewest reads that pay", "hit chance needed", "longest mean gap")


def break_even_cells(answers: BreakEven) -> list[str]:
    gap = answers.gap_seconds
    return [
        "never" if answers.reads is None else f"{answers.reads:,}",
        "never" if answers.hit_rate is None else f"{answers.hit_rate:.1%}",
        format_rough_duration(gap) if isinstance(gap, float) else gap or "never",
    ]


def breakeven(model: str, prefix: int | str, tail: int | str = 0, reads: int | str = 1, **inputs: Any) -> Outcome:
    """Price one write of `prefix` tokens and `reads` later requests, and find where caching starts to pay.

    Further inputs: ttl, gap, arrivals, spread, gaps, hit_rate, output, growth, parallel, keep_alive,
    ping_every, ping_tail, ping_output, after_tail, simple, auto_ttl, min_prefix, modifiers, and the
    pricing choices on, currency, fx and prices. docs/model.md defines each.
    """
    scenario, tariff = describe(inputs | {"model": model, "prefix": prefix, "tail": tail, "reads": reads})
    terms = terms_for(scenario, tariff)
    notes = scenario_notes(scenario, terms.min_prefix)
    if terms.offer and terms.cache.breakpoint_after_tail and scenario.tail and not scenario.after_tail:
        notes.append(AFTER_TAIL_WARNING)
    return Outcome(
        **vars(bill_of(scenario, terms, notes)),
        model=terms.listing.id,
        on=tariff.on,
        ttl=terms.offer.name if terms.offer else "none",
        break_even=break_even(scenario, terms),
    )


AFTER_TAIL_WARNING = (
    "This needs an explicit breakpoint after the prefix. The provider's default puts it after the tail, "
    "which writes every time and never reads."
)


def scenario_notes(s: Scenario, min_prefix: int | None) -> list[str]:
    if s.simple:
        return [
            "This is the simple textbook formula. It prices a later miss as plain input, and ignores expiry, "
            "the minimum prefix and warm-up, so it overstates savings."
        ]
    if s.gap is None:
        notes = ["No gap is given, so nothing expires."]
    else:
        notes = [f"Gaps are {s.traffic.kind}, with a mean of {format_duration(s.gap)}. Counts are expected values."]
    if s.prefix < (min_prefix or 0):
        until = "until it has grown that long" if s.growth else "at all"
        notes.append(f"The prefix is below the minimum of {min_prefix:,} tokens, so it is not cached {until}.")
    return notes
