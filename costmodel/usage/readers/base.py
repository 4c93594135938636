"""The interface of a log format."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from costmodel.usage.counts.calls import Call
from costmodel.usage.logs.records import Record
from costmodel.usage.request import Findings, Place, Wanted


@dataclass
class Log:
    """The file that is being read, and the line that has been reached."""

    place: Place
    wanted: Wanted
    findings: Findings
    line: int = 0

    def problem(self, reason: str, line: int | None = None) -> None:
        where = f"{self.place.name}, {self.place.unit} {line or self.line}"
        self.findings.problem(f"{where}: {reason}.", self.place.origin)


class Reader:
    """One is made for each file. Each record goes to the first reader that recognises it."""

    stateless: ClassVar[bool] = False
    """For speed: it remembers nothing, and only moves values, so it can take stacks and parts of a file."""

    def __init__(self, log: Log) -> None:
        self.log = log

    def recognises(self, record: Record) -> bool:
        raise NotImplementedError

    def read(self, record: Record) -> Iterable[Call | Record]:
        """The record's calls, or records inside it to read in turn. Raise ValueError for what is not understood."""
        raise NotImplementedError

    def finish(self) -> Iterable[Call]:
        """The calls that had to wait for the end of the file."""
        return ()
