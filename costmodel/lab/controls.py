"""Inputs of the pages. Their values are text, which the engine parses as it does a command line."""

import functools
from collections.abc import Sequence
from typing import Any

import ipywidgets as w

from costmodel.errors import InputError
from costmodel.units import parse_duration, parse_number

_STYLE = {"description_width": "92px"}
DURATIONS = "1s 5s 10s 20s 30s 45s 1m 90s 2m 3m 4m 5m 7m 10m 15m 20m 30m 45m 1h 90m 2h 3h 4h 6h 12h 1d".split()  # noqa: SIM905
LIFETIMES = DURATIONS[DURATIONS.index("1m") :]


def log_steps(low: int, high: int, start: Sequence[int] = (0,)) -> list[str]:
    """Round numbers, evenly spread on a log scale."""
    tenths = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)
    numbers = sorted({*start, *(n for power in range(9) for t in tenths if low <= (n := t * 10**power // 10) <= high)})
    return [f"{n / 1000:g}k" if n >= 10_000 else str(n) for n in numbers]


class Dial(w.HBox):
    """A slider over some steps, with a box that takes any value."""

    def __init__(self, label: str, steps: Sequence[str], value: str, tip: str = "", duration: bool = False) -> None:
        self._steps, self._following = steps, False
        self._parse: Any = parse_duration if duration else functools.partial(parse_number, low=-1)
        self._numbers = [self._parse(step, label) for step in steps]
        self.slider = w.IntSlider(max=len(steps) - 1, readout=False, description=label, tooltip=tip, style=_STYLE)
        self.box = w.Text(continuous_update=False, description=label, tooltip=tip)
        super().__init__([self.slider, self.box])
        self.add_class("pcl-dial")
        self.slider.observe(self._slid, "value")
        self.box.observe(self._typed, "value")
        self.box.value = value

    def _slid(self, change: Any) -> None:
        if not self._following:
            self.box.value = self._steps[change.new]

    def _typed(self, change: Any) -> None:
        try:
            number = self._parse(change.new, "")
        except InputError:
            return  # the page says what is wrong
        self._following = True
        self.slider.value = min(range(len(self._steps)), key=lambda i: abs(self._numbers[i] - number))
        self._following = False


def field(label: str, value: str = "", placeholder: str = "", tip: str = "") -> Any:
    return w.Text(value, description=label, placeholder=placeholder, tooltip=tip, continuous_update=False, style=_STYLE)


def choice(label: str, options: Any, value: Any = None, tip: str = "") -> Any:
    menu = w.Dropdown(options=options, description=label, tooltip=tip, style=_STYLE)
    if value is not None:
        menu.value = value
    return menu


def switch(label: str, tip: str = "") -> Any:
    return w.Checkbox(description=label, indent=False, tooltip=tip)


def folded(title: str, *children: Any) -> Any:
    return w.Accordion([w.VBox(children)], titles=[title])


def box(kind: str, *children: Any) -> Any:
    """A container that the style sheet lays out."""
    return w.Box(children).add_class(f"pcl-{kind}")


def source_of(control: Any) -> Any:
    """The widget that holds a control's value."""
    return control.box if isinstance(control, Dial) else control


def values_of(controls: dict[str, Any]) -> dict[str, Any]:
    """What has been filled in. A blank box means the default."""
    values = {name: source_of(control).value for name, control in controls.items()}
    return {name: value for name, value in values.items() if str(value).strip()}
