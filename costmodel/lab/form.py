"""One request for a page: the values of its controls, and the messages and verdict that come of them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from costmodel.errors import InputError, Question
from costmodel.lab.controls import Control, Options


class Form:
    def __init__(self, values: Mapping[str, str], changed: Mapping[str, str]) -> None:
        """`changed` has the earlier value of each control that the user has just changed."""
        self.values, self.changed = dict(values), changed
        self.controls: dict[str, Control] = {}
        self.updates: dict[str, str] = {}
        self.messages: dict[str, str] = {}
        self.verdict: Sequence[str] = ()
        self.banner = ""
        self.stamp: dict[str, str] = {}
        """The currency and price date, for saved tables."""

    def __getitem__(self, key: str) -> str:
        return self.values.get(key, self.controls[key].default if key in self.controls else "").strip()

    def __setitem__(self, key: str, value: str) -> None:
        self.values[key] = self.updates[key] = value

    def add(self, controls: Iterable[Control]) -> None:
        self.controls |= {control.key: control for control in controls}

    def given(self, keys: Iterable[str]) -> dict[str, str]:
        """What is filled in, by the engine's keywords. A blank box means the default."""
        return {key.rpartition(".")[2]: self[key] for key in keys if self[key]}

    def start_at(self, key: str, default: str) -> None:
        """Set the value that a control has until the user moves it."""
        self.controls[key] = replace(self.controls[key], default=default)

    def offer(self, key: str, options: Options, default: str) -> str:
        """Fill a menu that depends on the data, and return its value."""
        self.controls[key] = replace(self.controls[key], options=options, default=default)
        if self[key] not in dict(options):
            self[key] = default
        return self[key]

    def check(self) -> None:
        """Give each bad value its own message."""
        for key, control in self.controls.items():
            try:
                if not self[key] and control.required:
                    raise InputError(f"{control.label} needs a value, such as {control.default}.")
                if control.kind == "choice" and control.options and self[key] not in dict(control.options):
                    raise InputError(f"{control.label}: {self[key]!r} is not one of the choices.")
                if self[key] and control.check:
                    control.check(self[key], control.label)
            except InputError as error:
                self.messages[key] = str(error)

    def blame(self, error: InputError, otherwise: str) -> str:
        """Put a message beside the control that it names, or that would cure it. Return that control's key."""
        message = str(error)
        if isinstance(error, Question):
            named, message = [error.setting.rpartition(".")[2]], f"{error.cause}."
        else:
            named = re.findall(r"^\w+(?=:| must| cannot)|(?<=--)[\w-]+", message)
        keys = {control.keyword: key for key, control in self.controls.items()}
        key = next((keys[name.replace("-", "_")] for name in named if name.replace("-", "_") in keys), otherwise)
        if key:
            self.messages.setdefault(key, message)
        return key
