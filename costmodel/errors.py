"""The errors that users are meant to read."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the file, line or option, and the cure."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests near names, or nothing."""
    near = difflib.get_close_matches(name[:200], list(known), n=3, cutoff=0.6)
    return f" Did you mean {', '.join(near)}?" if near else ""


class Question(InputError):
    """Input that allows answers which differ in money. A command names the option, and the lab offers the choices."""

    def __init__(self, cause: str, setting: str, choices: dict[str, str]) -> None:
        """`setting` is an option such as `overlap`, or a key of `columns` such as `columns.zone`."""
        super().__init__(cause, setting, choices)
        self.cause, self.setting, self.choices = cause, setting, choices

    def __str__(self) -> str:
        option, _, key = self.setting.partition(".")
        cures = (f"--{option} {key and key + '='}{value} {when}" for value, when in self.choices.items())
        return f"{self.cause}. Give {', or '.join(cures)}."
