"""The page of decisions that need no log."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from costmodel.charts.scenario import decision_costs
from costmodel.keywords import KEYWORDS
from costmodel.lab import pricing
from costmodel.lab.controls import DURATIONS, Check, Control, choice, dial, listed, log_steps, text
from costmodel.lab.page import Page, Section
from costmodel.lab.pages.breakeven import ARRIVALS
from costmodel.scenario import decisions
from costmodel.scenario.inputs import MAX_READS, PARSERS
from costmodel.units import parse_count

_TOKENS = log_steps(100, 10**6), PARSERS["prefix"]
_COUNTS = log_steps(10, 10_000, range(1, 10)), functools.partial(parse_count, low=1, high=MAX_READS)
_DIALS: dict[str, tuple[str, tuple[list[str], Check], str]] = {
    "context": ("Context", _TOKENS, "150k"),
    "compacted": ("After the cut", _TOKENS, "30k"),
    "kept": ("Stays cached", _TOKENS, "15k"),
    "summary": ("Summary", _TOKENS, "4000"),
    "turns": ("Turns left", _COUNTS, "20"),
    "growth": ("Growth", _TOKENS, "1500"),
    "prefix": ("Prefix", _TOKENS, "20k"),
    "tail": ("Tail", _TOKENS, "500"),
    "output": ("Output", _TOKENS, "300"),
    "requests": ("Requests", _COUNTS, "10"),
    "jobs": ("Jobs", _COUNTS, "100"),
    "workers": ("Workers", _COUNTS, "20"),
    "batch_hit_rate": ("Batch hits", ([f"{n}%" for n in range(0, 101, 5)], PARSERS["hit_rate"]), "50%"),
    "gap": ("Mean gap", (DURATIONS, PARSERS["gap"]), "1m"),
}


class Decide(NamedTuple):
    function: Callable[..., decisions.Decision]
    dials: str


QUESTIONS = {
    "Compact or carry on?": Decide(
        decisions.compact_or_continue, "context compacted kept summary turns growth output gap"
    ),
    "Switch model mid-conversation?": Decide(decisions.switch_model, "context turns growth output gap"),
    "Pad a short prefix?": Decide(decisions.pad_prefix, "prefix requests tail gap"),
    "Warm up before a fan-out?": Decide(decisions.warm_up, "prefix jobs workers tail output"),
    "Batch or cache?": Decide(decisions.batch_or_cache, "prefix jobs batch_hit_rate tail output"),
}


class Decisions(Page):
    subject = "decide.model"

    def controls(self) -> Iterator[Control]:
        models = pricing.models_of(self.workspace, self.form)
        self._decide = QUESTIONS.get(self.form["question"]) or next(iter(QUESTIONS.values()))
        function, dials = self._decide
        yield choice("question", "Question", listed(QUESTIONS), next(iter(QUESTIONS)))
        yield choice("decide.model", "Model", models, "claude-opus-4-8")
        if function is decisions.switch_model:
            yield choice("decide.to", "Switch to", models, "claude-sonnet-5")
        yield pricing.DATE
        for name in dials.split():
            label, (steps, check), default = _DIALS[name]
            control = dial(f"decide.{name}", label, steps, default, KEYWORDS[name].meaning, check)
            is_short = function is decisions.pad_prefix and name == "prefix"
            yield replace(control, key="pad.prefix", default="600") if is_short else control
        if "gap" in dials:
            yield choice("decide.arrivals", "Arrivals", ARRIVALS, "fixed")
        yield text("decide.ttl", "TTL", "the provider's default")
        yield text("decide.min_prefix", "Minimum prefix", "the model's", check=PARSERS["min_prefix"])
        yield text("decide.hours", "Hours", "all, peak, off-peak or 9-18 +08:00", check=PARSERS["hours"])
        yield from pricing.CONTROLS

    def sections(self) -> Iterator[Section]:
        form = self.form
        inputs = form.given(key for key in form.controls if "." in key)
        decision = self._decide.function(**inputs, **pricing.pricing_of(self.workspace, form, inputs["model"]))
        form.verdict = decision.verdict, decision.caveats
        yield Section("costs", lambda: decision_costs(decision), 110 + 44 * len(decision.costs))
        yield Section("details", lambda: decision.blocks()[2:])


PAGE = Decisions
