"""Read one stream of JSON records, sending each to the reader that its structure calls for."""

import json
import re
from typing import Any

import msgspec

from costmodel.billing.table import Table, concatenate
from costmodel.usage.logs import codex, reports, telemetry
from costmodel.usage.logs.claude_code import USER_ROW, Row, Transcript
from costmodel.usage.logs.layouts import layout_of
from costmodel.usage.logs.lines import TOO_DEEP, as_utf8, blocks, documents, is_document
from costmodel.usage.logs.responses import Record, Responses, find_usage, nested_usage
from costmodel.usage.logs.rows import Rows
from costmodel.usage.overlaps import as_one_export
from costmodel.usage.request import Findings, Wanted
from costmodel.usage.tables.layouts import is_own_record
from costmodel.usage.tables.reader import table_of
from costmodel.usage.tables.sheets import sheet_of_records

_DECODE_ROW = msgspec.json.Decoder(Row, strict=False).decode
_NO_RECORD = re.compile(rb"(?:data: ?\[DONE\]|event:.*|:.*)?")
_TORN = "the last line is half-written, and was skipped"
_STAMP = b'"timestamp":"'


class LogReader:
    def __init__(self, name: str, rows: Rows, findings: Findings, wanted: Wanted) -> None:
        self._name, self._rows, self._findings, self._wanted = name, rows, findings, wanted
        self._transcript = Transcript()
        self._rollout = codex.Rollout(rows, findings)
        self._responses = Responses(rows, findings, wanted)
        self._buckets: list[tuple[int, Record]] = []
        self._flat: list[tuple[int, Record]] = []
        self._unit = "record"

    def read(self, stream: Any) -> None:
        stream = as_utf8(stream)
        if is_document(stream):
            for number, record in enumerate(documents(stream), 1):
                self.take(record, number)
        else:
            self._unit = "line"
            self._read_lines(stream)

    def _read_lines(self, stream: Any) -> None:
        """The hot loop: most of an agent log's bytes are user rows, which are skipped undecoded."""
        started: Any = None
        number, detail = 0, self._wanted.detail
        is_user_row, take_row = USER_ROW.match, self._transcript.take
        for buffer, size, unfinished in blocks(stream):
            find, view, end = buffer.find, memoryview(buffer), -1
            while (start := end + 1) < size:
                end = find(10, start)
                number += 1
                if is_user_row(buffer, start, end) and buffer[end - 1] == 125 and not unfinished:
                    if detail and (at := buffer.rfind(_STAMP, start, end) + len(_STAMP)) > start + len(_STAMP):
                        started = bytes(view[at : find(34, at)])
                    continue
                try:
                    row = _DECODE_ROW(view[start:end])
                except (ValueError, RecursionError, msgspec.DecodeError):
                    self._take_line(bytes(view[start:end]), number, unfinished)
                    continue
                if not take_row(row, number, started):
                    self._take_json(view[start:end], number)
                elif detail and row.type == "user":
                    started = row.timestamp

    def _take_json(self, line: memoryview, number: int) -> None:
        try:
            self.take(msgspec.json.decode(line), number)
        except (UnicodeError, msgspec.DecodeError):
            self._take_line(bytes(line), number, False)

    def _take_line(self, line: bytes, number: int, unfinished: bool) -> None:
        """The standard library also reads NaN and broken characters, which real logs have."""
        line = line.strip().removeprefix(b"\xef\xbb\xbf")
        if _NO_RECORD.fullmatch(line):
            return
        try:
            record = json.loads(line.removeprefix(b"data:").decode(errors="replace"))
        except RecursionError:
            self._refuse(number, TOO_DEEP)
        except ValueError:
            self._refuse(number, _TORN if unfinished else "it is not JSON")
        else:
            self.take(record, number)

    def take(self, record: Any, number: int) -> None:
        try:
            for item in record if isinstance(record, list) else [record]:
                if isinstance(item, dict):
                    self._route(item, number)
        except (ValueError, msgspec.DecodeError) as error:
            self._refuse(number, str(error))
        except RecursionError:
            self._refuse(number, TOO_DEEP)

    def _route(self, record: Record, number: int) -> None:
        kind = record.get("type")
        if kind in codex.ROW_TYPES and isinstance(record.get("payload"), dict):
            self._rollout.take(record)
        elif kind in ("assistant", "progress") and self._take_transcript_row(record, number):
            pass
        elif self._wanted.columns and is_own_record(record, self._wanted.columns):
            self._flat.append((number, record))
        elif chain := find_usage(record):
            self._responses.take(chain)
        elif reports.is_bucket(record):
            self._buckets.append((number, record))
        elif isinstance(page := record.get("data"), list):
            if record.get("has_more"):
                self._findings.notes["A usage report says that it has more pages. Check that all are included."] = 1
            self.take(page, number)
        elif is_own_record(record, {}):
            self._flat.append((number, record))
        elif layout_of(record):
            self._responses.take([record, record])
        elif not sum(telemetry.add_span(span, self._rows, self._wanted.tags) for span in telemetry.spans_in(record)):
            # An agent's other rows quote calls that have rows of their own.
            for chain in () if "parentUuid" in record or kind in ("progress", "user") else nested_usage(record, ()):
                self._responses.take(chain)

    def _take_transcript_row(self, record: Record, number: int) -> bool:
        try:
            return self._transcript.take(msgspec.convert(record, Row, strict=False), number)
        except msgspec.ValidationError:
            return False  # the general reader either copes, or names the bad field

    def finish(self) -> list[Table]:
        """Close what spans records. Return a usage report, and the records that were rows of a plain table."""
        refused = self._transcript.finish(self._rows)
        for reason in self._responses.finish():
            self._findings.problem(f"{self._name}, a stream: {reason}.")
        starts = [str(bucket.get("starting_at") or bucket.get("start_time")) for _, bucket in self._buckets]
        last = max((start for start, (_, b) in zip(starts, self._buckets, strict=True) if b["results"]), default="")
        report = Rows()
        for (number, bucket), start in zip(self._buckets, starts, strict=True):
            try:
                reports.add_bucket(bucket, report, start == last)
            except ValueError as error:
                refused.append((number, str(error)))
        for number, reason in dict.fromkeys(refused):
            self._refuse(number, reason)
        tables = [as_one_export(concatenate(report.tables()))] if report.tables() else []
        if self._flat:
            tables.append(table_of(sheet_of_records(self._name, self._flat), self._wanted, self._findings))
        return tables

    def _refuse(self, number: int, reason: str) -> None:
        self._findings.problem(f"{self._name}, {self._unit} {number}: {reason}.")
        self._findings.failed |= set() if reason == _TORN else {self._name}
