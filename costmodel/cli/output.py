"""Results go to standard output, and progress to standard error."""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

_QUIET_SECONDS = 2.0


def emit(result: Any, as_json: bool) -> None:
    print(json.dumps(result.to_dict(), default=float, allow_nan=False) if as_json else result)


def arguments(given: dict[str, Any], *leave_out: str) -> dict[str, Any]:
    """A command's arguments, as keywords for the Python function of the same job."""
    passed = {name: value for name, value in given.items() if name not in ("json", "paths", *leave_out)}
    return passed | ({"progress": _progress(), "workers": _processors()} if "columns" in given else {})


def _processors() -> int | None:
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
