"""A Parquet archive of calls, which outlives the logs that agents delete."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from costmodel.billing.table import Table, concatenate
from costmodel.display import Block, Notes, Shown
from costmodel.errors import InputError
from costmodel.files import PathLike, replacing
from costmodel.units import plural
from costmodel.usage.duplicates import without_duplicates
from costmodel.usage.request import Findings, Reading, Wanted
from costmodel.usage.sources import no_usage
from costmodel.usage.streams import files_under
from costmodel.usage.tables.layouts import normal, parse_mapping
from costmodel.usage.workers import read_all


@dataclass(frozen=True, repr=False)
class Collected(Shown):
    archive: str
    added: int
    requests: int
    files_read: int
    files_unchanged: int
    problems: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def blocks(self) -> list[Block]:
        summary = f"Added {plural(self.added, 'request')} to {self.archive}, which now holds {self.requests:,}."
        files = f"Read {plural(self.files_read, 'file')} and skipped {self.files_unchanged:,} unchanged."
        return [f"{summary} {files}", Notes("Not read", self.problems)]


def collect(source: PathLike | Sequence[PathLike], archive: PathLike, **reading: Unpack[Reading]) -> Collected:
    """Add the calls under some paths to an archive. Running it again, or twice at once, is safe."""
    from filelock import FileLock

    target = Path(archive).expanduser().resolve()
    if target.suffix != ".parquet" or not target.parent.is_dir():
        raise InputError(f"{archive}: an archive must be a .parquet file in a folder that exists.")
    given = [source] if isinstance(source, str | os.PathLike) else source
    try:
        with FileLock(target.with_name(f".{target.name}.lock")):
            return _collect(given, target, reading)
    except OSError as error:
        raise InputError(f"Cannot use {error.filename or archive}: {error.strerror}.") from None


def _collect(paths: Sequence[PathLike], target: Path, reading: Reading) -> Collected:
    thread = normal(reading.get("thread") or "")
    wanted = Wanted(parse_mapping(reading.get("columns")), ((thread,) if thread else ()), detail=True, identify=True)
    facts = _facts(target)
    stamps, findings, tables, read, skipped = facts["files"], Findings(), [], 0, 0
    for path in paths:
        files = [file for file in files_under(Path(path).expanduser().resolve()) if file != str(target)]
        now = {file: _stamp(file, wanted) for file in files}
        changed = {file: stamp[0] for file, stamp in now.items() if stamps.get(_name(file)) != stamp}
        own = Findings()
        new = list(read_all(changed, wanted, own, reading.get("workers"), reading.get("progress")))
        if not new and len(changed) == len(files):
            raise no_usage(str(path), own)
        findings.absorb(own)
        tables += [table.with_labels(thread=table.label(thread)) if thread else table for table in new]
        stamps |= {_name(file): now[file] for file in changed if file not in own.failed}
        read, skipped = read + len(changed), skipped + len(files) - len(changed)
    before = facts["requests"]
    if read:
        facts["requests"] = _write(target, tables, facts)
    return Collected(
        str(target), facts["requests"] - before, facts["requests"], read, skipped, tuple(findings.problem_lines())
    )


def _name(file: str) -> str:
    """Paths name people and projects, so the archive keeps only their hashes."""
    return hashlib.blake2b(os.fsencode(file), digest_size=8).hexdigest()


def _stamp(file: str, wanted: Wanted) -> list[Any]:
    status = os.stat(file)  # noqa: PTH116
    return [status.st_size, status.st_mtime_ns, *sorted(f"{k}={v}" for k, v in wanted.columns.items()), *wanted.tags]


def _facts(target: Path) -> dict[str, Any]:
    import pyarrow.parquet as pq

    from costmodel.usage.tables.arrow import ARCHIVE_VERSION, archive_facts

    if not target.exists():
        return {"version": ARCHIVE_VERSION, "requests": 0, "files": {}}
    try:
        facts = archive_facts(pq.read_schema(target))
    except ValueError as error:
        raise InputError(f"{target} is left as it is: {error}.") from None
    if facts is None:
        raise InputError(f"{target} is not an archive made by `collect`, so it is left as it is. Choose another name.")
    return facts


def _write(target: Path, new: list[Table], facts: dict[str, Any]) -> int:
    import pyarrow.parquet as pq

    from costmodel.usage.tables.arrow import ARCHIVE_KEY, to_arrow

    damage = Findings()
    old = list(read_all({str(target): 0}, Wanted(detail=True), damage, 1, None)) if target.exists() else []
    if damage.problems:
        raise InputError(f"{damage.problems[0]} It is left as it is.")
    table = without_duplicates(concatenate(old + new))
    table = table.take(np.argsort(table.number("time"), kind="stable"))
    requests = int(table.number("requests").sum())
    stored = to_arrow(table).replace_schema_metadata({ARCHIVE_KEY: json.dumps(facts | {"requests": requests})})
    with replacing(target) as scratch:
        pq.write_table(stored, scratch, compression="zstd", write_page_checksum=True)
    return requests
