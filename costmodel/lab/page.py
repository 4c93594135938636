"""What every page shares: its frame, and a refresh that shows an error instead of stale results."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as w

from costmodel.catalog.catalog import Prices
from costmodel.display import Block, to_html, to_text
from costmodel.errors import InputError
from costmodel.lab.controls import source_of
from costmodel.lab.server import PRICES_VARIABLE

_PAGES = {"Break-even": "app", "My usage": "usage", "Decisions": "decisions", "Prefix matcher": "prefix"}
_PAGES |= {"Finance": "finance", "Tutorial": "tutorial"}


def header(name: str) -> Any:
    """The style sheet, and in Voila the links between pages, which keep the theme."""
    theme = "?theme=dark" if "theme=dark" in os.environ.get("QUERY_STRING", "") else ""
    links = [
        f'<a href="{file}.ipynb{theme}" aria-current="{"page" if title == name else "false"}">{title}</a>'
        for title, file in _PAGES.items()
    ]
    other = "light" if theme else "dark"
    links += [
        f'<a class="pcl-end" href="?theme={other}">{other.capitalize()} theme</a>',
        '<a href="/lab">JupyterLab</a>',
    ]
    style = Path(__file__).with_name("lab.css").read_text("utf-8")
    return w.HTML(f"<style>{style}</style><nav><b>Prompt Cache Lab</b>{''.join(links)}</nav>").add_class("pcl")


class Panel:
    """Some results that are redrawn together, and hidden together when an input is bad."""

    def __init__(self, draw: Callable[[], None], *results: Any) -> None:
        self._draw, self._results, self._paused = draw, results, False
        self.error = w.HTML().add_class("pcl-error")
        self.message = ""

    def watch(self, controls: Iterable[Any]) -> None:
        for control in controls:
            source_of(control).observe(self.refresh, "value")

    def refresh(self, _change: Any = None) -> None:
        if self._paused:
            return
        try:
            self._draw()
            self.fail("")
        except InputError as error:
            self.fail(re.sub("^on:", "Price date:", str(error)))
        except Exception as error:
            self.fail(f"Something went wrong: {error!r}")
            raise

    def fail(self, message: str) -> None:
        self.message = message
        self.error.value = message and f'<div role="alert" class="mathjax_ignore">{escape(message)}</div>'
        for result in self._results:
            result.layout.display = "none" if message else None

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Change several controls, and draw once."""
        was, self._paused = self._paused, True
        try:
            yield
        finally:
            self._paused = was
        self.refresh()


class Page(w.VBox):
    """`summary` is the page's answer as text, which is what a saved notebook keeps."""

    def __init__(self, name: str, prices: Prices) -> None:
        super().__init__()
        self.prices = prices or list(filter(None, os.environ.get(PRICES_VARIABLE, "").split(os.pathsep)))
        self.verdict, self.summary = w.HTML().add_class("pcl-verdict"), ""
        self._name = name
        self.add_class("pcl")

    def arrange(self, *parts: Any) -> None:
        self.children = [header(self._name), *parts]

    def say(self, *blocks: Block) -> None:
        self.verdict.value, self.summary = to_html(blocks), to_text(blocks)

    def __repr__(self) -> str:
        return self.summary
