"""Write a report in the format that its file name asks for."""

import importlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from costmodel.billing.bill import Bill
from costmodel.errors import InputError
from costmodel.files import PathLike, replacing
from costmodel.finance.reconciliation import reconcile
from costmodel.reports.statement import statement_of
from costmodel.usage.bills import Keys
from costmodel.usage.inputs import Source
from costmodel.usage.request import Options
from costmodel.usage.streams import files_under

_WRITERS = {".html": "page", ".xlsx": "workbook", ".csv": "focus"}


def report(
    source: Source,
    output: PathLike,
    by: Keys = (),
    period: str | None = None,
    tz: str = "UTC",
    invoice: PathLike | Sequence[PathLike] | None = None,
    **options: Unpack[Options],
) -> Bill:
    """Write `.html`, `.xlsx`, or `.csv` in FOCUS columns, and return the bill. A failure leaves the old file whole."""
    target = Path(output).expanduser()
    if (writer := _WRITERS.get(target.suffix.lower())) is None:
        raise InputError(f"{output}: a report's name must end in .html, .xlsx or .csv.")
    inputs = [*(source if isinstance(source, list | tuple) else [source]), options.get("teams")]
    inputs += invoice if isinstance(invoice, list | tuple) else [invoice]
    files = (file for path in inputs if isinstance(path, str | os.PathLike) for file in files_under(path))
    if target.exists() and any(map(target.samefile, files)):
        raise InputError(f"{output} is also an input. Write the report outside the input.")
    statement = statement_of(source, by, period, tz, replays=writer == "page", **options)
    if invoice:
        statement = replace(statement, reconciliation=reconcile(source, invoice, period=period, **options))
    with replacing(target) as scratch:
        importlib.import_module(f"costmodel.reports.{writer}").write(statement, scratch)
    return statement.bill
