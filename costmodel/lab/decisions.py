"""The page of decisions that need no log."""

from collections.abc import Callable
from typing import Any

import ipywidgets as w

from costmodel.catalog.catalog import Prices, load_catalog
from costmodel.charts.scenario import decision_costs
from costmodel.display import to_html
from costmodel.lab.controls import Dial, box, choice, field, log_steps, values_of
from costmodel.lab.page import Page, Panel
from costmodel.lab.widgets import Chart
from costmodel.scenario import decisions

_TOKENS, _COUNTS = log_steps(100, 10**6), log_steps(10, 10_000, range(1, 10))
_DIALS = {
    "context": ("Context", _TOKENS, "150k", "Tokens in the conversation now"),
    "compacted": ("After the cut", _TOKENS, "30k", "Tokens in it after compaction"),
    "kept": ("Stays cached", _TOKENS, "15k", "The head that compaction leaves untouched"),
    "summary": ("Summary", _TOKENS, "4000", "Output tokens of the call that summarises"),
    "turns": ("Turns left", _COUNTS, "20", "Requests still to come"),
    "growth": ("Growth", _TOKENS, "1500", "Tokens that each turn adds"),
    "prefix": ("Prefix", _TOKENS, "600", "Stable tokens that the requests share"),
    "tail": ("Tail", _TOKENS, "500", "Tokens that differ in each request"),
    "output": ("Output", _TOKENS, "300", "Output tokens of each request"),
    "requests": ("Requests", _COUNTS, "10", "Requests that share the prefix"),
    "jobs": ("Jobs", _COUNTS, "100", "Requests in the run"),
    "workers": ("Workers", _COUNTS, "20", "Requests that start at once"),
    "batch_hit_rate": ("Batch hits", [f"{n}%" for n in range(0, 101, 5)], "50%", "Best effort: your assumption"),
}
QUESTIONS: dict[str, tuple[Callable[..., decisions.Decision], str, dict[str, str]]] = {
    "Compact or carry on?": (decisions.compact_or_continue, "context compacted kept summary turns growth output", {}),
    "Switch model mid-conversation?": (decisions.switch_model, "to context turns growth output", {}),
    "Pad a short prefix?": (decisions.pad_prefix, "prefix requests tail", {"prefix": "600"}),
    "Warm up before a fan-out?": (decisions.warm_up, "prefix jobs workers tail output", {"prefix": "20k"}),
    "Batch or cache?": (decisions.batch_or_cache, "prefix jobs batch_hit_rate tail output", {"prefix": "20k"}),
}


class DecisionLab(Page):
    """Compact, switch model, pad, warm up or batch."""

    def __init__(self, prices: Prices = None) -> None:
        super().__init__("Decisions", prices)
        models = list(load_catalog(self.prices).listings)
        self.question = choice("Question", list(QUESTIONS))
        self.shared = {"model": choice("Model", models, "claude-opus-4-8"), "on": field("Price date", "", "today")}
        self.shared["ttl"] = field("TTL", "", "the provider's default")
        self.own = {name: Dial(*settings) for name, settings in _DIALS.items()}
        self.own["to"] = choice("Switch to", models, "claude-sonnet-5")
        self.chart, self._details, self._slot = Chart(320), w.HTML(), w.VBox()
        results = box("stack", self.chart, self._details)
        self.panel = Panel(self._draw, self.verdict, results)
        controls = box("controls", self.question, *self.shared.values(), self._slot)
        self.arrange(self.panel.error, self.verdict, box("split", controls, results))
        self.panel.watch([*self.shared.values(), *self.own.values()])
        self.question.observe(self._ask, "value")
        self._ask()

    def _ask(self, _change: Any = None) -> None:
        _, names, defaults = QUESTIONS[self.question.value]
        with self.panel.changing():
            self._slot.children = [self.own[name] for name in names.split()]
            for name, value in defaults.items():
                self.own[name].box.value = value

    def _draw(self) -> None:
        decide, names, _ = QUESTIONS[self.question.value]
        given = {name: self.own[name] for name in names.split()}
        decision = decide(**dict.fromkeys(given, "") | values_of(self.shared | given), prices=self.prices)
        self.say(decision.verdict)
        self.chart.show(decision_costs(decision))
        self._details.value = to_html(decision.blocks()[1:])
