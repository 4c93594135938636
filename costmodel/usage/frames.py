"""The usage table as a DataFrame, and back."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from costmodel.billing.table import Table
from costmodel.usage.archive.store import to_arrow
from costmodel.usage.request import Findings, Place, Wanted
from costmodel.usage.tables.arrow import frame_sheet
from costmodel.usage.tables.usage import known_header, tables_of

if TYPE_CHECKING:
    import pandas as pd


def frame_of(table: Table, findings: Findings) -> "pd.DataFrame":
    # Rows are distinct by now. A caller who repeats them to model more traffic means it.
    frame = to_arrow(table.without("key", "slot", "origin", "part")).to_pandas()
    frame = frame.sort_values("time", kind="stable", ignore_index=True)
    frame.attrs = {"problems": findings.problem_lines(), "notes": findings.note_lines()}
    return frame


def read_frame(frame: "pd.DataFrame", wanted: Wanted, findings: Findings) -> Iterator[Table]:
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(drop=all(name in frame.columns for name in frame.index.names))
    elif frame.index.dtype.kind == "M" and "time" not in frame.columns:
        frame = frame.reset_index(names="time")
    for problem in frame.attrs.get("problems", []):
        findings.problem(problem)
    findings.notes.update(frame.attrs.get("notes", []))
    sheet = frame_sheet(Place("DataFrame", unit="row"), frame, functools.partial(known_header, wanted=wanted))
    return tables_of([sheet], wanted, findings)
