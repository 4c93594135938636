"""Answer one request from a browser: the page's controls, messages, verdict and sections, or a file."""

import csv
import importlib
import io
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import msgspec

from costmodel.charts.plot import Plot
from costmodel.display import SAMPLE, Block, spreadsheet_text, to_html
from costmodel.errors import InputError
from costmodel.lab.controls import Control
from costmodel.lab.form import Form
from costmodel.lab.page import File, LongTable, Markup, Page, Section
from costmodel.lab.wording import Wording
from costmodel.lab.workspace import Workspace
from costmodel.units import Figure

PAGES = {
    "breakeven": "Break-even",
    "plan": "Plan",
    "usage": "My usage",
    "decisions": "Decisions",
    "prefix": "Prefix matcher",
    "finance": "Finance",
    "tutorial": "Tutorial",
}


class Request(msgspec.Struct):
    page: str = "breakeven"
    values: dict[str, str] = {}
    changed: dict[str, str] = {}
    """The earlier value of each control that has just changed."""
    skip: list[str] = []
    """The sections that are out of sight."""
    action: str = ""
    """A button's name, or `save:` and a section's."""
    upload: str | None = None
    """The name of the file whose bytes come with the request."""


class Field(msgspec.Struct):
    key: str
    label: str
    kind: str
    default: str
    hint: str
    options: Sequence[tuple[str, str]]
    fold: str
    step: int | None
    message: str


class Shown(msgspec.Struct, omit_defaults=True):
    id: str
    height: int
    half: bool
    is_skipped: bool = False
    title: str = ""
    """Whatever has a title can be saved as CSV."""
    html: str = ""
    spec: msgspec.Raw | None = None


class View(msgspec.Struct):
    page: str
    pages: dict[str, str]
    fields: list[Field]
    buttons: dict[str, str]
    updates: dict[str, str]
    banner: str
    verdict: list[str]
    """Empty while a message stands in the way of an answer."""
    error: str
    sections: list[Shown]


class Reply(NamedTuple):
    """What is sent back: JSON, and the bytes of a file if it names one."""

    head: bytes
    data: bytes = b""


def reply_to(workspace: Workspace, head: bytes, data: bytes = b"") -> Reply:
    request = msgspec.json.decode(head, type=Request)
    if request.upload is not None:
        return Reply(msgspec.json.encode({"uploaded": workspace.upload(request.upload, data)}))
    answer = Answer(workspace, request)
    if not request.action:
        return Reply(msgspec.json.encode(answer.view()))
    try:
        done = answer.act(request.action)
    except InputError as error:
        return Reply(msgspec.json.encode({"failed": answer.wording.text(str(error))}))
    if isinstance(done, File):
        return Reply(msgspec.json.encode({"file": done.name}), done.data)
    return Reply(msgspec.json.encode({"go": done, "updates": answer.form.updates}))


class Answer:
    def __init__(self, workspace: Workspace, request: Request, draw: bool = True) -> None:
        self._name, self._skip = request.page if request.page in PAGES else "breakeven", request.skip
        self.form = form = Form(request.values, request.changed)
        self.page: Page = importlib.import_module(f"costmodel.lab.pages.{self._name}").PAGE(workspace, form)
        form.add(self.page.controls())
        self.sections: dict[str, Section] = {}
        self.error = ""
        try:
            self.page.follow()
            form.check()
            if draw and form.messages.keys() <= set(self.page.local):
                self.sections = {section.id: section for section in self.page.sections()}
        except InputError as error:
            form.verdict = ()
            if form.messages.keys() <= set(self.page.local) and not form.blame(error, self.page.subject):
                self.error = str(error)
        labels = {control.keyword: control.label for control in form.controls.values() if ":" not in control.key}
        self.wording = Wording(labels, workspace.uploads)

    def view(self) -> View:
        form, say = self.form, self.wording.text
        sections = [self._shown(section) for section in self.sections.values()]
        fields = [self._field(control) for control in form.controls.values()]
        error = say(self.error) or (self._waiting(list(form.messages)) if form.messages and not form.verdict else "")
        verdict = [say(line).strip() for line in form.verdict if line.strip()]
        return View(self._name, PAGES, fields, self.page.buttons, form.updates, form.banner, verdict, error, sections)

    def _field(self, c: Control) -> Field:
        step = c.nearest_step(self.form[c.key]) if c.kind == "dial" else None
        message = self.wording.text(self.form.messages.get(c.key, ""))
        return Field(c.key, c.label, c.kind, c.default, c.hint, c.options, c.fold, step, message)

    def _waiting(self, keys: Sequence[str]) -> str:
        controls = (self.form.controls[key] for key in keys)
        labels = dict.fromkeys(control.fold if ":" in control.key else control.label for control in controls)
        return f"See the message at {' and '.join(labels)}."

    def built(self, section: Section) -> Plot | LongTable | Markup | Sequence[Block]:
        if bad := [key for key in section.keys if key in self.form.messages]:
            return [self._waiting(bad)]
        try:
            return section.build()
        except InputError as error:
            key = self.form.blame(error, section.keys[0]) if section.keys else ""
            return [self._waiting([key]) if key else str(error)]

    def _shown(self, section: Section) -> Shown:
        shown = Shown(section.id, section.height, section.half)
        # A section with controls of its own is built when one changes, because it may have a message for it.
        if section.id in self._skip and not (self.form.changed.keys() & set(section.keys)):
            shown.is_skipped = True
        elif isinstance(built := self.built(section), Plot):
            shown.title, shown.spec = built.title, msgspec.Raw(built.to_json())
        elif isinstance(built, LongTable):
            blocks = [*built.above, *built.grid.first(built.most, "Save CSV has them all.")]
            shown.title, shown.html = built.title, to_html(map(self.wording.block, blocks))
        elif isinstance(built, Markup):
            shown.html = built.html
        else:
            shown.html = to_html(map(self.wording.block, built))
        return shown

    def act(self, action: str) -> File | str:
        if not self.sections:
            raise InputError(self.error or self._waiting(list(self.form.messages)))
        if action in self.page.buttons:
            return self.page.act(action)
        section = self.sections.get(action.removeprefix("save:"))
        if not section or not isinstance(built := self.built(section), Plot | LongTable):
            raise InputError("There is nothing to save.")
        return self._csv(built)

    def _csv(self, built: Plot | LongTable) -> File:
        header, *rows = built.rows() if isinstance(built, Plot) else [built.grid.header, *built.grid.rows]
        stamp, text = self.form.stamp, io.StringIO()
        lines = [[*header, *stamp], *([*map(_cell, row), *stamp.values()] for row in rows)]
        csv.writer(text).writerows(
            [[SAMPLE]] * bool(self.form.banner) + [list(map(spreadsheet_text, line)) for line in lines]
        )
        name = re.sub(r"\W+", "-", re.split("[,:]", built.title)[0].lower()).strip("-")
        return File(f"{'sample-' * bool(self.form.banner)}{name}.csv", text.getvalue().encode("utf-8-sig"))


def _cell(cell: object) -> object:
    """A figure is saved as a number."""
    if isinstance(cell, Figure):
        return cell.number
    is_number = isinstance(cell, str) and re.fullmatch(r"[+-]?\d{1,3}(,\d{3})*(\.\d+)?", cell)
    return Decimal(str(cell).replace(",", "")) if is_number else cell
