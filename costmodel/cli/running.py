"""Turn a function into a command: results go to standard output, and progress to standard error."""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import click

from costmodel.cli.options import option
from costmodel.display import to_text

_QUIET_SECONDS = 2.0
app = click.Group(
    help="Decide whether, and how, LLM prompt caching pays.", context_settings={"help_option_names": ["-h", "--help"]}
)
click.version_option(package_name="prompt-cache-lab", message="%(prog)s %(version)s")(app)


def command(*parameters: str | click.Parameter) -> Callable[[Callable[..., Any]], click.Command]:
    """Register a function. A text in `parameters` lists shared options. Options left out are not passed on."""

    def register(function: Callable[..., Any]) -> click.Command:
        def run(**given: Any) -> None:
            as_json, gated = given.pop("json", False), given.pop("fail_on_break", False)
            reading = {"progress": _progress(), "workers": _workers()} if "columns" in given else {}
            result = function(**{name: value for name, value in given.items() if value is not None}, **reading)
            if result is not None:
                print(json.dumps(result.to_dict(), default=float, allow_nan=False) if as_json else result)
            if gated and result.breaks:
                sys.exit(1)

        params = [p for item in parameters for p in (map(option, item.split()) if isinstance(item, str) else [item])]
        app.add_command(made := click.Command(function.__name__, callback=run, params=params, help=function.__doc__))
        return made

    return register


class Done:
    """The result of a command that writes or checks a file."""

    def __init__(self, text: str, facts: dict[str, Any]) -> None:
        self._text, self._facts = text, facts

    def to_dict(self) -> dict[str, Any]:
        return self._facts

    def __str__(self) -> str:
        return to_text([self._text])


def _workers() -> int | None:
    return None if sys.platform == "linux" else os.cpu_count()


def _progress() -> Callable[[int, int], None]:
    """Short reads stay silent. A terminal gets one line that rewrites itself, and a log a line now and then."""
    due, live = time.monotonic() + _QUIET_SECONDS, sys.stderr.isatty()

    def show(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + (0.1 if live else _QUIET_SECONDS)
            print(f"Read {done / 1e6:,.0f} of {total / 1e6:,.0f} MB", end="\r" if live else "\n", file=sys.stderr)

    return show
