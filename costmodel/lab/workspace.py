"""What the pages share: uploads, prices, and usage that is read once."""

import os
import re
import tempfile
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import TypeVar

from costmodel.catalog.catalog import Catalog, Prices, load_catalog
from costmodel.errors import InputError

T = TypeVar("T")
_KEPT = 2
"""How many results of one kind are kept, so that two tabs do not take turns to read."""


class Workspace:
    def __init__(self, prices: Prices = None) -> None:
        self._prices = prices
        self._folder = tempfile.TemporaryDirectory(prefix="prompt-cache-lab-uploads-")
        self._results: dict[str, dict[Hashable, object]] = {}
        self.uploads = self._folder.name + os.sep

    def upload(self, name: str, data: bytes) -> str:
        """Keep a file, and return the name that it is listed under. Two of one name are both kept."""
        stem, dot, suffix = re.sub(r"[\\/\n\0]", "_", name).lstrip(".")[-120:].partition(".")
        names = (f"{stem}{f' ({n})' * (n > 1)}{dot}{suffix}" for n in range(1, 10**6))
        path = next(path for name in names if not (path := Path(self.uploads + name)).exists())
        path.write_bytes(data)
        return path.name

    def paths(self, typed: str, uploaded: str) -> list[Path]:
        """The files of one control: a typed path, and the uploads that are listed, one a line."""
        files = [Path(self.uploads + Path(name).name) for name in uploaded.splitlines()]
        for file in (file for file in files if not file.is_file()):
            raise InputError(f"{file.name} was uploaded before the lab was restarted. Remove it, and upload it again.")
        # "Copy as path" adds quotes.
        return [Path(os.path.expanduser(typed.strip("\"'")))] * bool(typed) + files  # noqa: PTH111

    def catalog(self, own: list[Path]) -> Catalog:
        given = self._prices
        if isinstance(given, Catalog) or not own:
            return load_catalog(given)
        return load_catalog([*(given if isinstance(given, list | tuple) else [given] if given else []), *own])

    def once(self, kind: str, key: Hashable, make: Callable[[], T]) -> T:
        """`make`'s result for these inputs, from the last time if there was one."""
        results = self._results.setdefault(kind, {})
        results[key] = results.pop(key) if key in results else make()
        for old in list(results)[:-_KEPT]:
            del results[old]
        return results[key]  # type: ignore[return-value]

    def close(self) -> None:
        self._folder.cleanup()
