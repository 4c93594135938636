"""Write a report in the format that its file name asks for."""

import importlib
import os
from pathlib import Path
from typing import Any, Unpack

from costmodel.billing.bill import Bill
from costmodel.errors import InputError
from costmodel.files import PathLike, replacing
from costmodel.reports.statement import statement_of
from costmodel.usage.bills import Keys
from costmodel.usage.request import Options

_WRITERS = {".html": "page", ".xlsx": "workbook", ".csv": "focus"}


def report(
    source: Any, output: PathLike, by: Keys = (), period: str | None = None, tz: str = "UTC", **options: Unpack[Options]
) -> Bill:
    """Write `.html`, `.xlsx`, or `.csv` in FOCUS columns, and return the bill. A failure leaves the old file whole."""
    target = Path(output).expanduser()
    if (writer := _WRITERS.get(target.suffix.lower())) is None:
        raise InputError(f"{output}: a report's name must end in .html, .xlsx or .csv.")
    inputs = [*(source if isinstance(source, list | tuple) else [source]), options.get("teams")]
    if any(
        isinstance(path, str | os.PathLike) and Path(path).expanduser().resolve() == target.resolve() for path in inputs
    ):
        raise InputError(f"{output} is also an input. Choose another name for the report.")
    statement = statement_of(source, by, period, tz, replays=writer == "page", **options)
    with replacing(target) as scratch:
        importlib.import_module(f"costmodel.reports.{writer}").write(statement, scratch)
    return statement.bill
