"""Split text into blocks of whole lines, or into whole JSON documents."""

import io
import json
import re
from collections.abc import Iterator

from costmodel.errors import InputError
from costmodel.usage.streams import Stream, read_whole

MAX_LINE = 128 * 2**20
TOO_DEEP = "it is nested past the limit of about 900 levels"
_DOCUMENT = re.compile(rb'\s*(?:\[\s*[\[{\]]|\{\s*\n|\{[^\n]*[,{\[]\r?\n[ \t"]|\{[^\n]*\r(?!\n).)')
_BETWEEN = re.compile(r"[\s,\ufeff]*")


def as_utf8(stream: Stream) -> Stream:
    encoding = json.detect_encoding(stream.peek(4)[:4])
    if encoding.startswith("utf-8"):
        stream.read(3 * (encoding == "utf-8-sig"))
        return stream
    return io.BufferedReader(io.BytesIO(read_whole(stream).decode(encoding).encode()))


def is_document(stream: Stream) -> bool:
    """Whether the text is an array, is indented or has no newlines, rather than one record a line."""
    return bool(_DOCUMENT.match(stream.peek(2**16)[: 2**16]))


def documents(text: str) -> Iterator[object]:
    """Each record of the arrays or objects that follow one another in the text."""
    decoder, at = json.JSONDecoder(), 0
    while (at := _BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise InputError(f"broken JSON at line {error.lineno}: {error.msg}") from None
        except RecursionError:
            raise InputError(TOO_DEEP) from None
        yield from value if isinstance(value, list) else [value]


def blocks(stream: Stream, buffer: bytearray | None = None, most: int = -1) -> Iterator[tuple[bytearray, int, bool]]:
    """A buffer, how much of it is whole lines, and whether a newline had to be added at the end.

    The buffer is small and reused, so that it stays in the processor's cache. `most` limits the bytes read.
    """
    buffer, filled, left = buffer or bytearray(2**18), 0, most if most >= 0 else 2**62
    while count := stream.readinto(memoryview(buffer)[filled : filled + left]):
        end = buffer.rfind(b"\n", filled, filled + count) + 1
        filled, left = filled + count, left - count
        if end:
            yield buffer, end, False
            filled -= end
            buffer[:filled] = buffer[end : end + filled]
        elif filled == len(buffer):
            if filled >= MAX_LINE:
                raise InputError(f"a line is over the limit of {MAX_LINE >> 20} MiB")
            buffer = buffer + bytes(filled)
    if filled:
        yield buffer[:filled] + b"\n", filled + 1, True
