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
from costmodel.usage.overlaps import note_accounts
from costmodel.usage.request import Findings, Reading, Wanted
from costmodel.usage.revisions import CHOICES, settled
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
    assumptions: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def blocks(self) -> list[Block]:
        count = plural(abs(self.added), "request")
        change = f"Added {count} to" if self.added >= 0 else f"Removed {count} from"
        summary = f"{change} {self.archive}, which now holds {self.requests:,}."
        files = f"Read {plural(self.files_read, 'file')} and skipped {self.files_unchanged:,} unchanged."
        return [f"{summary} {files}", Notes("Not read", self.problems), Notes("Assumptions", self.assumptions)]


def collect(
    source: PathLike | Sequence[PathLike], archive: PathLike, edited: str | None = None, **reading: Unpack[Reading]
) -> Collected:
    """Add the calls under some paths to an archive. Running it again, or twice at once, is safe.

    A file that was edited or moved since it was collected is an error, unless `edited` is "replace" or "add".
    """
    from filelock import FileLock

    if edited not in (None, *CHOICES):
        raise InputError(f"edited: expected {' or '.join(CHOICES)}, not {edited!r}.")
    target = Path(archive).expanduser().resolve()
    if target.suffix != ".parquet" or not target.parent.is_dir():
        raise InputError(f"{archive}: an archive must be a .parquet file in a folder that exists.")
    given = [source] if isinstance(source, str | os.PathLike) else source
    try:
        with FileLock(target.with_name(f".{target.name}.lock")):
            return _collect(given, target, edited, reading)
    except OSError as error:
        raise InputError(f"Cannot use {error.filename or archive}: {error.strerror}.") from None


def _collect(paths: Sequence[PathLike], target: Path, edited: str | None, reading: Reading) -> Collected:
    thread = normal(reading.get("thread") or "")
    wanted = Wanted(parse_mapping(reading.get("columns")), ((thread,) if thread else ()), detail=True, identify=True)
    facts, findings, tables = _facts(target), Findings(), []
    listed: dict[str, list[Any]] = {}
    read: list[str] = []
    for path in paths:
        top = Path(path).expanduser().resolve()
        files = [file for file in files_under(top) if file != str(target)]
        now = {file: _stamp(file, wanted) for file in files if file not in listed}
        seen = {file: facts["files"].get(_name(file)) for file in files}
        again = str(top) if edited else None  # a file that is named beside a choice is read even if unchanged
        changed = {file: stamp[0] for file, stamp in now.items() if seen[file] != stamp or file == again}
        own = Findings()
        new = list(read_all(changed, wanted, own, reading.get("workers"), reading.get("progress")))
        if not new and len(changed) == len(files) and not any(seen.values()):
            raise no_usage(str(path), own)
        findings.absorb(own)
        tables += [table.with_labels(thread=table.label(thread)) if thread else table for table in new]
        listed |= now
        read += changed
    before = facts["requests"]
    if read:
        whole = set(read) - findings.failed
        table, disputed = settled(concatenate(_archived(target) + tables), whole, listed.keys() - whole, edited)
        table = without_duplicates(table)
        note_accounts(table, findings)
        unsettled = findings.failed | disputed.keys()
        facts["files"] |= {_name(file): listed[file] for file in read if file not in unsettled}
        facts["requests"] = _write(target, table, facts)
        if disputed:
            raise InputError(_undecided(list(disputed.values()), len(read)))
    counts = facts["requests"] - before, facts["requests"], len(read), len(listed) - len(read)
    return Collected(str(target), *counts, tuple(findings.problem_lines()), tuple(findings.note_lines()))


def _undecided(reasons: list[str], files_read: int) -> str:
    more = f" The same goes for {plural(len(reasons) - 1, 'other file')}." if reasons[1:] else ""
    return reasons[0] + more + (" The rest were added." if files_read > len(reasons) else "")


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


def _archived(target: Path) -> list[Table]:
    damage = Findings()
    tables = list(read_all({str(target): 0}, Wanted(detail=True), damage, 1, None)) if target.exists() else []
    if damage.problems:
        raise InputError(f"{damage.problems[0]} It is left as it is.")
    return tables


def _write(target: Path, table: Table, facts: dict[str, Any]) -> int:
    import pyarrow.parquet as pq

    from costmodel.usage.tables.arrow import ARCHIVE_KEY, to_arrow

    table = table.take(np.argsort(table.number("time"), kind="stable"))
    requests = int(table.number("requests").sum())
    stored = to_arrow(table).replace_schema_metadata({ARCHIVE_KEY: json.dumps(facts | {"requests": requests})})
    with replacing(target) as scratch:
        pq.write_table(stored, scratch, compression="zstd", write_page_checksum=True)
    return requests
