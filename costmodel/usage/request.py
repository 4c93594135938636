"""What a caller asks of a read, and what a read reports beside its rows."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

from costmodel.billing.ledger import Ledger
from costmodel.catalog.tariff import Pricing
from costmodel.errors import InputError, Question
from costmodel.files import PathLike
from costmodel.units import plural

Progress = Callable[[int, int], None]
_NAMED_PROBLEMS = 25


class Reading(TypedDict, total=False):
    """The keyword arguments of every function that reads usage."""

    columns: str | Mapping[str, str] | None
    overlap: str | None
    thread: str | None
    teams: PathLike | None
    workers: int | None
    progress: Progress | None


class Options(Reading, Pricing, total=False):
    pass


def split_options(options: Options) -> tuple[Reading, Pricing]:
    reading = {name: value for name, value in options.items() if name in Reading.__annotations__}
    return reading, {name: value for name, value in options.items() if name not in reading}  # type: ignore[return-value]


def check_choice(name: str, given: str | None, choices: Sequence[str]) -> None:
    if given is not None and given not in choices:
        raise InputError(f"{name}: expected {' or '.join(choices)}, not {given!r}.")


@dataclass(frozen=True)
class Wanted:
    """What readers should keep."""

    columns: Mapping[str, str] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    detail: bool = False
    """Keep every tag and each request's start time, which a plain bill does not need."""


class Place(NamedTuple):
    """A file, a part of one, or what a caller passed in."""

    name: str
    origin: int = 0
    """The file's number in this read. What is not from a file has none."""
    part: int = 0
    """A zip's members and a report's pages were made apart, so they may repeat each other."""
    unit: str = "line"


@dataclass
class Findings:
    """`problems` are input that is missing from the result. `notes` count what was left out on purpose."""

    problems: list[str] = field(default_factory=list)
    unread: Counter[int] = field(default_factory=Counter)
    """The number of problems in each origin."""
    notes: Counter[str] = field(default_factory=Counter)
    questions: list[Question] = field(default_factory=list)
    """The problems that an answer would cure."""
    columns: set[str] = field(default_factory=set)
    """The names that tables and records offer, whether or not they were read."""
    headers: dict[str, None] = field(default_factory=dict)
    """The columns of every table and unknown record, in order, for a user to choose among."""
    torn: set[int] = field(default_factory=set)
    """The origins whose last line is still being written."""
    more_pages: dict[int, bool] = field(default_factory=dict)
    """For each origin with a paged report, whether its last page says that more follow."""
    rows_in: dict[str, int] = field(default_factory=dict)
    """The length of each Parquet file that is being streamed, for progress."""

    def problem(self, text: str | Question, origin: int = 0) -> None:
        self.unread[origin] += 1
        if len(self.problems) < _NAMED_PROBLEMS:
            self.problems.append(str(text))
            self.questions += [text] if isinstance(text, Question) else []

    def absorb(self, other: "Findings") -> None:
        self.problems = (self.problems + other.problems)[:_NAMED_PROBLEMS]
        self.questions = (self.questions + other.questions)[:_NAMED_PROBLEMS]
        self.unread += other.unread
        self.notes += other.notes
        self.columns |= other.columns
        self.headers |= other.headers
        self.torn |= other.torn
        self.more_pages |= other.more_pages

    def report_to(self, ledger: Ledger) -> None:
        ledger.notes = self.note_lines() + ledger.notes
        ledger.problems = ledger.problems + self.problem_lines()

    def problem_lines(self) -> list[str]:
        more = self.unread.total() - len(self.problems)
        return self.problems + ([f"... and {more:,} more, {self.unread.total():,} in all."] if more > 0 else [])

    def note_lines(self) -> list[str]:
        return [text.replace("{rows}", plural(count, "row")) for text, count in self.notes.items() if count]
