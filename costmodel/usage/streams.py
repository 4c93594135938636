"""Find the files under a path, unpack them within stated limits, and tell their kind by their content."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Literal, NamedTuple, TypeAlias

from costmodel.errors import InputError
from costmodel.files import PathLike

Stream: TypeAlias = io.BufferedReader
Kind = Literal["json", "text", "workbook", "parquet", "zip", "bundle", "database", "binary"]

MAX_UNPACKED = 64 * 2**30
MAX_RATIO = 600
"""Logs pack 5 to 50 times. Only filler packs this well."""
MAX_WHOLE = 2**30
"""For what must be held at once: a JSON document, a workbook, or JSON that is not UTF-8."""
HEAD = 2**16
_DATA_NAME = re.compile(r"(?i)\.(json|jsonl|ndjson|csv|tsv|xls[xm]?|ods|parquet|zip)(\.(gz|zst|bz2|xz))?$")
_SCRATCH_NAME = re.compile(r"~\$.*|\._.*|\..*\.(tmp|lock|sw.)|\.~lock.*")
# Claude Code saves tool output in the first, and that may quote a usage object.
_SKIPPED_FOLDERS = {"tool-results", ".git", ".ipynb_checkpoints", "__MACOSX", "__pycache__", ".venv", "node_modules"}
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*(?:\{|\[[\s\0]*[{\[\]\"]|data:|event:)")
_MAGIC: dict[bytes, Kind] = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "zip",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"SQLi": "database",
    b"7z\xbc\xaf": "bundle",
    b"Rar!": "bundle",
    b"ARRO": "bundle",
    b"Obj\x01": "bundle",
}


class Part(NamedTuple):
    """A file, or one file in a zip."""

    name: str
    kind: Kind
    stream: Stream


def has_data_name(name: str) -> bool:
    return bool(_DATA_NAME.search(name))


def files_under(path: PathLike, named: Callable[[str], bool] = bool) -> list[str]:
    """A file itself, or those in a folder whose names pass a test."""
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
        folders[:] = sorted(set(folders) - _SKIPPED_FOLDERS)
        paths = (
            f"{folder}{os.sep}{name}" for name in sorted(names) if named(name) and not _SCRATCH_NAME.fullmatch(name)
        )
        found += [path for path in paths if has_data_name(path) or os.path.isfile(path)]  # noqa: PTH113
    return found


def _refuse(error: OSError) -> None:
    raise InputError(f"Cannot read {error.filename}: {error.strerror}.")


def parts_of(path: str) -> Iterator[Part]:
    with open(path, "rb", HEAD) as file:  # noqa: PTH123
        yield from _parts(path, file, file)  # type: ignore[arg-type]


def _parts(name: str, packed: Stream, file: Stream | None) -> Iterator[Part]:
    stream = _unpacked(packed)
    kind = _kind(name, stream.peek(512)[:512])
    if kind in ("zip", "parquet", "workbook") and stream is not file:  # these are read out of order
        stream = io.BufferedReader(io.BytesIO(read_whole(stream)))
    if kind != "zip":
        yield Part(name, kind, stream)
        return
    bundle = zipfile.ZipFile(stream)
    names = set(bundle.namelist())
    if names & {"[Content_Types].xml", "mimetype"} or file is None:
        stream.seek(0)
        is_workbook = any(name.startswith("xl/") for name in names) or b"opendocument.spreadsheet" in stream.peek(HEAD)
        yield Part(name, "workbook" if is_workbook else "binary" if file else "bundle", stream)
        return
    members = [m for m in bundle.infolist() if not m.is_dir() and not _SCRATCH_NAME.fullmatch(Path(m.filename).name)]
    check_unpacked(sum(m.file_size for m in members), sum(m.compress_size for m in members))
    for member in members:
        yield from _parts(f"{name}/{member.filename}", io.BufferedReader(bundle.open(member), HEAD), None)  # type: ignore[arg-type]


def _kind(name: str, head: bytes) -> Kind:
    suffix = found[1].lower() if (found := _DATA_NAME.search(name)) else ""
    if head[:4] in _MAGIC or head[257:262] == b"ustar":
        return _MAGIC.get(head[:4], "bundle")
    if "json" in suffix or (_JSON_START.match(head) and suffix not in ("csv", "tsv")):
        return "json"
    if suffix in ("parquet", "zip", "xlsx"):
        return "parquet" if suffix == "parquet" else "zip"  # its reader will say that it is damaged
    # Text in UTF-16 has zeros too, but never three together.
    return "binary" if b"\0\0\0" in head and not suffix else "text"


def check_unpacked(unpacked: int, packed: int, limit: int = MAX_UNPACKED) -> None:
    if unpacked > limit or unpacked > max(16 * 2**20, MAX_RATIO * packed):
        raise InputError(f"it unpacks past the limit of {limit >> 30} GiB, or to over {MAX_RATIO} times its size")


class _Unpacking(io.RawIOBase):
    def __init__(self, packed: Stream, text: IO[bytes]) -> None:
        self._packed, self._text, self._size = packed, text, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._text.read(min(len(buffer), 2**20))
        buffer[: len(data)], self._size = data, self._size + len(data)
        check_unpacked(self._size, self._packed.tell() if self._packed.seekable() else self._size)
        return len(data)


def _zstandard(packed: Stream) -> IO[bytes]:
    import pyarrow

    return pyarrow.CompressedInputStream(packed, "zstd")


_UNPACKERS = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open, b"\x28\xb5\x2f\xfd": _zstandard}


def _unpacked(stream: Stream) -> Stream:
    head = stream.peek(8)[:8]
    unpack = next((unpack for magic, unpack in _UNPACKERS.items() if head.startswith(magic)), None)
    return io.BufferedReader(_Unpacking(stream, unpack(stream)), HEAD) if unpack else stream  # type: ignore[operator]


def read_whole(stream: IO[bytes]) -> bytes:
    parts, size = [], 0
    while part := stream.read(2**24):
        parts.append(part)
        if (size := size + len(part)) > MAX_WHOLE:
            raise InputError(f"it is over the limit of {MAX_WHOLE >> 30} GiB; use JSON Lines in UTF-8, or Parquet")
    return b"".join(parts)
