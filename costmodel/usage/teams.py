"""Allocate rows to teams through a table that maps a tag, such as a key or a project."""

from dataclasses import dataclass

import numpy as np

from costmodel.billing.table import Labels, Table
from costmodel.errors import InputError
from costmodel.files import PathLike
from costmodel.usage.formats import parts_of, reporting, sheets_of
from costmodel.usage.request import Findings
from costmodel.usage.tables.cells import Cells
from costmodel.usage.tables.sheets import NoHeaderError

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
    with reporting(str(path), findings):
        for name, kind, stream in parts_of(str(path)):
            try:
                (sheet,) = sheets_of(name, kind, stream, lambda names: TEAM in names, findings)
            except NoHeaderError:
                raise InputError("it needs a `team` column beside a tag's column, such as api_key,team") from None
            cells = Cells(sheet, {}, findings)
            teams = cells.labels(TEAM)
            for tag in (tag for tag in sheet.columns if tag != TEAM):
                values, known = cells.labels(tag), found.by_tag.setdefault(tag, {})
                for row in (row for row in range(len(sheet.lines)) if values.at(row) and teams.at(row)):
                    if known.setdefault(values.at(row).casefold(), teams.at(row)) != teams.at(row):
                        found.clashes[tag] = f"{path}, line {sheet.lines[row]}: {tag} {values.at(row)!r} has two teams."
    if findings.problems:
        raise InputError(findings.problems[0])
    return found
