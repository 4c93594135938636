"""Read request bodies from a file, one at a time."""

import json
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from costmodel.errors import InputError
from costmodel.files import PathLike
from costmodel.prefix.shapes import Body, Prompt, prompt_of
from costmodel.usage.counts.times import EARLIEST, read_time
from costmodel.usage.files import reporting
from costmodel.usage.logs.lines import TOO_DEEP, as_utf8, blocks, documents, is_document
from costmodel.usage.logs.records import dig, first
from costmodel.usage.readers.responses import model_of
from costmodel.usage.request import Findings, Place
from costmodel.usage.sizes import sizes_of
from costmodel.usage.streams import files_under, has_data_name, parts_of, read_whole

Requests = PathLike | Body | Iterable[Body]
"""A path, one request's body, or many."""


@dataclass(frozen=True)
class Request:
    where: str
    prompt: Prompt
    body: Body
    time: float
    """Seconds since 1970, or since the start of the file. NaN if there is none."""
    is_start: bool
    """Whether `time` is when it was sent. A recorder's stamp comes after the reply, so calls cannot overlap."""
    total: int | None
    """The recorded length of the prompt. The recorded cache counts are never kept."""
    output: int
    response: Body
    selectors: tuple[tuple[str, str], ...]


def records_in(source: Requests, findings: Findings, kind: type | None = None) -> Iterator[tuple[str, Any]]:
    """Each JSON record under a path or in a list, with its place. Only a half-written last line is skipped.

    A run of lines that are all of the `kind` comes as one list of them, which is several times faster.
    """
    if not isinstance(source, str | os.PathLike):
        items = [source] if isinstance(source, dict) else source
        yield from ((f"request {number}", record) for number, record in enumerate(items, 1))
        return
    for path in files_under(source, has_data_name):
        failure = Findings()
        with reporting(Place(path), failure):
            for name, _, raw in parts_of(path):
                stream = as_utf8(raw)
                if is_document(stream):
                    records = documents(read_whole(stream).decode())
                    yield from ((f"{name}, record {n}", record) for n, record in enumerate(records, 1))
                else:
                    yield from _lines(name, stream, findings, kind)
        if failure.problems:
            raise InputError(failure.problems[0])


def _all_of(kind: type, lines: memoryview) -> list[object]:
    try:
        return msgspec.json.Decoder(kind).decode_lines(lines)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return []  # they are then read one by one, so that the error has its line


def _lines(name: str, stream: Any, findings: Findings, kind: type | None) -> Iterator[tuple[str, Any]]:
    number = 0
    for buffer, size, unfinished in blocks(stream):
        if kind and (alike := _all_of(kind, memoryview(buffer)[:size])):
            number += buffer.count(b"\n", 0, size)
            yield name, alike
            continue
        for line in buffer[: size - 1].split(b"\n"):
            number += 1
            if not line.strip():
                continue
            try:
                record = msgspec.json.decode(line)
            except RecursionError:
                raise InputError(f"line {number}: {TOO_DEEP}") from None
            except (msgspec.DecodeError, UnicodeError) as error:
                if not unfinished or number == 1:
                    raise InputError(f"line {number} is not JSON ({error})") from None
                findings.problem(f"{name}, line {number}: the last line is half-written, and was skipped.")
            else:
                yield f"{name}, line {number}", record


def requests_in(records: Iterable[tuple[str, Any]]) -> Iterator[Request]:
    for where, record in records:
        try:
            yield _request(where, record)
        except (ValueError, msgspec.DecodeError) as error:
            raise InputError(f"{where}: {error}.") from None


def _request(where: str, record: Any) -> Request:
    if not isinstance(record, dict):
        raise InputError("it is not a JSON object")
    body = next((record[key] for key in ("request", "body", "params") if record.get(key)), record)
    body = json.loads(body) if isinstance(body, str) else body
    response = record["response"] if isinstance(record.get("response"), dict) else {}
    named = isinstance(body, dict) and first([body], ("model", "modelId"))
    prompt = prompt_of(body, str(named or model_of([{"url": record.get("url")}]) or model_of([response])))
    if not prompt.blocks:
        raise InputError("the request has no content")
    sent = record.get("time", record.get("timestamp"))
    sent = float(sent) if isinstance(sent, str) and sent.replace(".", "", 1).isdecimal() else sent
    relative = isinstance(sent, int | float) and 0 <= sent < EARLIEST
    time = float(sent) if relative else read_time(record.get("recorded_at") if sent is None else sent).seconds  # type: ignore[arg-type]
    usage = record.get("usage") or response.get("usage") or response.get("usageMetadata")
    total, output = _recorded(usage) if isinstance(usage, dict) else (None, 0)
    chosen = {name: str(body[name]) for name in ("service_tier", "speed", "inference_geo") if body.get(name)}
    chosen |= {"service_tier": "batch"} if "custom_id" in record else {}
    return Request(
        where,
        prompt,
        body,
        time,
        sent is not None and not math.isnan(time),
        total,
        output,
        response,
        tuple(chosen.items()),
    )


def _recorded(usage: Body) -> tuple[int | None, int]:
    # A Gemini cache object gives only its size.
    prompt, output = sizes_of(
        {"uncached_input": usage["totalTokenCount"]} if usage.keys() == {"totalTokenCount"} else usage
    )
    return prompt or None, output


def reply_text(response: Body) -> str:
    text = dig(response, "choices", 0, "message", "content")
    return text if isinstance(text, str) else ""
