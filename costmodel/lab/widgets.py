"""The chart and download widgets."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets

from costmodel.charts.plot import Plot, plotly_script


class Download(anywidget.AnyWidget):
    """A button that saves a file, made only when it is asked for. `make` returns its name and bytes, or None."""

    _esm = Path(__file__).with_name("chart.js").read_text("utf-8")
    label = traitlets.Unicode().tag(sync=True)

    def __init__(self, label: str, make: Callable[[], tuple[str, bytes] | None], **traits: Any) -> None:
        super().__init__(label=label, **traits)
        self.make = make
        self.on_msg(self._answer)

    def _answer(self, _widget: Any, request: dict[str, str], _buffers: Any) -> None:
        name, data = self.make() or ("", b"")
        self.send({"view": request["view"], "name": name}, [data])


@functools.cache
def _library() -> Any:
    holder = ipywidgets.Label()
    holder.add_traits(script=traitlets.Bytes(plotly_script()).tag(sync=True))
    return holder


class Chart(Download):
    """A plot, with a button that saves the table behind it."""

    library = traitlets.Unicode().tag(sync=True)
    title = traitlets.Unicode().tag(sync=True)
    spec = traitlets.Unicode().tag(sync=True)
    height = traitlets.Int().tag(sync=True)

    def __init__(self, height: int = 300) -> None:
        super().__init__("Save CSV", self._csv, library=_library().model_id, height=height)
        self.plot: Plot | None = None

    def show(self, plot: Plot) -> None:
        self.plot = plot
        with self.hold_sync():
            self.title, self.spec = plot.title, plot.to_json()

    def _csv(self) -> tuple[str, bytes] | None:
        name = self.title.partition(",")[0].lower().replace(" ", "-")
        return (f"{name}.csv", self.plot.to_csv().encode("utf-8-sig")) if self.plot else None

    def __repr__(self) -> str:
        return f"Chart({self.title!r})"
