"""Allocate rows to teams through a table that maps a tag, such as a key or a project."""

from dataclasses import dataclass

import numpy as np

from costmodel.billing.table import Labels, Table
from costmodel.errors import InputError
from costmodel.files import PathLike
from costmodel.usage.counts.cells import labels_of
from costmodel.usage.files import reporting, sheets_of
from costmodel.usage.privacy import fingerprint
from costmodel.usage.request import Findings, Place
from costmodel.usage.streams import parts_of
from costmodel.usage.tables.sheets import NoHeaderError, Sheet

TEAM, UNALLOCATED = "team", "unallocated"


@dataclass(frozen=True)
class Teams:
    """For each tag, its values' teams. The first column that knows a row decides."""

    by_tag: dict[str, dict[str, str]]
    clashes: dict[str, str]
    """A column of remarks may well repeat itself, so a clash matters only in a tag that the usage has."""

    def applied(self, table: Table) -> Table:
        for tag in self.clashes.keys() & table.labels.keys():
            raise InputError(self.clashes[tag])
        own = table.label(TEAM)
        names = list(own.values)
        codes = own.codes.astype(np.int64)
        for tag, teams in reversed(self.by_tag.items()):
            column = table.label(tag)
            mapped = [teams.get(value.casefold(), "") for value in column.values]
            codes = np.where(column.lookup(map(bool, mapped)), column.codes + np.int64(len(names)), codes)
            names += mapped
        return table.with_labels(team=Labels(codes, names).renamed(name or UNALLOCATED for name in names))


def read_teams(path: PathLike) -> Teams:
    findings, found = Findings(), Teams({}, {})
    with reporting(place := Place(str(path)), findings):
        for part in parts_of(str(path)):
            try:
                sheets = list(sheets_of(part, place, lambda names: TEAM in names, findings))
            except NoHeaderError:
                raise InputError("it needs a `team` column beside a tag's column, such as api_key,team") from None
            for sheet in sheets:
                _add(sheet, found, str(path))
    if findings.problems:
        raise InputError(findings.problems[0])
    return found


def _add(sheet: Sheet, found: Teams, path: str) -> None:
    teams = labels_of(sheet.columns[TEAM])
    for tag in (tag for tag in sheet.columns if tag != TEAM):
        values, known = labels_of(sheet.columns[tag]), found.by_tag.setdefault(tag, {})
        for row in np.flatnonzero(values.where(bool) & teams.where(bool)).tolist():
            value, team = values.at(row), teams.at(row)
            if known.setdefault(value.casefold(), team) != team:
                found.clashes[tag] = f"{path}, line {sheet.places.lines[row]}: {tag} {value!r} has two teams."
            # The usage may hold only a fingerprint, which depends on the case.
            known |= {fingerprint(spelling): team for spelling in (value, value.lower(), value.upper(), value.title())}
