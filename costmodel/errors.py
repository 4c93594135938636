"""The one error that users are meant to read."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the file, line or option, and the cure."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests near names, or nothing."""
    near = difflib.get_close_matches(name[:200], list(known), n=3, cutoff=0.6)
    return f" Did you mean {', '.join(near)}?" if near else ""
