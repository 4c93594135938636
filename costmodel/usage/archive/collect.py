"""Add the calls in some files to an archive."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Unpack

from costmodel.billing.table import Table
from costmodel.display import Block, Notes, Result
from costmodel.errors import InputError, Question, did_you_mean
from costmodel.files import PathLike
from costmodel.units import plural
from costmodel.usage.archive import store
from costmodel.usage.archive.contents import Contents, Facts, path_hashes
from costmodel.usage.archive.joining import stamp_of, with_files
from costmodel.usage.archive.revisions import CHOICES
from costmodel.usage.bills import Keys, keys_of
from costmodel.usage.counts.names import normal
from costmodel.usage.identity.overlaps import counted
from costmodel.usage.inputs import Inputs
from costmodel.usage.privacy import fingerprinted
from costmodel.usage.request import Findings, Reading, check_choice


@dataclass(frozen=True, repr=False)
class Collected(Result):
    archive: str
    added: int
    requests: int
    files_read: int
    files_unchanged: int
    fingerprinted: tuple[str, ...]
    """The tags of which some values are stored only as fingerprints."""
    problems: tuple[str, ...]
    assumptions: tuple[str, ...]

    def to_dict(self) -> dict[str, object]:
        return asdict(self)

    def records(self) -> Iterator[dict[str, object]]:
        yield {name: getattr(self, name) for name in ("added", "requests", "files_read", "files_unchanged")}

    def blocks(self) -> list[Block]:
        count = plural(abs(self.added), "request")
        change = f"Added {count} to" if self.added >= 0 else f"Removed {count} from"
        summary = f"{change} {self.archive}, which now holds {self.requests:,}."
        files = f"Read {plural(self.files_read, 'file')} and skipped {self.files_unchanged:,} unchanged."
        return [f"{summary} {files}", Notes("Not read", self.problems), Notes("Assumptions", self.assumptions)]


def collect(
    source: PathLike | Sequence[PathLike],
    archive: PathLike,
    edited: str | None = None,
    keep: Keys = (),
    **reading: Unpack[Reading],
) -> Collected:
    """Add the calls under some paths to an archive. Running it again, or twice at once, is safe.

    A file that was edited since it was collected is an error, unless `edited` is "replace" or "add".
    `keep` names tags to store as they are. Other text is stored as fingerprints, apart from well-known tags.
    """
    from filelock import FileLock

    check_choice("edited", edited, CHOICES)
    target = Path(archive).expanduser().resolve()
    if target.suffix != ".parquet" or not target.parent.is_dir():
        raise InputError(f"{archive}: an archive must be a .parquet file in a folder that exists.")
    given = [source] if isinstance(source, str | os.PathLike) else list(source)
    try:
        with FileLock(target.with_name(f".{target.name}.lock")):
            return _collect(given, target, edited, keys_of(keep), reading)
    except OSError as error:
        raise InputError(f"Cannot use {error.filename or archive}: {error.strerror}.") from None


def _collect(
    paths: list[PathLike], target: Path, edited: str | None, keep: tuple[str, ...], reading: Reading
) -> Collected:
    facts, findings = _facts(target), Findings()
    facts.keep = sorted({*facts.keep, *keep, *map(normal, keep)})
    inputs = Inputs(paths, findings, facts.keep, True, reading, leave_out=target)
    # Reading again may cure a problem, but not a line that was never finished.
    known = {source.path: source for source in facts.sources if source.problems <= source.is_torn}
    # A file that is named beside a choice is read even if it is unchanged.
    named = {os.path.realpath(path) for path in paths} if edited or reading.get("overlap") else set()
    changed = []
    for file, path in zip(inputs.files, path_hashes([file.path for file in inputs.files]), strict=True):
        is_same = path in known and known[path].stamp == stamp_of(file, inputs)
        if not is_same or (named and os.path.realpath(file.path) in named):
            changed.append(file)
        elif known[path].is_torn:
            findings.problem(f"{file.path}: the last line is still half-written, and was skipped.", file.origin)
    before, private = facts.requests, list[str]()
    if changed or inputs.archives or not inputs.files:
        (table, facts), answers, disputes = with_files(_contents(target, facts), inputs, changed, edited, private=True)
        for name in (name for name in keep if not {name, normal(name)} & table.labels.keys()):
            raise InputError(f"keep: the usage has no column {name!r}.{did_you_mean(name, table.labels)}")
        counts = counted(table, answers)
        facts.requests, private = int(table.number("requests")[counts].sum()), fingerprinted(table)
        store.write(target, Contents(table, facts), counts)
        if disputes:
            raise _undecided(disputes, len(changed))
    if private:
        findings.notes[f"Stored as fingerprints: {', '.join(private)}. Name a tag in --keep to store it as it is."] = 1
    counts_of = facts.requests - before, facts.requests, len(changed), len(inputs.files) - len(changed)
    return Collected(
        str(target), *counts_of, tuple(private), tuple(findings.problem_lines()), tuple(findings.note_lines())
    )


def _undecided(disputes: list[Question], files_read: int) -> Question:
    more = f". The same goes for {plural(len(disputes) - 1, 'other file')}" if disputes[1:] else ""
    rest = ". The rest were added" if files_read > len(disputes) else ""
    return Question(f"{disputes[0].cause}, and it is left out{more}{rest}", disputes[0].setting, disputes[0].choices)


def _facts(target: Path) -> Facts:
    try:
        facts = store.facts_of(target) if target.exists() else Facts()
    except ValueError as error:
        raise InputError(f"{target} is left as it is: {error}.") from None
    if facts is None:
        raise InputError(f"{target} is not an archive made by `collect`, so it is left as it is. Choose another name.")
    return facts


def _contents(target: Path, facts: Facts) -> Contents:
    try:
        return store.read_contents(target, facts) if target.exists() else Contents(Table(0), facts)
    except (OSError, ValueError) as error:
        raise InputError(f"{target} is damaged ({error}). It is left as it is.") from None
