"""The controls that choose and read usage, with a form for whatever reading it asks."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from costmodel.billing.periods import time_zone
from costmodel.billing.table import concatenate
from costmodel.catalog.buckets import OUTPUT, READ, SEARCHES, UNCACHED, bucket_label
from costmodel.display import SAMPLE
from costmodel.errors import InputError, Question
from costmodel.lab.controls import Control, choice, text
from costmodel.lab.form import Form
from costmodel.lab.pricing import files_of
from costmodel.lab.workspace import Workspace
from costmodel.usage.counts.names import ALL_WRITES, WITH_CACHE
from costmodel.usage.request import Findings, Reading
from costmodel.usage.sample import sample_calls
from costmodel.usage.sources import Usage, tables_in

_OPTIONS, _COLUMNS, _COLUMN = "Reading options", "Your columns", "column:"
_MOST_COLUMNS = 80
_ASK = ("", "Ask if it matters")
_SETTINGS = (
    text("zone", "Times are in", "ask if it matters", _OPTIONS, time_zone),
    choice("rows", "Each row is", [_ASK, ("calls", "One call"), ("sums", "A sum of calls")], fold=_OPTIONS),
    choice("dates", "Dates are", [_ASK, ("dmy", "Day, then month"), ("mdy", "Month, then day")], fold=_OPTIONS),
    choice("decimal", "Decimal mark", [_ASK, ("point", "Point: 0.5"), ("comma", "Comma: 0,5")], fold=_OPTIONS),
    text("sheet", "Sheet", "its name, or * to add all", _OPTIONS),
)
USAGE = Control("usage", "Your usage", "files", hint="A path to logs or an export")
CONTROLS = (
    text("tz", "Time zone", "UTC", _OPTIONS, time_zone),
    choice(
        "overlap",
        "Overlapping files",
        [_ASK, ("copies", "Copies: count the fuller"), ("separate", "Separate: add them")],
        fold=_OPTIONS,
    ),
    *_SETTINGS,
    text("thread", "Thread column", "names each conversation", _OPTIONS),
)
_ROLES = {
    "": "As recognised",
    "time": "Time",
    "model": "Model",
    WITH_CACHE: "Input, including cached",
    UNCACHED: "Input, without cached",
    **{name: bucket_label(name) for name in (READ, "cache_write_5m", "cache_write_1h", OUTPUT, SEARCHES)},
    ALL_WRITES: "Cache write, any lifetime",
    "requests": "Number of requests",
    "thread": "Conversation",
    "ignore": "Not billed",
}


@dataclass(frozen=True)
class _Read:
    usage: Usage | InputError
    findings: Findings


def column_controls(form: Form, names: list[str]) -> Iterator[Control]:
    """A column that has been given a meaning always has its menu, so that the choice can be undone."""
    chosen = [key.removeprefix(_COLUMN) for key, role in form.values.items() if key.startswith(_COLUMN) and role]
    for name in dict.fromkeys([*names[:_MOST_COLUMNS], *chosen]):
        yield choice(_COLUMN + name, name, list(_ROLES.items()), fold=_COLUMNS)


def forget_columns(form: Form) -> None:
    """Other files have other columns."""
    if "usage" in form.changed or (form.changed.get("usage.uploads") and not form["usage.uploads"]):
        for key in [key for key in form.values if key.startswith(_COLUMN)]:
            form[key] = ""


def usage_of(workspace: Workspace, form: Form) -> Usage:
    """The user's usage, or else the sample. What reading it asks goes beside the control that answers."""
    if not (paths := files_of("usage", workspace, form)):
        form.banner = f"{SAMPLE} Give your own under {USAGE.label}."
        return workspace.once("sample", (), sample_calls)
    reading = Reading(columns=_columns(form), overlap=form["overlap"] or None, thread=form["thread"] or None)
    read = workspace.once("usage", (*paths, repr(reading), form["reread"]), lambda: _read(paths, reading))
    names, failed = list(read.findings.headers), isinstance(read.usage, InputError)
    form.add(column_controls(form, names))
    questions = [*read.findings.questions, *([read.usage] if isinstance(read.usage, Question) else [])]
    for question in questions:
        if question.setting == "columns" and names:
            form.messages.setdefault(_COLUMN + names[0], f"{question.cause}. Say what the columns hold.")
        else:
            form.blame(question, "usage")
    if failed and not questions and names and "holds no usage" in str(read.usage):
        form.messages[_COLUMN + names[0]] = "None of these columns is known to count tokens. Say what they hold."
    if isinstance(read.usage, InputError):
        raise read.usage
    return read.usage


def _columns(form: Form) -> dict[str, str]:
    chosen = {key: role for key, role in form.values.items() if key.startswith(_COLUMN) and role}
    columns = form.given(control.key for control in _SETTINGS)
    for key, role in chosen.items():
        name = key.removeprefix(_COLUMN)
        if role in columns and role != "ignore":
            form.messages[key] = f"{columns[role]} has this meaning too. Only one column can."
            raise InputError(form.messages[key])
        columns[role] = f"{columns[role]}+{name}" if role in columns else name
    return columns


def _read(paths: list[Path], reading: Reading) -> _Read:
    findings = Findings()
    try:
        return _Read(Usage(concatenate(list(tables_in(paths, findings, (), True, **reading))), findings), findings)
    except InputError as error:
        return _Read(error, findings)
