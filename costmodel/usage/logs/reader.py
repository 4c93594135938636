"""Read one log: send each record to the reader that recognises it, and name the token counts that none does."""

import json
import re
from collections.abc import Iterable, Iterator

import msgspec

from costmodel.errors import InputError
from costmodel.units import plural
from costmodel.usage.counts.calls import Batches, Call
from costmodel.usage.counts.names import normal, tokens_named_in
from costmodel.usage.logs.lines import TOO_DEEP, as_utf8, blocks, documents, is_document
from costmodel.usage.logs.records import Record, Stack, leaves
from costmodel.usage.logs.stacks import BAD_JSON, stacked
from costmodel.usage.readers import READERS
from costmodel.usage.readers.base import Log, Reader
from costmodel.usage.readers.claude_code import USER_ROW, Transcript, decode_row
from costmodel.usage.strangers import counts_named_in
from costmodel.usage.streams import Stream, read_whole

_NO_RECORD = re.compile(rb"(?:data: ?\[DONE\]|event:.*|:.*)?")
_AGENT_ROW = re.compile(rb'"(?:parentUuid|leafUuid|isSnapshotUpdate)":|"type": ?"(?:session_meta|queue-operation)"')
_LEADING_TIME = re.compile(rb"\W?(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)")
_STAMP = b'"timestamp":"'
_FEWEST_STACKED = 24


class LogReader:
    def __init__(self, log: Log, batches: Batches, is_json: bool = True) -> None:
        """In a log that is not JSON, lines of other text are expected."""
        self._log, self._batches, self._is_json = log, batches, is_json
        self._readers = [kind(log) for kind in READERS]
        self._transcript = next(reader for reader in self._readers if isinstance(reader, Transcript))
        self._has_calls = False
        self._broken: list[int] = []
        self._unknown: list[tuple[int, str]] = []
        self.deferred: list[tuple[int, object]] | None = None
        """In a part of a file, the records that need the lines before them are set aside here."""

    def read(self, stream: Stream, buffer: bytearray | None = None, most: int = -1) -> Iterator[None]:
        """It pauses after each block, so that full batches can be taken away."""
        stream, log = as_utf8(stream), self._log
        if self._is_json and most < 0 and is_document(stream):
            log.place = log.place._replace(unit="record")
            yield from self._read_documents(read_whole(stream).decode(errors="replace"))
            return
        has_agent_rows = most < 0 and is_agent_log(stream)
        for block, size, unfinished in blocks(stream, buffer, most):
            if unfinished:
                self._take_line(bytes(block), log.line + 1, is_last=True)
            elif has_agent_rows:
                self._read_agent_rows(block, size)
            else:
                self._read_lines(bytes(memoryview(block)[: size - 1]).split(b"\n"))
            yield

    def _read_documents(self, text: str) -> Iterator[None]:
        try:
            yield from map(self.take, documents(text), range(1, 2**62))
        except InputError:
            if self._has_calls or tokens_named_in(text) or '"usage' in text:
                raise

    def _read_agent_rows(self, buffer: bytearray, size: int) -> None:
        """The hot loop: most of an agent log's bytes are user rows, which are skipped undecoded."""
        transcript, number, detail = self._transcript, self._log.line, self._log.wanted.detail
        is_user_row, take_row, find, view, end = USER_ROW.match, transcript.take, buffer.find, memoryview(buffer), -1
        while (start := end + 1) < size:
            end = find(10, start)
            number += 1
            if is_user_row(buffer, start, end) and buffer[end - 1] == 125:
                if detail and (at := buffer.rfind(_STAMP, start, end) + len(_STAMP)) > start + len(_STAMP):
                    transcript.started = bytes(view[at : find(34, at)])
                continue
            line = view[start:end]
            try:
                if take_row(decode_row(line), line, number):
                    continue
            except BAD_JSON:
                pass
            self._take_line(bytes(line), number)
        self._log.line = number

    def _read_lines(self, lines: list[bytes]) -> None:
        before = self._log.line
        for positions, record in stacked(lines, self._can_stack, _FEWEST_STACKED):
            numbers = Stack(
                range(before + 1, before + 1 + len(lines))
                if len(positions) == len(lines)
                else (before + 1 + n for n in positions)
            )
            if record is None or not self._take_stack(record, numbers):
                for position in positions:
                    self._take_line(lines[position], before + 1 + position)
        self._log.line = before + len(lines)

    def _reader_of(self, record: Record) -> Reader | None:
        return next((reader for reader in self._readers if reader.recognises(record)), None)

    def _can_stack(self, record: Record) -> bool:
        return bool((reader := self._reader_of(record)) and reader.stateless)

    def _take_stack(self, record: Record, lines: Stack) -> bool:
        try:
            calls = list(reader.read(record)) if (reader := self._reader_of(record)) else []
        except BAD_JSON:
            return False  # each line is then named by itself
        self._add(calls, lines)
        return bool(calls)

    def _take_line(self, line: bytes, number: int, is_last: bool = False) -> None:
        line = line.strip().removeprefix(b"\xef\xbb\xbf")
        if _NO_RECORD.fullmatch(line) or not (self._is_json or b"oken" in line or b"usage" in line):
            return
        # A logger may put a time and a level before each record.
        start = 0 if line[:1] in b"[{" and self._is_json else max(line.find(b"{"), 0)
        try:
            record = _decoded(line[start:])
        except RecursionError:
            self._log.problem(TOO_DEEP, number)
        except ValueError:
            if is_last and line[start:].startswith(b"{"):
                self._log.problem("the last line is half-written, and was skipped", number)
                self._log.findings.torn.add(self._log.place.origin)
            elif name := tokens_named_in(line.decode(errors="replace")):
                self._unknown.append((number, name))
            elif self._is_json or b"{" in line:
                self._broken.append(number)
        else:
            if start and isinstance(record, dict) and (stamp := _LEADING_TIME.match(line)):
                record.setdefault("time", stamp[1].decode().replace(",", "."))
            if start and (name := tokens_named_in(line[:start].decode(errors="replace"))):
                self._unknown.append((number, name))
            self.take(record, number)

    def take(self, record: object, number: int) -> None:
        self._log.line = number
        try:
            for item in record if isinstance(record, list) else [record]:
                self._route(item, number)
        except RecursionError:
            self._log.problem(TOO_DEEP)
        except BAD_JSON as error:
            self._log.problem(str(error))

    def _route(self, record: object, number: int) -> None:
        if not isinstance(record, dict) or (reader := self._reader_of(record)) is None:
            if name := counts_named_in(record):
                if not self._unknown:
                    self._log.findings.headers |= dict.fromkeys(
                        normal(path) for path, _ in leaves({"": record}, "", ())
                    )
                self._unknown.append((number, name))
        elif self.deferred is not None and not reader.stateless:
            self.deferred.append((number, record))
        else:
            self._add(reader.read(record), number)

    def _add(self, found: Iterable[Call | Record], line: int | Stack) -> None:
        for item in found:
            if isinstance(item, Call):
                self._has_calls = True
                self._batches.add(item, self._log.place, line)
            else:
                self.take(item, self._log.line)

    def finish(self) -> None:
        log = self._log
        for reader in self._readers:
            self._add(reader.finish(), log.line)
        # A broken line in a file of settings hides no usage.
        for number in self._broken if self._has_calls or self.deferred is not None else ():
            log.problem("it is not JSON", number)
        if self._unknown:
            (number, name), more = self._unknown[0], len(self._unknown) - 1
            others = f", as do {plural(more, 'more ' + log.place.unit)}" if more else ""
            log.problem(f"it holds token counts ({name[:60]}) in no known layout{others}", number)


def is_agent_log(stream: Stream) -> bool:
    return bool(_AGENT_ROW.search(stream.peek(2**16)))


def _decoded(line: bytes) -> object:
    try:
        return msgspec.json.decode(line)
    except (UnicodeError, msgspec.DecodeError):
        # The standard library also reads NaN and broken characters, which real logs have.
        return json.loads(line.decode(errors="replace"))
