"""Turn a sheet into the usage table."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.rates import SELECTORS
from costmodel.billing.table import Array, Labels, Table
from costmodel.catalog.buckets import OUTPUT, READ, STORAGE, UNCACHED, UNSPLIT_WRITE, is_input, is_write
from costmodel.errors import InputError
from costmodel.units import HOUR, MINUTE
from costmodel.usage.identities import content_hashes, hashes
from costmodel.usage.overlaps import as_one_export
from costmodel.usage.privacy import holds_text
from costmodel.usage.request import GATEWAY_ANSWERS, Findings, Wanted
from costmodel.usage.tables.cells import Cells
from costmodel.usage.tables.deepseek import spread_types
from costmodel.usage.tables.layouts import ALL_WRITES, MONEY, WITH_CACHE, is_count, layout_for, roles
from costmodel.usage.tables.sheets import NoHeaderError, Sheet

RECORDED = {f"_{name}": name for name in ("span", "caveats", "key", "slot", "origin", "export")}
"""Columns that an archive or `read_usage` adds, and their names in the engine."""
_LONGEST_PROMPT = 2**21
_SUM_OF_UNKNOWN_CALLS = (Caveat.SUMMED | Caveat.NO_REQUEST_COUNT).value
_ALWAYS = ("model", "requests", "time", "clock_date", "started", *MONEY, *SELECTORS)


def kept_columns(names: Collection[str], wanted: Wanted) -> dict[str, str]:
    """The columns to read, with our name for each."""
    layout = layout_for(names, wanted.columns)
    if layout is None:
        raise NoHeaderError([list(names)])
    everything = wanted.detail or layout.period
    return {
        theirs: ours
        for theirs, ours in roles(names, layout, wanted.columns).items()
        if is_count(ours)
        or ours in (*RECORDED, *wanted.tags, *layout.columns)
        or ours in _ALWAYS
        or (everything and not holds_text(ours) and not ours.startswith("unnamed_"))
    }


def table_of(sheet: Sheet, wanted: Wanted, findings: Findings, header: Collection[str] = ()) -> Table:
    """`header` names all the columns, when the sheet holds only those that are kept."""
    header = header or sheet.columns.keys()
    named, layout = kept_columns(header, wanted), layout_for(header, wanted.columns)
    assert layout
    findings.columns |= {name for name in header if name not in named and not holds_text(name)}
    source = {ours: theirs for theirs, ours in named.items()}
    sheet = _with_whole_times(sheet, source.pop("clock_date", ""))
    special = {
        name
        for name in ("amount", "price", "id", "end", "total", "reasoning")
        if name in layout.columns and name in source
    }
    counts = [
        name for name in source if is_count(name) or name in ("requests", *special & {"amount", "total", "reasoning"})
    ]
    amounts = [name for name in source if name in (*MONEY, *special & {"price"})]
    cells = Cells(sheet, wanted.columns, findings)
    cells.learn_decimal_mark((source[n] for n in counts if n != STORAGE), (source[n] for n in amounts))

    numbers = {name: cells.counts(source[name], name == "requests", name != STORAGE) for name in counts}
    numbers |= {name: cells.amounts(source[name]).astype(float) for name in amounts}
    numbers |= _time_columns(cells, source, layout.period, "end" in special)
    typed = {*numbers, *special, *RECORDED}
    table = Table(len(sheet.lines), numbers, {n: cells.labels(source[n]) for n in source if n not in typed})
    table = spread_types(table, cells, findings) if "price" in special else _disjoint(table, cells)
    if layout.period:
        table = as_one_export(_with_periods(table, cells.bad))
    elif "id" in special:
        ids = cells.labels(source["id"])
        keys = (
            f"{ids.at(row)} {time}" if ids.at(row) else "" for row, time in enumerate(table.number("time").tolist())
        )
        table = table.with_numbers(key=hashes(keys))
    table = table.with_numbers(**{RECORDED[name]: _recorded(sheet, name) for name in source if name in RECORDED})
    # An export lists idle days with nothing in them, and a sheet may end in a remark.
    used = ~cells.bad
    if "cache_hit" in layout.columns and table.size:
        answered = (hits := table.label("cache_hit")).lookup(value.lower() == "true" for value in hits.values)
        findings.notes[GATEWAY_ANSWERS] += int(answered.sum())
        used &= ~answered
    if layout.period or "model" not in source or not all(table.label("model").values):
        busy = _has_usage(table)
        counted = table.label("model").lookup(map(bool, table.label("model").values)) if table.size else busy
        used &= busy | (counted & (table.number("requests") > 0) & ("requests" in table.numbers or not layout.period))
    return table if used.all() else table.take(used)


def _with_whole_times(sheet: Sheet, dates: str) -> Sheet:
    """Join a column of dates to one that has only the time of day."""
    day, clock = sheet.columns.get(dates), sheet.columns.get("time")
    if not isinstance(day, Labels) or not isinstance(clock, Labels):
        return sheet
    bare = [bool(re.match(r"\s*\d\d?:\d\d", str(value))) for value in clock.values]
    pairs = zip(day.codes.tolist(), clock.codes.tolist(), strict=True)
    joined = (f"{day.values[d]} {clock.values[c]}" if bare[c] else clock.values[c] or day.values[d] for d, c in pairs)
    return replace(sheet, columns=sheet.columns | {"time": Labels.of(joined)}) if any(bare) else sheet


def _has_usage(table: Table) -> Array:
    return sum((table.numbers[name] for name in table.billables()), np.zeros(table.size)) > 0


def _recorded(sheet: Sheet, name: str) -> Array:
    column = sheet.columns[name]
    if not isinstance(column, np.ndarray):
        raise InputError(f"the column {name} belongs to an archive. Remove it, or use Parquet")
    return column if column.dtype.kind != "f" else np.nan_to_num(column).astype(float if name == "_span" else np.int64)


def _time_columns(cells: Cells, source: dict[str, str], period: float, has_end: bool) -> dict[str, Array]:
    columns = {"started": cells.times(source["started"])[0]} if "started" in source else {}
    if "time" not in source:
        return columns
    time, span, zoned = cells.times(source["time"])
    if has_end:
        span = np.where((length := cells.times(source["end"])[0] - time) > 0, length, period)
    elif period:
        # A spreadsheet turns dates into midnights, so the times themselves show the size of the buckets.
        span = np.array([next(unit for unit in (period, HOUR, MINUTE, 0) if not unit or not np.nansum(time % unit))])
    if span.any():
        columns["span"] = np.broadcast_to(span, time.shape).astype(float)
    if not zoned.all() and not period:
        columns["caveats"] = np.where(zoned, 0, Caveat.NO_ZONE.value).astype(np.int32)
    return columns | {"time": time}


def _disjoint(table: Table, cells: Cells) -> Table:
    flags: Any = 0
    numbers = dict(table.numbers)
    if ALL_WRITES in numbers:
        written = numbers.pop(ALL_WRITES)
        split = sum(column for name, column in numbers.items() if is_write(name))
        cells.refuse((written > 0) & (split > written), lambda _: "its writes by lifetime are more than its writes")
        numbers[UNSPLIT_WRITE] = np.maximum(written - split, 0)
    total, reasoning = numbers.pop("total", 0), numbers.pop("reasoning", 0)
    if WITH_CACHE in numbers:
        if np.any(reasoning):  # xAI leaves it out of the completion count, as the total shows
            outside = (total - numbers[WITH_CACHE] - table.number(OUTPUT) == reasoning) | (
                reasoning > table.number(OUTPUT)
            )
            numbers[OUTPUT] = table.number(OUTPUT) + reasoning * outside
        if UNCACHED in numbers:
            raise InputError(f"it has both {UNCACHED} and {WITH_CACHE}, which is ambiguous. Keep one")
        plain = numbers.pop(WITH_CACHE) - sum(column for name, column in numbers.items() if is_input(name))
        cells.refuse(plain < 0, lambda _: "its cached tokens are more than its input tokens")
        flags |= 0 if READ in numbers else Caveat.CACHE_NOT_REPORTED.value
        flags |= 0 if any(map(is_write, numbers)) else Caveat.WRITES_NOT_REPORTED.value
        numbers[UNCACHED] = plain
    if "upstream_cost" in numbers:
        numbers["reported_cost"] = table.number("reported_cost") + np.nan_to_num(numbers.pop("upstream_cost"))
    table = Table(table.size, numbers, table.labels)
    if "span" in numbers and "requests" not in numbers:
        flags |= np.where((numbers["span"] > 0) & (table.input_tokens() > _LONGEST_PROMPT), _SUM_OF_UNKNOWN_CALLS, 0)
    return table.with_numbers(caveats=(table.number("caveats") | flags).astype(np.int32)) if np.any(flags) else table


def _with_periods(table: Table, bad: Array) -> Table:
    """Exports overlap, so their rows need identities, and the last period may have been unfinished."""
    flags = Caveat.SUMMED.value if "type" in table.labels or "requests" not in table.numbers else 0
    flags |= 0 if "requests" in table.numbers else Caveat.NO_REQUEST_COUNT.value
    time, span = table.number("time"), table.number("span")
    unfinished = time + span >= np.fmax.reduce((time + span)[_has_usage(table) & ~bad], initial=0)
    caveats = table.number("caveats") | flags | np.where(unfinished, Caveat.PROVISIONAL.value, 0)
    return table.with_numbers(
        caveats=caveats.astype(np.int32),
        slot=content_hashes(table, ("time", "span"), table.labels),
        key=content_hashes(table, ("time", "span", "requests", OUTPUT, *filter(is_input, table.numbers)), table.labels),
    )
