"""What a caller asks of a read, and what a read reports beside its rows."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypedDict

from costmodel.billing.ledger import Ledger
from costmodel.catalog.tariff import Pricing
from costmodel.files import PathLike
from costmodel.units import plural

GATEWAY_ANSWERS = "A gateway answered {rows} from its own cache. They never reached a provider and are not counted."
_NAMED_PROBLEMS = 25


class Reading(TypedDict, total=False):
    """The keyword arguments of every function that reads usage."""

    columns: str | Mapping[str, str] | None
    thread: str | None
    teams: PathLike | None
    workers: int | None
    progress: Callable[[int, int], None] | None


class Options(Reading, Pricing, total=False):
    pass


def split_options(options: Options) -> tuple[Reading, Pricing]:
    reading = {name: value for name, value in options.items() if name in Reading.__annotations__}
    return reading, {name: value for name, value in options.items() if name not in reading}  # type: ignore[return-value]


@dataclass(frozen=True)
class Wanted:
    """What readers should keep."""

    columns: Mapping[str, str] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    detail: bool = False
    """Keep every tag and each request's start time, which a plain bill does not need."""
    identify: bool = False
    """Give rows that have no id one from their content, so that they can be matched with an archive's."""


@dataclass
class Findings:
    """`problems` are input that is missing from the result. `notes` count what was left out on purpose."""

    problems: list[str] = field(default_factory=list)
    problem_count: int = 0
    notes: Counter[str] = field(default_factory=Counter)
    columns: set[str] = field(default_factory=set)
    """Tags that tables offer, whether or not they were read."""
    rows_in: dict[str, int] = field(default_factory=dict)
    """The length of each file that is being streamed, for progress."""
    failed: set[str] = field(default_factory=set)
    """Files that `collect` must try again, and name again."""

    def problem(self, text: str) -> None:
        self.problem_count += 1
        if len(self.problems) < _NAMED_PROBLEMS:
            self.problems.append(text)

    def absorb(self, other: "Findings") -> None:
        self.problems = (self.problems + other.problems)[:_NAMED_PROBLEMS]
        self.problem_count += other.problem_count
        self.notes += other.notes
        self.failed |= other.failed
        self.columns |= other.columns

    def report_to(self, ledger: Ledger) -> None:
        ledger.notes = self.note_lines() + ledger.notes
        ledger.problems = ledger.problems + self.problem_lines()

    def problem_lines(self) -> list[str]:
        more = self.problem_count - len(self.problems)
        return self.problems + ([f"... and {more:,} more, {self.problem_count:,} in all."] if more else [])

    def note_lines(self) -> list[str]:
        return [text.replace("{rows}", plural(count, "row")) for text, count in self.notes.items() if count]
