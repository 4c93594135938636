"""The break-even page."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from costmodel.catalog.tariff import open_tariff
from costmodel.catalog.views import rules_grid
from costmodel.charts import scenario as charts
from costmodel.charts.heatmap import AXES, savings_heatmap
from costmodel.charts.plot import Plot
from costmodel.display import SAMPLE, Block, Grid, Notes
from costmodel.errors import InputError
from costmodel.lab import pricing
from costmodel.lab.controls import DURATIONS, LIFETIMES, Control, choice, dial, listed, log_steps, switch, text
from costmodel.lab.page import File, Page, Section
from costmodel.lifetimes.offers import offers
from costmodel.planning.monthly import monthly_sentence
from costmodel.scenario.inputs import PARSERS, describe
from costmodel.scenario.options import Comparison, Option, models_of, options_of
from costmodel.scenario.outcome import BREAK_EVEN_LABELS, break_even_cells
from costmodel.scenario.thresholds import break_even
from costmodel.scenario.verdict import verdict
from costmodel.units import format_amount, parse_count

PRESETS = {
    "Worked example": {},
    "Support bot": {
        "prefix": "6000",
        "tail": "300",
        "reads": "400",
        "gap": "2m",
        "arrivals": "poisson",
        "output": "250",
    },
    "Document Q&A": {
        "prefix": "80k",
        "tail": "150",
        "reads": "6",
        "gap": "7m",
        "arrivals": "lognormal",
        "output": "500",
    },
    "Coding agent": {
        "tail": "0",
        "reads": "60",
        "gap": "90s",
        "arrivals": "lognormal",
        "output": "400",
        "growth": "1500",
    },
    "Nightly batch": {"prefix": "12k", "tail": "2000", "reads": "2000", "gap": "1s", "output": "400", "parallel": "50"},
}
RECORDED, _CUSTOM, _MORE = "recorded", "Custom", "More inputs"
ARRIVALS = [("fixed", "Evenly spaced (fixed)"), ("poisson", "Random (poisson)"), ("lognormal", "Bursty (lognormal)")]
_RIVALS = ("claude-sonnet-5-5", "claude-sonnet-4-6", "gpt-6.1-sol", "gpt-5.4", "gemini-3.8-flash", "deepseek-v4-flash")
_RARE = {
    "output": ("Output", "0 tokens a request"),
    "growth": ("Growth", "0 tokens added a request"),
    "hit_rate": ("Hit rate", "100% of live entries"),
    "parallel": ("Parallel", "1 request starts cold"),
    "keep_alive": ("Ping limit", "the cheapest"),
    "ping_every": ("Ping every", "90% of the TTL"),
    "spread": ("Burstiness", "1.5, for bursty gaps"),
    "auto_ttl": ("Auto lifetime", "the catalog's assumption"),
    "min_prefix": ("Minimum prefix", "the model's"),
    "hours": ("Hours", "all, peak, off-peak or 9-18 +08:00"),
    "modifiers": ("Modifiers", "such as batch or fast"),
}
WORKLOAD = (
    dial(
        "prefix", "Prefix", log_steps(100, 10**6, ()), "20k", "Stable tokens before the breakpoint", PARSERS["prefix"]
    ),
    dial("tail", "Tail", log_steps(10, 200_000), "500", "Tokens that differ in each request", PARSERS["tail"]),
    dial("reads", "Reads", log_steps(10, 10_000, range(10)), "9", "Requests after the first", PARSERS["reads"]),
    dial("ttl", "TTL", LIFETIMES, "5m", "A lifetime to compare. One that is not sold is hypothetical", None, False),
    dial("gap", "Mean gap", DURATIONS, "1m", "Time from one request to the next", PARSERS["gap"], False),
    choice("arrivals", "Arrivals", ARRIVALS, "fixed"),
    *(text(name, label, hint, _MORE, PARSERS[name]) for name, (label, hint) in _RARE.items()),
    switch("simple", "Textbook formula (overstates savings)", _MORE),
)
_HEATMAP = ("across", "up")
_SHARING = [("all", "All conversations"), ("each", "One conversation each")]
_PING_LIMITS = "A row's longest gap holds for the ping limit that it shows. The verdict picks a limit for each gap."


class BreakEven(Page):
    subject, local = "model", (*_HEATMAP, "rivals")
    buttons: ClassVar = {"share": "Share"}

    def controls(self) -> Iterator[Control]:
        models, axes = pricing.models_of(self.workspace, self.form), listed(AXES)
        yield choice("preset", "Preset", listed([*PRESETS, _CUSTOM]), "Worked example")
        yield from (choice("model", "Model", models, "claude-sonnet-4-6"), pricing.DATE)
        for control in WORKLOAD:
            has_log = control.key == "arrivals" and RECORDED in (
                self.form["arrivals"],
                self.form.changed.get("arrivals"),
            )
            yield replace(control, options=[*ARRIVALS, (RECORDED, "As in My usage")]) if has_log else control
        hint = "Requests a month. Leave it empty for one after every gap"
        yield dial("volume", "Monthly calls", log_steps(100, 10**8, ()), "", hint, parse_count, False)
        yield choice("sharing", "Who shares it", _SHARING, "all", hint="Who shares the prefix, for the monthly figure")
        yield from (choice("across", "Heatmap across", axes, "gap"), choice("up", "Heatmap up", axes, "prefix"))
        yield switch("in_tokens", "Costs in input-token equivalents")
        yield Control("rivals", "Other models", "many", ",".join(_RIVALS), options=models, fold="Models to compare")
        yield from pricing.CONTROLS

    def follow(self) -> None:
        form = self.form
        if "preset" in form.changed and form["preset"] in PRESETS:
            for control in (control for control in WORKLOAD if control.key not in form.changed):
                form[control.key] = PRESETS[form["preset"]].get(control.key, control.default)
        elif form["preset"] in PRESETS:
            values = PRESETS[form["preset"]]
            if any(form[c.key] != values.get(c.key, c.default) for c in WORKLOAD if c.key != "ttl"):
                form["preset"] = _CUSTOM
        for one, other in (_HEATMAP, _HEATMAP[::-1]):
            if one in form.changed and form[one] == form[other]:
                form[other] = form.changed[one]
        if form["across"] == form["up"]:
            form.messages["up"] = "Choose two different inputs."
        catalog, now = pricing.catalog_of(self.workspace, form), open_tariff().moment
        if match := catalog.find(form["model"], now):  # each model starts on its own default lifetime
            form.start_at("ttl", next((offer.name for offer in offers(catalog.cache_rules(match.listing), now)), ""))
        if form.changed.keys() & {"model", "preset"} and "ttl" not in form.changed:
            form["ttl"] = form.controls["ttl"].default

    def _inputs(self) -> dict[str, object]:
        form = self.form
        given: dict[str, object] = {**form.given(["model", *(c.key for c in WORKLOAD)]), "hypothetical": True}
        given |= {"simple": bool(form["simple"]), **pricing.pricing_of(self.workspace, form, form["model"])}
        if given["arrivals"] != RECORDED:
            return given
        from costmodel.lab.pages.usage import typical_thread

        try:
            return given | {"arrivals": None, "gaps": typical_thread(self.workspace, form)["gaps"]}
        except InputError as error:
            raise InputError(f"arrivals: My usage has no gaps to offer. {error}") from None

    def sections(self) -> Iterator[Section]:
        form, self._given = self.form, self._inputs()
        scenario, tariff = describe(self._given)
        self._options = options = options_of(scenario, tariff)
        calls, in_tokens = parse_count(form["volume"] or 0, ""), bool(form["in_tokens"])
        month = monthly_sentence(options.best.scenario, tariff, calls, form["sharing"] == "all")
        form.verdict = *verdict(options), month

        @functools.cache
        def rivals() -> Comparison:
            names = [name for name in form["rivals"].split(",") if name]
            return models_of(names, scenario, tariff, known=options.best)

        pinged = _PING_LIMITS * any(option.free_pings for option in options.options)
        yield Section("reads", lambda: charts.cost_by_reads(options, None, in_tokens), 400)
        yield Section("options", lambda: [_option_grid(options, in_tokens), pinged, *options.left_out])
        yield Section("gap", lambda: charts.cost_by_gap(options, in_tokens), 320)
        yield Section("heatmap", self._heatmap, 320, keys=_HEATMAP)
        yield Section("buckets", lambda: charts.cost_by_bucket(options, in_tokens), 110 + 34 * len(options.options))
        height = 140 + 30 * len(form["rivals"].split(","))
        yield Section("models", lambda: charts.cost_by_model(rivals(), options.best), height, keys=["rivals"])
        yield Section(
            "prices", lambda: [rivals().price_grid(), Notes("Not priced", rivals().left_out)], keys=["rivals"]
        )
        yield Section("notes", lambda: _evidence(options, rivals()), keys=["rivals"])
        rules = Notes("Providers' rules", ["Writes and reads are multiples of the input price."])
        yield Section("rules", lambda: [rules, self.workspace.once("rules", tariff, lambda: rules_grid(tariff))])

    def _as_advised(self) -> tuple[Option, dict[str, object]]:
        """The verdict's option, or the best that caches, and the inputs that give it."""
        option = self._options.best_caching
        own = {name: getattr(option.scenario, name) for name in ("ttl", "keep_alive", "auto_ttl", "after_tail")}
        return option, self._given | own

    def _heatmap(self) -> Plot:
        (option, inputs), axes = self._as_advised(), [self.form[key] for key in _HEATMAP]
        here = vars(option.scenario) | {"ttl": option.terms.offer.seconds if option.terms.offer else None}
        if "ttl" in axes and not all(offer.rule.renews for offer in option.terms.sold):
            inputs["keep_alive"] = 0  # some lifetimes along this axis cannot be renewed
        return savings_heatmap(inputs, axes[0], axes[1], here, option.title)

    def act(self, action: str) -> File:
        from costmodel.reports.share import shared_page

        text = shared_page(self._as_advised()[1], SAMPLE * bool(self.form.banner))
        return File("does-caching-pay.html", text.encode())


def _option_grid(comparison: Comparison, in_tokens: bool) -> Grid:
    scale, unit = charts.unit_of(comparison, in_tokens)
    rows = [
        [("▶ " if option is comparison.best else "") + option.title]
        + [format_amount(option.cost * scale), format_amount(option.savings * scale)]
        + (break_even_cells(break_even(option.scenario, option.terms)) if option.terms.offer else ["", "", ""])
        for option in comparison.options
    ]
    return Grid(["option", f"cost ({unit})", "savings", *BREAK_EVEN_LABELS], rows)


def _evidence(comparison: Comparison, rivals: Comparison) -> list[Block]:
    entries = dict.fromkeys(option.terms.bands[0].card.entry for option in (comparison.best, *rivals.options))
    sources = [f"{e.model}, from {e.start}: {e.source} ({e.confidence}, checked {e.checked})" for e in entries if e]
    always = [
        "Caching also cuts latency. That gain is not priced.",
        "The monthly figure is the Plan page's, for conversations that are each this run of requests.",
    ]
    return [
        Notes("Assumptions", [*always, *comparison.assumptions]),
        Notes("Assumptions of the model comparison", rivals.assumptions),
        Notes(f"Price sources on {comparison.tariff.on}, catalog version {comparison.tariff.catalog.version}", sources),
    ]


PAGE = BreakEven
