"""Where a page's data comes from: a typed path, an upload, or else the generated sample."""

import os
import tempfile
from pathlib import Path
from typing import Any

import ipywidgets as w

from costmodel.catalog.catalog import Prices
from costmodel.catalog.tariff import Pricing
from costmodel.display import SAMPLE as NOTE
from costmodel.files import PathLike
from costmodel.lab.controls import box, field, folded, values_of
from costmodel.lab.server import FOLDER_VARIABLE
from costmodel.usage.sample import sample_rows
from costmodel.usage.sources import Usage, load


class Picker:
    """A box for a path, and a button that uploads a file and fills the box."""

    def __init__(self, label: str, placeholder: str, path: PathLike | None = None) -> None:
        self.box = field(label, str(path or ""), placeholder).add_class("pcl-wide")
        self.upload = w.FileUpload(
            description="Upload", multiple=True, tooltip="Up to 250 MB. Type the path of anything larger."
        )
        self.upload.observe(self._uploaded, "value")
        self._uploads: dict[str, Path] = {}
        self._folders: list[tempfile.TemporaryDirectory[str]] = []

    def _uploaded(self, change: Any) -> None:
        if change.new:
            self._folders.append(folder := tempfile.TemporaryDirectory(prefix="upload-"))
            for file in change.new:
                (saved := Path(folder.name) / Path(file.name).name).write_bytes(file.content)
            shown = "Uploaded: " + ", ".join(file.name for file in change.new)
            shown += f" ({len(self._folders)})" if shown in self._uploads else ""
            self._uploads[shown] = saved if len(change.new) == 1 else Path(folder.name)
            self.box.value = shown

    @property
    def path(self) -> Path | None:
        if self.box.value in self._uploads:
            return self._uploads[self.box.value]
        # "Copy as path" adds quotes.
        typed = self.box.value.strip().strip("\"'")
        return Path(os.environ.get(FOLDER_VARIABLE, ".")) / Path(typed).expanduser() if typed else None


class UsageLoader:
    """The controls that choose and read usage, for the pages that need some."""

    def __init__(self, path: PathLike | None, prices: Prices) -> None:
        self.picker, self._prices = (
            Picker("Your usage", "A path to logs or an export. Blank: a generated sample", path),
            prices,
        )
        self.tz = field("Time zone", "UTC")
        self._pricing = {"currency": field("Currency", "USD"), "fx": field("Exchange rate", "", "such as USD/CNY=7.1")}
        self._reading = {
            "thread": field("Thread column"),
            "columns": field("Column map", "", "input_with_cache=prompt,output=out"),
        }
        self.controls = [self.picker.box, self.tz, *self._pricing.values(), *self._reading.values()]
        self.view = box(
            "stack", box("row", self.picker.box, self.picker.upload, folded("Reading options", *self.controls[1:]))
        )
        self._loaded: tuple[Any, Usage] | None = None

    @property
    def pricing(self) -> Pricing:
        return Pricing(prices=self._prices, **values_of(self._pricing))  # type: ignore[typeddict-item]

    @property
    def zone(self) -> str:
        return str(self.tz.value.strip() or "UTC")

    @property
    def label(self) -> str:
        return "" if self.picker.path else f"{NOTE} "

    def usage(self) -> Usage:
        """Read once for each path and reading option."""
        key = (self.picker.path, values_of(self._reading))
        if self._loaded is None or self._loaded[0] != key:
            usage = load(key[0] or sample_rows(), **key[1])
            usage.findings.notes[NOTE] = not key[0]
            self._loaded = key, usage
        return self._loaded[1]
