"""What an archive holds: rows, and what is known of the files that they came from."""

import os
from typing import NamedTuple

import msgspec

from costmodel.billing.table import Table
from costmodel.usage.identity.hashes import hashes


class Source(msgspec.Struct, omit_defaults=True):
    """A file. Paths name people and projects, so only their hashes are kept. Rows that left their file have none."""

    path: int = 0
    folder: int = 0
    stamp: str = ""
    """Its size and time when it was read, and how it was read."""
    problems: int = 0
    is_torn: bool = False
    """One of its problems is only a last line that was still being written."""
    left: int = 0
    """For rows that a file has moved on from, that file's path."""


class Facts(msgspec.Struct):
    version: int = 0
    requests: int = 0
    sources: list[Source] = []
    """A row's `origin` counts through these, from 1."""
    answers: dict[int, str] = {}
    keep: list[str] = []


class Contents(NamedTuple):
    table: Table
    facts: Facts


def path_hashes(paths: list[str]) -> list[int]:
    return hashes(map(os.path.realpath, paths)).tolist()
