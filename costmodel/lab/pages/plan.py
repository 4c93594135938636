"""The plan page. The workload is kept as JSON in the address, and the controls edit its chosen route."""

import copy
import functools
import json
import re
from collections.abc import Iterator
from typing import ClassVar, cast

from costmodel.billing.periods import time_zone
from costmodel.charts import planning as charts
from costmodel.display import Block, Grid, Notes
from costmodel.errors import InputError
from costmodel.lab import pricing
from costmodel.lab.controls import Control, choice, listed, text
from costmodel.lab.page import File, LongTable, Page, Section
from costmodel.lab.routes import OF_RANGE, ROUTE, Fields, layers_of, put, route_controls, text_of
from costmodel.planning.estimates import Plan, RouteBill
from costmodel.planning.examples import EXAMPLES, NEW_ROUTE
from costmodel.planning.planner import plan_of
from costmodel.planning.workloads import MAX_LAYERS, parse_month, parse_product, read_document, workload_text

_KEPT, _PRESET, _FILE, _CHOSEN, _NAME = "plan.workload", "plan.preset", "plan.file", "plan.route", "plan.name"
_WHOLE = ("plan.month", "plan.time_zone")
_FIRST, _CUSTOM, _RIVALS = "Help desk", "Custom", "plan.rivals"
_MODELS = "claude-sonnet-5-5,gpt-6.1-sol,gemini-3.8-flash,deepseek-v4-pro"


class PlanPage(Page):
    subject, local = ROUTE + "model", (_RIVALS,)
    buttons: ClassVar = {
        "add": "Add a route",
        "remove": "Remove this route",
        "layer": "Add a layer",
        "unlayer": "Remove the last layer",
        "save": "Save the file",
        "share": "Share",
    }

    def controls(self) -> Iterator[Control]:
        form, models = self.form, pricing.models_of(self.workspace, self.form)
        self._document, self._is_new = self._open()
        self._name = form[_CHOSEN] if form[_CHOSEN] in self._routes else next(iter(self._routes))
        yield choice(_PRESET, "Preset", listed([*EXAMPLES, _CUSTOM]), _FIRST)
        yield choice(_CHOSEN, "Route", listed(self._routes), self._name)
        own = str(self._route["model"])
        yield choice(ROUTE + "model", "Model", models if own in dict(models) else [(own, own), *models])
        yield from route_controls(self._route)
        yield text(_NAME, "Route name", "its present name", "More inputs")
        yield text(_WHOLE[0], "Month", "next month", check=parse_month)
        yield text(_WHOLE[1], "Time zone", "UTC", check=time_zone)
        yield Control(_FILE, "Workload file", "files", hint="A path to a saved workload")
        yield Control(_RIVALS, "Other models", "many", _MODELS, options=models, fold="Models to compare")
        yield from pricing.CONTROLS

    @property
    def _routes(self) -> dict[str, Fields]:
        return cast("dict[str, Fields]", self._document["routes"])

    @property
    def _route(self) -> Fields:
        return self._routes[self._name]

    def _open(self) -> tuple[Fields, bool]:
        """The workload, and whether it has just replaced another."""
        form, loaded = self.form, None
        is_chosen = _PRESET in form.changed and form[_PRESET] in EXAMPLES
        is_loading = form.changed.keys() & {_FILE, f"{_FILE}.uploads", "reread"}
        try:
            for file in pricing.files_of(_FILE, self.workspace, form)[-1:] if is_loading else ():
                parse_product(document := read_document(file))
                form[_PRESET], loaded = _CUSTOM, json.loads(json.dumps(document, default=str))
        except InputError as error:
            form.messages[_FILE] = str(error)
        if loaded:
            return loaded, True
        try:
            if form[_KEPT] and not is_chosen:
                parse_product(kept := json.loads(form[_KEPT]))
                return kept, False
        except ValueError:
            form.messages[_PRESET] = "The workload in this address is damaged. Choose a preset, or load a file."
        return copy.deepcopy(EXAMPLES.get(form[_PRESET], EXAMPLES[_FIRST])), is_chosen

    def follow(self) -> None:
        form, before = self.form, json.dumps(self._document)
        self._show(reset=self._is_new or _CHOSEN in form.changed)
        if self._is_new:
            for key in _WHOLE:
                form[key] = form.controls[key].default
        form.check()
        for key in (
            key for key in form.controls if key not in form.messages and form[key] != form.controls[key].default
        ):
            if key.startswith(ROUTE):
                put(self._route, key, form[key])
            elif key in _WHOLE:
                self._document[key.removeprefix("plan.")] = form[key] or None
        self._rename(form[_NAME])
        try:
            parse_product(self._document)
        except InputError as error:  # fields that do not go together
            form.blame(InputError(str(error).removeprefix(f"route {self._name}: ")), self.subject)
            return
        if json.dumps(self._document) != before:
            form[_PRESET] = _CUSTOM
            typed = {key: form[key] for key in form.controls if key.endswith(OF_RANGE)}
            self._show(reset=True)
            for key, ends in typed.items():  # a range widens only while the likely value is outside it
                form[key] = ends
        if self._is_new or json.dumps(self._document) != before:
            form[_KEPT] = "" if form[_PRESET] in EXAMPLES else json.dumps(self._document, separators=(",", ":"))

    def _show(self, reset: bool) -> None:
        """Let the controls start at the chosen route's values. With `reset`, drop what was typed for another."""
        form = self.form
        values = {key: text_of(self._route, key) for key in form.controls if key.startswith(ROUTE)}
        for key, value in (values | {_NAME: self._name}).items():
            form.start_at(key, value)
            if reset and key not in form.messages:
                form[key] = value
        for key in _WHOLE:
            form.start_at(key, str(self._document.get(key.removeprefix("plan.")) or ""))
        form.offer(_CHOSEN, listed(self._routes), next(iter(self._routes)))

    def _rename(self, name: str) -> None:
        if name in self._routes and name != self._name:
            self.form.messages[_NAME] = "Another route has this name."
        elif name and name != self._name:
            self._document["routes"] = {name if old == self._name else old: each for old, each in self._routes.items()}
            self.form[_CHOSEN] = self._name = name
            self.form.offer(_CHOSEN, listed(self._routes), next(iter(self._routes)))

    def sections(self) -> Iterator[Section]:
        form, product = self.form, parse_product(self._document)
        self._tariff = tariff = pricing.tariff_of(self.workspace, form)
        plan = plan_of(product, tariff)
        form.stamp["price date"], form.verdict = plan.month, (plan.headline(), plan.details())
        route = next(route for route in plan.routes if route.route == self._name)

        @functools.cache
        def rivals() -> Plan:
            names = [*(route.model for route in product.routes), *filter(None, form[_RIVALS].split(","))]
            return plan_of(product, tariff, list(dict.fromkeys(names)))

        yield Section("routes", lambda: LongTable("Each route's best policy", plan.route_grid()))
        yield Section("volume", lambda: charts.cost_by_volume(route), 320)
        yield Section("advice", lambda: _advice(route))
        yield Section("bill", lambda: charts.cost_by_route(plan), 130 + 34 * len(plan.routes))
        if any(route.ranges for route in product.routes):
            yield Section("ranges", lambda: charts.tornado(plan), 130 + 30 * min(len(plan.swings), 12))
        yield Section(
            "models", lambda: LongTable("Routes against models", rivals().model_grid(), most=60), keys=[_RIVALS]
        )
        yield Section("notes", lambda: rivals().evidence(), keys=[_RIVALS])

    def act(self, action: str) -> File | str:
        if action == "save":
            return File("workload.yaml", workload_text(self._document).encode())
        if action == "share":
            from costmodel.reports.shared_plan import shared_plan

            return File("plan.html", shared_plan(plan_of(parse_product(self._document), self._tariff)).encode())
        if action == "add":
            self._name = next(name for n in range(1, 10**4) if (name := f"route {n}") not in self._routes)
            self._routes[self._name] = copy.deepcopy(dict(NEW_ROUTE))
        elif action == "layer":
            if len(layers := layers_of(self._route)) == MAX_LAYERS:
                raise InputError(f"A route can have up to {MAX_LAYERS} layers.")
            self._route["prefix"] = [*layers, {"name": f"layer {len(layers) + 1}", "tokens": 2000, "variants": 100}]
        elif action == "unlayer":
            self._route["prefix"] = layers_of(self._route)[:-1]
        elif len(self._routes) > 1:
            del self._routes[self._name]
            self._name = next(iter(self._routes))
        else:
            raise InputError("A workload needs one route at least.")
        parse_product(self._document)
        form = self.form
        form.controls = {key: c for key, c in form.controls.items() if not re.match(rf"{ROUTE}\d", key)}
        form.add(route_controls(self._route))
        form[_PRESET], form[_KEPT], form[_CHOSEN] = (
            _CUSTOM,
            json.dumps(self._document, separators=(",", ":")),
            self._name,
        )
        self._show(reset=True)
        return "plan"


def _advice(route: RouteBill) -> list[Block]:
    rows = [[str(i or ""), f"{each.conversations:,.0f}", each.policy] for i, each in enumerate(route.curve.crossings)]
    crossings = Grid(["point", "from (conversations a month)", "best policy"], rows, labels=3)
    return [route.turning_points()[0], crossings, Notes(f"Request settings for {route.route}", route.settings)]


PAGE = PlanPage
