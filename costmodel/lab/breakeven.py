"""The break-even page."""

from typing import Any

import ipywidgets as w

from costmodel.catalog.catalog import Prices, load_catalog
from costmodel.catalog.tariff import Tariff, open_tariff
from costmodel.catalog.views import rules_grid
from costmodel.charts import scenario as charts
from costmodel.display import Block, Grid, Notes, to_html
from costmodel.errors import InputError
from costmodel.lab.controls import (
    DURATIONS,
    LIFETIMES,
    Dial,
    box,
    choice,
    field,
    folded,
    log_steps,
    source_of,
    switch,
    values_of,
)
from costmodel.lab.page import Page, Panel
from costmodel.lab.widgets import Chart
from costmodel.lifetimes.arrivals import KINDS
from costmodel.lifetimes.offers import offers
from costmodel.scenario.inputs import describe
from costmodel.scenario.options import Comparison, Option, models_of, options_of
from costmodel.scenario.outcome import BREAK_EVEN_LABELS, break_even_cells
from costmodel.scenario.thresholds import break_even
from costmodel.scenario.verdict import verdict
from costmodel.units import format_amount, format_duration, parse_count

_PRESET_INPUTS = ("prefix", "tail", "reads", "gap", "arrivals", "output", "growth", "parallel")
PRESETS = {
    "Worked example": ("20k", "500", "9", "1m", "fixed", "", "", ""),
    "Support bot": ("6000", "300", "400", "2m", "poisson", "250", "", ""),
    "Document Q&A": ("80k", "150", "6", "7m", "lognormal", "500", "", ""),
    "Coding agent": ("20k", "0", "60", "90s", "lognormal", "400", "1500", ""),
    "Nightly batch": ("12k", "2000", "2000", "1s", "fixed", "400", "", "50"),
}
_RIVALS = ("claude-sonnet-5-5", "gpt-6.1-sol", "gemini-3.8-flash", "deepseek-flash", "qwen4-max")
_RECORDED = "recorded"


class BreakEvenLab(Page):
    """Sliders over one workload. Keywords set the starting values, such as `BreakEvenLab(prefix="8k")`."""

    def __init__(self, prices: Prices = None, embedded: bool = False, **inputs: Any) -> None:
        super().__init__("Break-even", prices)
        models = list(load_catalog(self.prices).listings)
        self._gaps: Any = None
        self.main = {
            "model": choice("Model", models, "claude-sonnet-4-6"),
            "on": field("Price date", open_tariff().on, "today", "A date, or a time with a zone"),
            "prefix": Dial("Prefix", log_steps(100, 10**6, ()), "20k", "Stable tokens before the breakpoint"),
            "tail": Dial("Tail", log_steps(10, 200_000), "500", "Tokens that differ in each request"),
            "reads": Dial("Reads", log_steps(10, 10_000, range(10)), "9", "Requests after the first"),
            "ttl": Dial("TTL", LIFETIMES, "5m", "Cache lifetime. One that is not sold is hypothetical", duration=True),
            "gap": Dial("Mean gap", DURATIONS, "1m", "Time from one request to the next", duration=True),
            "arrivals": choice("Arrivals", KINDS, "fixed", "fixed: evenly spaced. poisson: random. lognormal: bursty"),
        }
        self.rare = {
            "output": field("Output", "", "0 tokens a request"),
            "growth": field("Growth", "", "0 tokens added a request"),
            "hit_rate": field("Hit rate", "", "100% of live entries are found"),
            "parallel": field("Parallel", "", "1 request starts cold"),
            "keep_alive": field("Ping limit", "", "the cheapest"),
            "ping_every": field("Ping every", "", "90% of the TTL"),
            "spread": field("Burstiness", "", "1.5, for lognormal gaps"),
            "auto_ttl": field("Auto lifetime", "", "the catalog's assumption"),
            "min_prefix": field("Min. prefix", "", "the model's"),
            "modifiers": field("Modifiers", "", "such as batch or fast"),
            "currency": field("Currency", "USD"),
            "fx": field("Exchange rate", "", "such as USD/CNY=7.1"),
            "simple": switch("Textbook formula (overstates savings)"),
        }
        self.preset = choice("Preset", list(PRESETS))
        self.volume = Dial("Monthly calls", log_steps(100, 10**8, ()), "100k", "Requests a month")
        self.in_tokens = switch("Costs in input-token equivalents")
        self.heat_x, self.heat_y = choice("Across", list(charts.AXES), "gap"), choice("Up", list(charts.AXES), "prefix")
        self.rivals = w.SelectMultiple(options=models, value=[name for name in _RIVALS if name in models], rows=8)
        self.charts = {
            name: Chart(430 if name == "reads" else 320) for name in ("reads", "gap", "heatmap", "buckets", "models")
        }
        self._options, self._notes, self._rules = w.HTML(), w.HTML(), w.HTML()
        self._rules_for: Tariff | None = None
        self._lay_out(embedded)
        self.preset.observe(
            lambda change: self.set(**dict(zip(_PRESET_INPUTS, PRESETS[change.new], strict=True))), "value"
        )
        self.main["model"].observe(self._follow_model, "value")
        self.panel.watch(
            [
                *self.main.values(),
                *self.rare.values(),
                self.volume,
                self.in_tokens,
                self.heat_x,
                self.heat_y,
                self.rivals,
            ]
        )
        self.set(**inputs)

    def _lay_out(self, embedded: bool) -> None:
        c = self.charts
        folds = [folded("More inputs", *self.rare.values()), folded("Models to compare", self.rivals)]
        controls = box("controls", self.preset, *self.main.values(), self.volume, self.in_tokens, *folds)
        others = [c["gap"], c["heatmap"], box("row", self.heat_x, self.heat_y), box("pair", c["buckets"], c["models"])]
        results = box("stack", c["reads"], self._options, *others, self._notes, self._rules)
        self.panel = Panel(self._draw, self.verdict, results)
        parts = [self.panel.error, self.verdict, box("split", controls, results)]
        if embedded:
            self.children = parts
        else:
            self.arrange(*parts)

    def set(self, gaps: Any = None, **inputs: Any) -> None:
        """Change several inputs at once. `gaps` are a log's own, in seconds."""
        controls = self.main | self.rare
        for name in inputs.keys() - controls.keys():
            raise InputError(f"The page has no input named {name!r}. It has: {', '.join(controls)}.")
        with self.panel.changing():
            if gaps is not None:
                self._gaps, self.main["arrivals"].options = gaps, (*KINDS, _RECORDED)
                inputs = {"arrivals": _RECORDED, "gap": format_duration(sum(gaps) / len(gaps))} | inputs
            for name in (name for name in controls if name in inputs):
                source_of(controls[name]).value = inputs[name] if name == "simple" else str(inputs[name])

    def _follow_model(self, change: Any) -> None:
        """Start each model on its own default lifetime."""
        catalog = load_catalog(self.prices)
        for offer in offers(catalog.cache_rules(catalog.listings[change.new]), open_tariff().moment)[:1]:
            self.set(ttl=offer.name)

    def inputs(self) -> dict[str, Any]:
        given = values_of(self.main | self.rare) | {"prices": self.prices, "hypothetical": True}
        return given | {"arrivals": None, "gaps": self._gaps} if given["arrivals"] == _RECORDED else given

    def _draw(self) -> None:
        inputs, in_tokens = self.inputs(), self.in_tokens.value
        scenario, tariff = describe(inputs)
        monthly = parse_count(self.volume.box.value, "requests a month")
        if self.heat_x.value == self.heat_y.value:
            raise InputError("The heatmap needs two different inputs.")
        comparison = options_of(scenario, tariff)
        chosen = comparison.chosen
        self.charts["reads"].show(charts.cost_by_reads(comparison, chosen, in_tokens))
        self.say(*filter(None, verdict(comparison, monthly)))
        self.charts["gap"].show(charts.cost_by_gap(comparison, in_tokens))
        here = vars(scenario) | {"ttl": chosen.terms.offer.seconds if chosen.terms.offer else None}
        plain = inputs | {"ttl": chosen.scenario.ttl, "keep_alive": None}
        self.charts["heatmap"].show(charts.savings_heatmap(plain, self.heat_x.value, self.heat_y.value, here))
        self.charts["buckets"].show(charts.cost_by_bucket(comparison, in_tokens))
        self._options.value = to_html([_option_grid(comparison, chosen, in_tokens), *comparison.left_out])
        rivals = models_of(dict.fromkeys([scenario.model, *self.rivals.value]), scenario, tariff)
        self.charts["models"].show(charts.cost_by_model(rivals))
        self._notes.value = to_html(_evidence(comparison, rivals))
        if tariff != self._rules_for:
            self._rules_for, self._rules.value = (
                tariff,
                to_html(
                    [
                        Notes("Providers' rules", ["Writes and reads are multiples of the input price."]),
                        rules_grid(tariff),
                    ]
                ),
            )


def _option_grid(comparison: Comparison, chosen: Option, in_tokens: bool) -> Grid:
    scale, unit = charts.unit_of(comparison, in_tokens)
    rows = [
        [
            option.label + (" (TTL slider)" if option is chosen else ""),
            format_amount(option.cost * scale),
            format_amount(option.savings * scale),
        ]
        + (break_even_cells(break_even(option.scenario, option.terms)) if option.terms.offer else ["", "", ""])
        for option in comparison.options
    ]
    return Grid(["option", f"cost ({unit})", "savings", *BREAK_EVEN_LABELS], rows)


def _evidence(comparison: Comparison, rivals: Comparison) -> list[Block]:
    entries = dict.fromkeys(option.terms.bands[0].card.entry for option in (comparison.best, *rivals.options))
    sources = [f"{e.model}, from {e.start}: {e.source} ({e.confidence}, checked {e.checked})" for e in entries if e]
    always = ["Caching also cuts latency. That gain is not priced.", "The monthly figure repeats this run of requests."]
    return [
        Notes("Assumptions", [*always, *comparison.assumptions]),
        Notes("Not priced", rivals.left_out),
        Notes("Assumptions of the model comparison", rivals.assumptions),
        Notes(f"Price sources on {comparison.tariff.on}, catalog version {comparison.tariff.catalog.version}", sources),
    ]
