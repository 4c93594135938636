"""Say the engine's messages in the words on the screen. Its own speak of options and keywords."""

import re
from collections.abc import Mapping
from dataclasses import replace

from costmodel.catalog.buckets import bucket_label, is_billable
from costmodel.display import Block, Grid, Notes

_REPHRASED = {
    r"\. Give --(?:columns|overlap) .*": ".",
    r"use --currency (\w+), or give --fx": r"set Currency to \1, or give an Exchange rate",
    r"(?:Use|Try) --currency (\w+)": r"Set Currency to \1",
    r"\(--currency (\w+)\)": r"(set Currency to \1 to use them)",
    r"A --prices file": "A file under Your prices",
    r" Leave out --tz\.": "",
    r" `costmodel prices` lists the models\.": "",
    r" `costmodel breakpoints` proposes some\.": "",
    r" `collect --edited` settles it\.": "",
    r"; --break-rate sets how much of it is not": "",
    r"Give one with --model": "Choose one under Model",
    r"Name a column with --thread": "Name one under Thread column",
    r" docs/inputs\.md lists the formats that are read\.": "",
    r"\bno (output|cache_\w+|storage_\w+|uncached_input) rate": r"no rate for \1",
}
_KEYWORD = re.compile(
    r"^(?P<lead>[a-z_]+)(?=:| must| cannot)|(?<![\w./'\"-])(?P<inner>[a-z]+(?:_[a-z0-9]+)+)(?![\w/'\"-]|\.\w)"
)
_CAUSE = re.compile(
    r"cold_start|model_switch|below_minimum|[a-z_]+_(?:changed|prefix|order|slid|edited|dropped|text|stored|overrun|moved)"
)


class Wording:
    def __init__(self, labels: Mapping[str, str], hidden: str) -> None:
        """`labels` has each control's, by keyword. `hidden` is the folder of uploads, which users never see."""
        self._labels, self._hidden = labels, hidden

    def text(self, message: str) -> str:
        message = message.replace(self._hidden, "")
        for pattern, words in _REPHRASED.items() if re.search("--|`|docs/|rate", message) else ():
            message = re.sub(pattern, words, message)
        return _KEYWORD.sub(self._keyword, message)

    def _keyword(self, found: re.Match[str]) -> str:
        name = found[0]
        if name in self._labels:
            return self._labels[name]
        return bucket_label(name).lower() if found["inner"] and is_billable(name) else _cause(name)

    def block(self, block: Block) -> Block:
        if isinstance(block, Notes):
            return Notes(block.title, [self.text(item) for item in block.items])
        if isinstance(block, Grid):  # its other cells may be the user's own text
            columns = {i for i, name in enumerate(block.header) if name == "cause"}
            rows = [[_cause(cell) if i in columns else cell for i, cell in enumerate(row)] for row in block.rows]
            return replace(block, rows=rows) if columns else block
        return self.text(block)


def _cause(name: str) -> str:
    return name.replace("_", " ") if _CAUSE.fullmatch(name) else name
