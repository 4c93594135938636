"""What a page is: controls, and sections that are built only when they are in sight."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from costmodel.charts.plot import Plot
from costmodel.display import Block, Grid
from costmodel.lab.controls import Control
from costmodel.lab.form import Form
from costmodel.lab.workspace import Workspace


class LongTable(NamedTuple):
    """A table of which the first rows are shown, and all can be saved. The largest come first."""

    title: str
    grid: Grid
    above: Sequence[Block] = ()
    most: int = 25


@dataclass(frozen=True)
class Section:
    id: str
    build: Callable[[], "Plot | LongTable | Markup | Sequence[Block]"]
    height: int = 300
    half: bool = False
    keys: Sequence[str] = ()
    """The controls that only this section needs. A bad value in one leaves the rest of the page alone."""


@dataclass(frozen=True)
class Markup:
    """HTML of our own, which a section shows as it is."""

    html: str


class File(NamedTuple):
    name: str
    data: bytes


class Page:
    subject: ClassVar[str] = ""
    """The control that takes a message which names no other."""
    buttons: ClassVar[dict[str, str]] = {}
    """The label of each action."""
    local: ClassVar[tuple[str, ...]] = ()
    """The controls that some section lists in its `keys`."""

    def __init__(self, workspace: Workspace, form: Form) -> None:
        self.workspace, self.form = workspace, form

    def controls(self) -> Iterable[Control]:
        return ()

    def follow(self) -> None:
        """Move other controls after one has changed."""

    def sections(self) -> Iterable[Section]:
        """Also sets the form's verdict. Raise InputError if there is none."""
        raise NotImplementedError

    def act(self, action: str) -> File | str:
        """A file to save, or the name of a page to go to."""
        raise NotImplementedError
