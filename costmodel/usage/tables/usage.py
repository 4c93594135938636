"""Turn the sheets of one table into the usage table."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np

from costmodel.billing.table import Table
from costmodel.usage.counts.tabulate import tabulate, usable
from costmodel.usage.request import Findings, Wanted
from costmodel.usage.tables.deepseek import amounts_table
from costmodel.usage.tables.headers import DEEPSEEK, Header, call_of, header_of, is_usage
from costmodel.usage.tables.sheets import NoHeaderError, Sheet, data_cells
from costmodel.usage.tables.totals import leave_out_totals


def known_header(names: tuple[str, ...], wanted: Wanted) -> Header:
    if not is_usage(names, wanted.columns):
        raise NoHeaderError([names, ["1"] * len(names)])
    return header_of(names, wanted)


def tables_of(sheets: Iterable[Sheet], wanted: Wanted, findings: Findings) -> Iterator[Table]:
    settings, joined = dict(wanted.columns), 0
    for sheet in (sheet for sheet in sheets if len(sheet.places.lines)):
        header = known_header(sheet.names, wanted)
        findings.columns |= set(sheet.names)
        findings.headers |= dict.fromkeys(sheet.names)
        cells, headers = data_cells(sheet, settings, findings)
        convert = functools.partial(amounts_table, sheet) if header.export is DEEPSEEK else tabulate
        table = convert(call_of(sheet.columns, header), cells)
        if not header.export:
            leave_out_totals(table, sheet, cells)
        elif joined or headers.any():  # exports that were pasted into one file
            parts = joined + np.cumsum(headers, dtype=np.int32)
            table, joined = table.with_numbers(part=table.number("part") + (parts << 16)), int(parts[-1])
        yield usable(table, cells)
