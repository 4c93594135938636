"""The "my usage" page: what was spent, what misses cost, and which policy is cheapest."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from costmodel.billing.bill import NO_LABEL, Bill, settle
from costmodel.billing.ledger import Ledger
from costmodel.catalog.tariff import Tariff
from costmodel.charts import usage as charts
from costmodel.charts.plot import Plot
from costmodel.display import Block, Notes
from costmodel.errors import InputError, did_you_mean
from costmodel.lab import pricing, reading
from costmodel.lab.controls import LIFETIMES, Control, choice, dial, text
from costmodel.lab.form import Form
from costmodel.lab.page import LongTable, Page, Section
from costmodel.lab.pages.breakeven import RECORDED, WORKLOAD
from costmodel.lab.workspace import Workspace
from costmodel.replay.advice import Advice, advice_on
from costmodel.replay.causes import Explanation, explanation_of
from costmodel.replay.curves import SHORTEST_TTL, Explorer
from costmodel.scenario.inputs import PARSERS
from costmodel.units import format_duration, format_money, parse_count, parse_duration
from costmodel.usage.sources import Usage

_MOST_THREADS, _MOST_MISSES = 200, 10_000
_WHAT_IF = ("lifetime", "pings")


@dataclass(frozen=True)
class _Replays:
    advice: Advice
    explanation: Explanation
    explorer: Explorer
    threads: list[str]
    """Largest first."""


def daily_ledger(workspace: Workspace, form: Form, usage: Usage, tariff: Tariff, tag: str = "model") -> Ledger:
    def make() -> Ledger:
        ledger = Ledger(tariff, tuple(dict.fromkeys(["day", tag])), form["tz"] or "UTC").add(usage.table)
        usage.findings.report_to(ledger)
        return ledger

    return workspace.once("ledger", (usage, tariff, form["tz"], tag), make)


def _replays(workspace: Workspace, usage: Usage, tariff: Tariff) -> _Replays:
    def make() -> _Replays:
        advice, threads = advice_on(usage, tariff), usage.table.label("thread").in_use()
        largest = np.argsort(-np.bincount(threads.codes, usage.table.input_tokens()))
        explanation = explanation_of(usage, tariff, _MOST_MISSES)
        return _Replays(advice, explanation, Explorer.of(usage.table, tariff), [threads.values[i] for i in largest])

    return workspace.once("replays", (usage, tariff), make)


def typical_thread(workspace: Workspace, form: Form) -> dict[str, object]:
    """A scenario's inputs from the usage. Its own controls are on another page, so it gets a form of its own."""
    usage = reading.usage_of(workspace, own := Form(form.values, {}))
    tariff, form.banner = pricing.tariff_of(workspace, own), own.banner and f"{own.banner.partition('. ')[0]}."
    return workspace.once(
        "typical", (usage, tariff), lambda: _replays(workspace, usage, tariff).explorer.as_scenario(usage.table)
    )


def _lifetime(value: str, label: str) -> float:
    if (seconds := parse_duration(value, label)) < SHORTEST_TTL:
        raise InputError(f"{label} must be at least {format_duration(SHORTEST_TTL)}.")
    return seconds


class MyUsage(Page):
    subject, local = "usage", (*_WHAT_IF, "shown_thread", "named_thread")
    buttons: ClassVar = {"sliders": "Set the break-even sliders from this log"}

    def controls(self) -> Iterator[Control]:
        yield reading.USAGE
        yield dial("lifetime", "Lifetime", LIFETIMES, "1h", "One that is not sold is hypothetical", _lifetime)
        yield dial(
            "pings", "Ping limit", [str(n) for n in range(25)], "0", "Pings after each call", PARSERS["keep_alive"]
        )
        yield choice("shown_thread", "Thread", [], hint="The thread to draw")
        yield text("named_thread", "Thread by name", "one that the menu lacks")
        yield from (*reading.CONTROLS, *pricing.CONTROLS, *reading.column_controls(self.form, []))

    def follow(self) -> None:
        reading.forget_columns(self.form)

    def sections(self) -> Iterator[Section]:
        workspace, form = self.workspace, self.form
        self._usage, self._tariff = usage, tariff = (
            reading.usage_of(workspace, form),
            pricing.tariff_of(workspace, form),
        )
        ledger = daily_ledger(workspace, form, usage, tariff)
        daily: Bill = workspace.once("daily", (usage, tariff, form["tz"]), lambda: settle(ledger.regrouped(["day"])))
        spent = daily.verdict() + ("" if daily.hit_rate is None else f" Hit rate by tokens: {daily.hit_rate:.1%}.")
        try:
            self._replays = replays = _replays(workspace, usage, tariff)
        except InputError as error:
            form.verdict = cost_headline("This usage", daily), spent, str(error)
        else:
            form.verdict = replays.advice.headline(), spent
            yield from self._what_if(replays)
        yield Section("days", lambda: charts.spend_by_day(daily), 280)
        yield Section("models", lambda: charts.spend_by_model(settle(ledger.regrouped(["model"]))), 280, half=True)
        yield Section("savings", lambda: charts.savings_by_day(daily), 280, half=True)
        yield Section("by_model", lambda: _by_model(settle(ledger.regrouped(["model"]))))
        if hasattr(self, "_replays"):
            yield from self._misses(self._replays)
        yield Section("notes", lambda: [daily.bucket_grid(), *daily.evidence()])

    def _what_if(self, replays: _Replays) -> Iterator[Section]:
        advice, explorer, currency, form = replays.advice, replays.explorer, self._tariff.currency, self.form
        best = advice.overall.advised
        if best.ttl in explorer.lifetimes():
            form.start_at("lifetime", str(best.ttl))
            form.start_at("pings", str(best.keep_alive))

        def chosen() -> tuple[float, int]:
            return parse_duration(form["lifetime"], ""), parse_count(form["pings"], "")

        def estimate() -> list[Block]:
            cost, recorded = (format_money(n, currency) for n in (explorer.cost(*chosen()), explorer.recorded[0]))
            sold = "" if chosen()[0] in explorer.lifetimes().values() else " This lifetime is hypothetical."
            return [f"With your Lifetime and Ping limit: about {cost}, against {recorded} recorded.{sold}"]

        if explorer.lifetimes():
            yield Section("estimate", estimate, keys=_WHAT_IF)
            yield Section(
                "lifetime", lambda: charts.cost_by_lifetime(explorer, currency, *chosen()), 280, True, _WHAT_IF
            )
            yield Section("pings", lambda: charts.cost_by_pings(explorer, currency, *chosen()), 280, True, _WHAT_IF)
        else:
            yield Section(
                "estimate", lambda: ["The providers manage these models' caches, so there is no lifetime to choose."]
            )
        yield Section("advice", lambda: [advice.verdict(), advice.option_grid()])
        yield Section("segments", lambda: LongTable("Advice for each segment", advice.segment_grid()))

    def _misses(self, replays: _Replays) -> Iterator[Section]:
        explanation, threads, form = replays.explanation, replays.threads, self.form
        listed = [(name, name or NO_LABEL) for name in threads[:_MOST_THREADS]]
        thread = form.offer("shown_thread", listed, threads[0])
        more = len(threads) - len(listed)
        unlisted = f"The Thread menu has the {len(listed)} largest. To draw one of the other {more:,}, type its name."
        cut = [f"Only the {_MOST_MISSES:,} costliest are listed."] * (len(explanation.events) == _MOST_MISSES)

        def timeline() -> Plot:
            if form["named_thread"] and form["named_thread"] not in threads:
                raise InputError(
                    f"The usage has no thread of that name.{did_you_mean(form['named_thread'], threads[:2000])}"
                )
            return charts.thread_timeline(self._usage.table, form["named_thread"] or thread)

        yield Section("gaps", lambda: charts.gap_histogram(replays.explorer), 280, half=True)
        yield Section("causes", lambda: charts.cost_by_cause(explanation), 280, half=True)
        yield Section(
            "misses", lambda: LongTable("Costliest misses", explanation.event_grid(), [explanation.verdict(), *cut], 5)
        )
        yield Section("thread", timeline, 280, keys=["named_thread", "shown_thread"])
        yield Section(
            "method",
            lambda: [unlisted * (more > 0), Notes("How the advice was estimated", replays.advice.recorded.assumptions)],
        )

    def act(self, action: str) -> str:
        inputs = dict(typical_thread(self.workspace, self.form))
        gaps = inputs.pop("gaps")
        if isinstance(gaps, np.ndarray):
            inputs |= {"arrivals": RECORDED, "gap": format_duration(float(gaps.mean()))}
        for control in WORKLOAD:
            self.form[control.key] = str(inputs.get(control.key, "" if control.key == "ttl" else control.default))
        self.form["model"], self.form["volume"] = str(inputs["model"]), str(inputs["volume"])
        return "breakeven"


def cost_headline(subject: str, bill: Bill) -> str:
    if bill.cost is None:
        return f"{subject} could not be priced."
    return f"{subject} cost {'' if bill.complete else 'at least '}{format_money(bill.cost, bill.currency)}."


def _by_model(bill: Bill) -> LongTable:
    ranked = replace(bill, groups=tuple(sorted(bill.groups, key=lambda group: -(group.cost or 0))))
    return LongTable("Each model", ranked.group_grid(), most=12)


PAGE = MyUsage
