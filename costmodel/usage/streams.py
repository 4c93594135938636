"""Find the files under a path, and open them within stated limits."""

import gzip
import io
import os
from pathlib import Path
from typing import IO, Any

from costmodel.errors import InputError
from costmodel.files import PathLike

MAX_UNPACKED = 64 * 2**30
MAX_RATIO = 600
"""Logs pack 5 to 50 times. Only filler packs this well."""
MAX_WHOLE = 2**30
"""For what must be held at once: a JSON document, a workbook, or text that is not UTF-8."""
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".zip")


def is_data_file(name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith(_SUFFIXES) and not name.startswith(("~$", "._"))


def files_under(path: PathLike) -> list[str]:
    top = Path(path).expanduser()
    if not top.exists():
        raise InputError(f"{path}: no such file or folder.")
    if not top.is_dir():
        return [str(top)]
    found, visited = [], set()
    for folder, folders, names in os.walk(top, followlinks=True, onerror=_refuse):
        status = os.stat(folder)  # noqa: PTH116
        if (real := (status.st_dev, status.st_ino or folder)) in visited:
            folders.clear()
            continue
        visited.add(real)
        # Claude Code saves tool output there, and that may quote a usage object.
        folders[:] = sorted(set(folders) - {"tool-results", ".git", ".ipynb_checkpoints", "__MACOSX"})
        found += [f"{folder}{os.sep}{name}" for name in sorted(names) if is_data_file(name)]
    return found


def _refuse(error: OSError) -> None:
    raise InputError(f"Cannot read {error.filename}: {error.strerror}.")


def check_unpacked(unpacked: int, packed: int, limit: int = MAX_UNPACKED) -> None:
    if unpacked > limit or unpacked > max(16 * 2**20, MAX_RATIO * packed):
        raise InputError(f"it unpacks past the limit of {limit >> 30} GiB, or to over {MAX_RATIO} times its size")


class _Unpacking(io.RawIOBase):
    def __init__(self, packed: IO[bytes]) -> None:
        self._packed, self._text = packed, gzip.GzipFile(fileobj=packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._text.readinto1(buffer)
        check_unpacked(self._text.tell(), self._packed.tell())
        return count


def unpacked(stream: Any) -> Any:
    """The stream, unpacked if it is gzip. Either way it can be peeked at."""
    return io.BufferedReader(_Unpacking(stream), 2**16) if stream.peek(2)[:2] == b"\x1f\x8b" else stream


def read_whole(stream: IO[bytes]) -> bytes:
    parts, size = [], 0
    while part := stream.read(2**24):
        parts.append(part)
        if (size := size + len(part)) > MAX_WHOLE:
            raise InputError(f"it is over the limit of {MAX_WHOLE >> 30} GiB; use JSON Lines in UTF-8, or Parquet")
    return b"".join(parts)
