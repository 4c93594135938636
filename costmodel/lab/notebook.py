"""The lab as a widget, for notebooks. It is the same page as in the browser, answered by the notebook's own kernel."""

import functools
import os
import traceback
from pathlib import Path
from typing import ClassVar

import anywidget
import msgspec
import traitlets

from costmodel.catalog.catalog import Prices
from costmodel.charts.script import plotly_script
from costmodel.errors import InputError, did_you_mean
from costmodel.files import PathLike
from costmodel.lab.controls import ON
from costmodel.lab.server import PRICES_VARIABLE, WEB
from costmodel.lab.views import Answer, Request, View, reply_to
from costmodel.lab.workspace import Workspace


@functools.cache
def _shared_workspace() -> Workspace:
    return Workspace(list(filter(None, os.environ.get(PRICES_VARIABLE, "").split(os.pathsep))))


class Lab(anywidget.AnyWidget):
    """All the pages, starting at Break-even. Keywords set the starting values, such as `prefix="8k"`."""

    _esm, _css = (WEB / "lab.js").read_text("utf-8"), (WEB / "lab.css").read_text("utf-8")
    _first_page: ClassVar[str] = "breakeven"
    values = traitlets.Dict().tag(sync=True)
    """The text in each control that is not at its default."""

    def __init__(self, prices: Prices = None, **inputs: object) -> None:
        super().__init__(values={"page": self._first_page})
        self.workspace = Workspace(prices) if prices else _shared_workspace()
        self.on_msg(self._answer)
        self.set(**inputs)

    def set(self, **inputs: object) -> None:
        """Change some controls of the page that is open, by their keywords."""
        values, changed = dict(self.values), {}
        for name, value in inputs.items():
            form = Answer(self.workspace, Request(values["page"], values)).form
            keys = {control.keyword: key for key, control in form.controls.items()}
            if name not in keys:
                raise InputError(
                    f"The page has no input named {name!r}.{did_you_mean(name, keys) or ' It has: ' + ', '.join(keys)}"
                )
            changed[keys[name]] = form[keys[name]]
            values[keys[name]] = ON * value if isinstance(value, bool) else "" if value is None else str(value)
        if changed:
            followed = Answer(self.workspace, Request(values["page"], values, changed), draw=False).form.updates
            self.values = values | followed

    def view(self) -> View:
        """What the page shows, as data."""
        return Answer(self.workspace, Request(self.values["page"], self.values)).view()

    def _answer(self, _widget: object, message: dict[str, str], buffers: list[memoryview]) -> None:
        try:
            if "head" in message:
                head, data = reply_to(self.workspace, message["head"].encode(), b"".join(buffers))
            else:
                head, data = b"{}", plotly_script()
        except Exception as error:  # the page must hear of it, or it would wait for ever
            head, data = msgspec.json.encode({"failed": f"Something went wrong: {error}"}), b""
            traceback.print_exc()
        self.send({"id": message["id"], "head": head.decode()}, [data])

    def __repr__(self) -> str:
        """The page's answer as text, which is what a saved notebook keeps."""
        view = self.view()
        messages = [field.message for field in view.fields if field.message]
        return "\n".join(filter(None, [view.banner, *view.verdict, view.error, *messages]))


class BreakEvenLab(Lab):
    """Sliders over one workload. Keywords set the starting values, such as `BreakEvenLab(prefix="8k")`."""


class DecisionLab(Lab):
    """Compact, switch model, pad, warm up or batch."""

    _first_page = "decisions"


class PlanLab(Lab):
    """A product's month, from the workload file at `path`. Without one it shows a made-up example."""

    _first_page = "plan"

    def __init__(self, path: PathLike | None = None, prices: Prices = None, **inputs: object) -> None:
        super().__init__(prices, **({"file": Path(path)} if path else {}))
        self.set(**inputs)


class _ReadingLab(Lab):
    _files: ClassVar[str] = "usage"

    def __init__(self, path: PathLike | None = None, prices: Prices = None, **inputs: object) -> None:
        super().__init__(prices, **({self._files: Path(path)} if path else {}), **inputs)


class UsageLab(_ReadingLab):
    """Bill and replay the logs under `path`. Without one it shows a generated sample."""

    _first_page = "usage"


class FinanceLab(_ReadingLab):
    """Close a month of the usage under `path`. Without one it shows a generated sample."""

    _first_page = "finance"


class PrefixLab(_ReadingLab):
    """Requests as bars, under one provider's rules. Without a `path` it shows a generated conversation."""

    _first_page, _files = "prefix", "requests"
