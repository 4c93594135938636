"""The inputs of a page. Their values are text, which the engine parses as it does a command line."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from costmodel.errors import InputError
from costmodel.units import parse_duration, parse_number

Check = Callable[[str, str], object]
"""Takes a value and the control's label, and raises InputError for a bad value."""
Options = Sequence[tuple[str, str]]
"""Each value with its words."""

DURATIONS = "1s 5s 10s 20s 30s 45s 1m 90s 2m 3m 4m 5m 7m 10m 12m 15m 20m 30m 45m 1h 90m 2h 3h 4h 6h 12h 1d".split()  # noqa: SIM905
LIFETIMES = DURATIONS[DURATIONS.index("1m") :]
ON = "on"


@dataclass(frozen=True)
class Control:
    key: str
    """Its name in the address. What follows any dot is the engine's keyword."""
    label: str
    kind: Literal["dial", "text", "choice", "switch", "many", "files"]
    default: str = ""
    hint: str = ""
    options: Options = ()
    """A menu's entries, or a dial's steps."""
    fold: str = ""
    check: Check | None = None
    required: bool = False

    @property
    def keyword(self) -> str:
        return self.key.rpartition(".")[2]

    def nearest_step(self, value: str) -> int | None:
        """Where a dial's slider stands for a typed value. None if it is not a quantity."""
        parse = parse_duration if self.options[-1][0] == DURATIONS[-1] else functools.partial(parse_number, low=-1)
        try:
            number = parse(value, "")
        except InputError:
            return None
        return min(range(len(self.options)), key=lambda i: abs(parse(self.options[i][0], "") - number))


def log_steps(low: int, high: int, start: Sequence[int] = (0,)) -> list[str]:
    """Round numbers, evenly spread on a log scale."""
    tenths = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)
    numbers = sorted({*start, *(n for power in range(9) for t in tenths if low <= (n := t * 10**power // 10) <= high)})
    return [f"{n / 1000:g}k" if n >= 10_000 else str(n) for n in numbers]


def listed(values: Iterable[str]) -> Options:
    return [(value, value) for value in values]


def dial(
    key: str, label: str, steps: Sequence[str], default: str, hint: str, check: Check | None, required: bool = True
) -> Control:
    """A slider over some steps, with a box that takes any value."""
    return Control(key, label, "dial", default, hint, listed(steps), check=check, required=required)


def text(key: str, label: str, hint: str, fold: str = "", check: Check | None = None) -> Control:
    """`hint` shows while the box is empty, and should say what that means."""
    return Control(key, label, "text", hint=hint, fold=fold, check=check)


def choice(key: str, label: str, options: Options, default: str = "", fold: str = "", hint: str = "") -> Control:
    return Control(key, label, "choice", default, hint, options, fold)


def switch(key: str, label: str, fold: str = "") -> Control:
    return Control(key, label, "switch", fold=fold)
