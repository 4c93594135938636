"""One scenario, priced."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Unpack

from costmodel.billing.bill import Bill
from costmodel.display import Block, Grid
from costmodel.scenario.inputs import Count, Workload, describe
from costmodel.scenario.options import Option, option_of
from costmodel.scenario.pricing import bill_of, scenario_notes
from costmodel.scenario.terms import terms_for
from costmodel.scenario.thresholds import BreakEven, break_even
from costmodel.units import format_rough_duration


@dataclass(frozen=True, repr=False, kw_only=True)
class Outcome(Bill):
    """A scenario's expected bill, with its break-even answers."""

    model: str
    on: str
    ttl: str
    break_even: BreakEven
    option: Option
    """The scenario itself, for its chart."""

    def records(self) -> Iterator[dict[str, object]]:
        gap = self.break_even.gap_seconds
        answers = {
            "reads": self.break_even.reads,
            "hit_rate": self.break_even.hit_rate,
            "gap_seconds": math.inf if gap == "always" else gap,
        }
        return (row | {f"break_even_{name}": value for name, value in answers.items()} for row in super().records())

    def to_dict(self) -> dict[str, Any]:
        named = {"model": self.model, "on": self.on, "ttl": self.ttl}
        return named | super().to_dict() | self.option.by_hours() | {"break_even": asdict(self.break_even)}

    def blocks(self) -> list[Block]:
        answers = Grid(["break-even", ""], list(zip(BREAK_EVEN_LABELS, break_even_cells(self.break_even), strict=True)))
        sources = [f"Price from {e.start} ({e.confidence}, checked {e.checked}): {e.source}" for e in self.entries]
        title = f"{self.model}, lifetime {self.ttl}, prices of {self.on}"
        verdict = f"{self.verdict()} {self.option.hours_sentence()}".strip()
        return [title, verdict, self.bucket_grid(), answers, *self.evidence(), *sources]


BREAK_EVEN_LABELS = ("fewest reads that pay", "long-run hit chance needed", "longest mean gap")


def break_even_cells(answers: BreakEven) -> list[str]:
    gap = answers.gap_seconds
    return [
        "never" if answers.reads is None else f"{answers.reads:,}",
        "never" if answers.hit_rate is None else f"{answers.hit_rate:.1%}",
        format_rough_duration(gap) if isinstance(gap, float) else gap or "never",
    ]


def breakeven(model: str, prefix: Count, tail: Count = 0, reads: Count = 1, **inputs: Unpack[Workload]) -> Outcome:
    """Price one write of `prefix` tokens and `reads` later requests, and find where caching starts to pay.

    Token counts are numbers or text such as "20k", and durations are seconds or text such as "5m".
    """
    scenario, tariff = describe({**inputs, "model": model, "prefix": prefix, "tail": tail, "reads": reads})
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
        option=option_of(scenario, terms),
    )


AFTER_TAIL_WARNING = (
    "This needs an explicit breakpoint after the prefix. The provider's default puts it after the tail, "
    "which writes every time and never reads."
)
