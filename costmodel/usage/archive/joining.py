"""An archive together with some files. `collect` saves this, and `bill` of both prices it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from costmodel.billing.table import Table, concatenate
from costmodel.errors import Question
from costmodel.usage.archive import store
from costmodel.usage.archive.contents import Contents, Source, path_hashes
from costmodel.usage.archive.revisions import Around, Read, joined
from costmodel.usage.identity.hashes import hashes
from costmodel.usage.identity.ids import once_by_id
from costmodel.usage.identity.overlaps import Answers, with_last_periods
from costmodel.usage.inputs import Inputs
from costmodel.usage.privacy import for_archive, revealed
from costmodel.usage.workers import File


class Whole(NamedTuple):
    contents: Contents
    answers: Answers
    disputes: list[Question]


def stamp_of(file: File, inputs: Inputs) -> str:
    return f"{file.size} {file.modified} {inputs.how}"


def with_files(archive: Contents, inputs: Inputs, files: Sequence[File], edited: str | None, private: bool) -> Whole:
    """Calls with an id come out once. Overlaps between files are still to be settled, with the answers."""
    for path, facts in inputs.archives.items():
        archive = _with_archive(archive, store.read_contents(path, facts))
    old = archive if private else Contents(inputs.prepared(archive.table), archive.facts)
    new = with_last_periods(concatenate(list(inputs.tables(files, may_be_empty=bool(old.table.size)))))
    new = for_archive(new, old.facts.keep, old.table) if private else new
    folders = [str(Path(file.path).parent) for file in files]
    hashed = zip(files, path_hashes([file.path for file in files]), path_hashes(folders), strict=True)
    unread = inputs.findings.unread
    read = {
        f.origin: Read(
            f.path, Source(path, folder, stamp_of(f, inputs), unread[f.origin], f.origin in inputs.findings.torn)
        )
        for f, path, folder in hashed
    }
    around = _around(inputs)
    moved = {file.source.stamp for file in read.values()}
    for source in (source for source in old.facts.sources if source.path not in around.files and source.stamp in moved):
        source.problems = 0  # they are now those of the file at its new path
    old.facts.sources += _gaps_left_behind(old, new, read)
    (table, facts), origins, disputes = joined(
        old, new.take(new.number("origin") > 0), read, around, edited, inputs.overlap
    )
    for origin in origins.values() if inputs.overlap else ():
        facts.answers.pop(origin, None)  # a new answer takes the place of an old one
    table = revealed(once_by_id(concatenate([table, new.take(new.number("origin") == 0)])))
    listed = dict(zip(path_hashes([file.path for file in inputs.files]), inputs.files, strict=True))
    names = {
        origin: listed[source.path].path for origin, source in enumerate(facts.sources, 1) if source.path in listed
    }
    return Whole(Contents(table, facts), Answers(inputs.overlap, names, facts.answers), disputes)


def _gaps_left_behind(old: Contents, new: Table, read: dict[int, Read]) -> list[Source]:
    """What could not be read stays missing when its file moves on, unless a rotated file now has the problem."""
    files = {file.source.path: origin for origin, file in read.items()}
    if any(file.source.problems > file.source.is_torn for file in read.values()):
        return []

    def start(table: Table, origin: int) -> float:
        return np.fmin.reduce(table.number("time")[table.number("origin") == origin], initial=np.inf)

    gaps = ((origin, source) for origin, source in enumerate(old.facts.sources, 1) if source.problems > source.is_torn)
    return [
        Source(problems=source.problems - source.is_torn)
        for origin, source in gaps
        if source.path in files and start(old.table, origin) < start(new, files[source.path])
    ]


def _around(inputs: Inputs) -> Around:
    folders = list({os.path.realpath(Path(file.path).parent) for file in inputs.files})
    beside = [str(path) for folder in folders for path in Path(folder).iterdir()]
    listed = path_hashes([file.path for file in inputs.files])
    return Around({*hashes(beside).tolist(), *listed}, set(path_hashes(folders)))


def _with_archive(ours: Contents, theirs: Contents) -> Contents:
    """A file that both archives have is, in the second, just another file."""
    facts, count = ours.facts, len(ours.facts.sources)
    paths = {source.path for source in facts.sources}
    facts.sources += [replace(source, path=0) if source.path in paths else source for source in theirs.facts.sources]
    facts.answers |= {origin and origin + count: answer for origin, answer in theirs.facts.answers.items()}
    moved: Table = theirs.table.with_numbers(origin=theirs.table.number("origin") + np.int32(count))
    return Contents(concatenate([ours.table, moved]), facts)
