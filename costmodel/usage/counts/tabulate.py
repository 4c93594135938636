"""Turn a batch of named records into the usage table, naming every count that is not understood."""

import contextlib
import re

import msgspec
import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.table import Array, Labels, Table
from costmodel.catalog.buckets import OUTPUT, STORAGE, UNSPLIT_WRITE, WRITE_PREFIX
from costmodel.units import DAY, HOUR, MINUTE
from costmodel.usage.counts.buckets import in_buckets
from costmodel.usage.counts.calls import Call, IdKind, Moments
from costmodel.usage.counts.cells import NOT_TOKENS, Cells, labels_of
from costmodel.usage.counts.layouts import HARMLESS, TABLE_LAYOUTS, TOTAL, Meaning, meaning_of
from costmodel.usage.counts.names import INPUTS, TIER_COLUMNS, ignored, is_count, is_count_like, normal
from costmodel.usage.identity.hashes import Hashed, hashed_ids, number_hashes

LONGEST_PROMPT = 2**21
SUM_OF_UNKNOWN_CALLS = Caveat.SUMMED | Caveat.NO_REQUEST_COUNT
_GATEWAY_ANSWERS = "A gateway answered {rows} from its own cache. They never reached a provider and are not counted."


def tabulate(call: Call, cells: Cells) -> Table:
    """Every row of the batch. `usable` then drops those that were refused."""
    given = (*call.tags.items(), ("model", call.model))
    labels = {name: labels_of(column) for name, column in given if column is not None}
    labels = {name: column for name, column in labels.items() if any(column.values)}
    table = Table(cells.size, labels=labels)
    if "cache_hit" in labels:
        answered = labels["cache_hit"].where(lambda value: value.lower() == "true")
        cells.findings.notes[_GATEWAY_ANSWERS] += int(answered.sum())
        cells.bad |= answered
    table = Table(cells.size, buckets_of(call, table.label("model"), cells).numbers, labels)
    table = _with_ids(_with_times(_with_details(table, call, cells), call, cells), call)
    for name in labels.keys() & TIER_COLUMNS if "service_tier" not in labels else ():
        # Such a column may as well hold a customer's plan, so only the providers' own words count.
        tiers = labels[name].renamed(text if text.lower() in ("batch", "flex") else "" for text in labels[name].values)
        table = table.with_labels(service_tier=tiers) if any(tiers.values) else table
    if "refused_as" in labels:  # a refusal part-way is billed like any call
        column = labels["refused_as"]
        codes = np.where(table.number(OUTPUT) > 0, len(column.values), column.codes)
        table = table.with_labels(refused_as=Labels(codes, [*column.values, ""]))
    table = _with_lifetimes(table).with_numbers(**cells.places.columns())
    if "requests" not in table.numbers:
        table = table.with_caveat(SUM_OF_UNKNOWN_CALLS, table.flagged(Caveat.EXPORTED))
    return _with_sums(table, cells) if call.layouts is TABLE_LAYOUTS else table


def usable(table: Table, cells: Cells) -> Table:
    """An export lists idle days with nothing in them, and a sheet may end in a remark."""
    used, models, exported = ~cells.bad, table.label("model"), table.flagged(Caveat.EXPORTED)
    if exported.any() or not all(models.values):
        has_calls = models.where(bool) & (table.number("requests") > 0) & ("requests" in table.numbers or ~exported)
        used &= has_usage(table) | has_calls
    return table.take(used)


def has_usage(table: Table) -> Array:
    return sum((table.numbers[name] for name in table.billables()), np.zeros(table.size)) > 0


def buckets_of(call: Call, models: Labels, cells: Cells) -> Table:
    meaning = meaning_of(call.usage, cells.settings, call.layouts)
    cells.findings.columns |= set(map(normal, call.usage))
    known = {name: role for name, role in meaning.roles.items() if role != HARMLESS}
    cells.learn_decimal_mark(
        (call.usage[name] for name, role in known.items() if role != STORAGE),
        (column for name, column in call.details.items() if name.endswith("cost")),
    )
    given = {name: cells.amounts(name, call.usage[name], role not in (*INPUTS, OUTPUT)) for name, role in known.items()}
    counts = {name: cells.counts(name, values, whole=known[name] != STORAGE) for name, values in given.items()}
    _name_the_unknown(call, meaning, cells)
    if any(re.search(r"_(?:k|m|000s|thousands|millions)$", normal(name)) for name in known):
        cells.refuse(np.ones(cells.size, bool), lambda _: NOT_TOKENS)
    if all(values.dtype.kind == "f" for values in given.values()) and "end" not in call.details:
        blank = np.all([np.ones(cells.size, bool), *map(np.isnan, given.values())], axis=0)
        is_call = models.where(bool) | (call.layouts is not TABLE_LAYOUTS)
        cells.refuse(blank & is_call, lambda _: "it is a call with no counts, so its cost is unknown")
    if call.layouts is not TABLE_LAYOUTS and TOTAL not in known.values():
        _name_null_counts(given, known, cells)
    table = in_buckets(counts, meaning, models, cells)
    if call.echoes:
        stated = [*counts.values(), *table.numbers.values(), table.input_tokens(), np.zeros(table.size)]
        stated += [table.input_tokens() + table.number(OUTPUT), *(cells.numbers_in(v) for v in call.usage.values())]
        for name in (name for name in call.echoes if normal(name) not in ignored(cells.settings)):
            cause = f"its {name} counts tokens that its usage does not show"
            unmatched = (cells.numbers_in(call.echoes[name]) != np.array(stated)).all(axis=0)
            cells.ask(unmatched, cause, {f"ignore={name}": "if they are not billed"}, refuse=False)
    return table


def _name_null_counts(given: dict[str, Array], roles: dict[str, str], cells: Cells) -> None:
    """A table leaves a zero blank, but a response's null input or output is a count that it did not know."""
    for side in (INPUTS, (OUTPUT,)):
        names = [name for name, role in roles.items() if role in side]
        if names and all(given[name].dtype.kind == "f" for name in names):
            null = np.all([np.isnan(given[name]) for name in names], axis=0)
            cells.flag(null, f"its {names[0]} is null, so that part of its cost is unknown".format)


def _name_the_unknown(call: Call, meaning: Meaning, cells: Cells) -> None:
    unknown = {name: cells.numbers_in(column) != 0 for name, column in call.usage.items() if name not in meaning.roles}
    if unknown := {name: rows for name, rows in unknown.items() if rows.any()}:
        cells.findings.headers |= dict.fromkeys(map(normal, call.usage))
        names, whole = list(unknown)[:6], meaning.has(*INPUTS) and meaning.has(OUTPUT)
        kind = "cache_read" if whole else "output" if meaning.has(*INPUTS) else "input_with_cache"
        cause = f"the meaning of {', '.join(names)} is ambiguous" if meaning.has(*INPUTS, OUTPUT, TOTAL) else ""
        choices = {f"{kind}={names[0]}": "or the like to bill it", f"ignore={'+'.join(names)}": "if it is not billed"}
        rows = np.any(list(unknown.values()), axis=0)
        cells.ask(
            rows,
            cause or f"its counts are in no known layout ({', '.join(names)})",
            choices,
            refuse=not whole and (not cause or any(map(is_count_like, names))),
        )


def _with_lifetimes(table: Table) -> Table:
    """A table may give the lifetime of its writes in a column of its own."""
    for ttl in table.label("ttl").values if UNSPLIT_WRITE in table.numbers else ():
        if is_count(bucket := WRITE_PREFIX + ttl.lower()):
            moved = table.numbers[UNSPLIT_WRITE] * table.labels["ttl"].where(ttl.__eq__)
            left = table.numbers[UNSPLIT_WRITE] - moved
            table = table.with_numbers(**{bucket: table.number(bucket) + moved, UNSPLIT_WRITE: left})
    return table


def _with_details(table: Table, call: Call, cells: Cells) -> Table:
    details = call.details
    if "requests" in details:
        table = table.with_numbers(requests=cells.counts("requests", cells.amounts("requests", details["requests"]), 1))
    if "reported_cost" in details:
        cost = cells.numbers_in(details["reported_cost"], np.nan)
        cost = cost + cells.numbers_in(details["upstream_cost"]) if "upstream_cost" in details else cost
        table = table.with_numbers(reported_cost=np.where(np.abs(cost) < 1e15, cost, np.nan))
    if "slot" in details:
        table = table.with_numbers(slot=_hashed(details["slot"], False).keys)
    if "caveats" in details:
        table = table.with_numbers(caveats=table.number("caveats") | _flags(details["caveats"], cells))
    return table


def _flags(given: object, cells: Cells) -> Array | np.int32:
    return np.int32(given) if isinstance(given, int) else cells.numbers_in(given).astype(np.int32)


def _with_times(table: Table, call: Call, cells: Cells) -> Table:
    if "started" in call.details:
        table = table.with_numbers(started=cells.times("started", call.details["started"]).seconds)
    given = _on_dates(call.time, call.details["date"]) if "date" in call.details else call.time
    time = Moments(table.number("time")) if given is None else cells.times("time", given)
    span, exported = time.span, table.flagged(Caveat.EXPORTED)
    if "span" in call.details:
        span = cells.numbers_in(call.details["span"])
    elif "end" in call.details:
        span = np.where((length := cells.times("end", call.details["end"]).seconds - time.seconds) > 0, length, DAY)
    elif "week" in call.details or ("hour" in call.details and not np.nansum(time.seconds % HOUR)):
        span = 7 * DAY if "week" in call.details else HOUR
    elif "month" in call.details:  # a spreadsheet turns a month into its first day
        months = np.nan_to_num(time.seconds).astype("datetime64[s]").astype("datetime64[M]")
        start, end = (each.astype("datetime64[s]").astype(float) for each in (months, months + 1))
        time, span = Moments(start + 0 * time.seconds), end - start
    elif exported.any():
        # A spreadsheet turns dates into midnights, so the times themselves show the size of the buckets.
        span = next(unit for unit in (DAY, HOUR, MINUTE, 1.0) if unit == 1 or not np.nansum(time.seconds % unit))
    if np.any(span):
        table = table.with_numbers(span=np.broadcast_to(span, table.size).astype(float))
    if np.all(time.zoned) or "in_utc" in call.details:
        return table.with_numbers(time=time.seconds)
    unzoned = ~(time.zoned | exported | np.isnan(time.seconds)) & (table.number("span") < DAY)
    return table.with_numbers(time=time.seconds).with_caveat(Caveat.NO_ZONE, unzoned)


def _on_dates(clock: object, dates: object) -> list[object]:
    """Join a column of dates to one that has only the time of day, or the hour."""
    days, clocks = labels_of(dates), labels_of(clock)
    bare = [f"{text}:00" if text.isdecimal() and int(text) < 24 else text for text in clocks.values]
    is_bare = [bool(re.match(r"\d\d?:\d\d", text)) for text in bare]
    pairs = zip(days.codes.tolist(), clocks.codes.tolist(), strict=True)
    return [f"{days.values[d]} {bare[c]}" if is_bare[c] else bare[c] or days.values[d] for d, c in pairs]


def _with_ids(table: Table, call: Call) -> Table:
    if call.id is None or not (ids := _hashed(call.id, call.layouts is TABLE_LAYOUTS)).keys.any():
        return table
    key = ids.keys + np.asarray(call.details.get("step", 0), np.uint64)
    if call.id_kind is IdKind.WITH_TIME:
        key += number_hashes("time", table.number("time")) * ~ids.is_long
    table = table.with_caveat(Caveat.ID_MAY_REPEAT, call.id_kind is not IdKind.UNIQUE)
    return table.with_numbers(key=key * (ids.keys != 0))


def _hashed(column: object, may_number_rows: bool) -> Hashed:
    if isinstance(column, Hashed):
        return column
    with contextlib.suppress(msgspec.ValidationError):
        return hashed_ids(msgspec.convert(column, list[str]), may_number_rows)
    texts = labels_of(column)
    return Hashed(*(each[texts.codes] for each in hashed_ids(texts.values, may_number_rows)))


def _with_sums(table: Table, cells: Cells) -> Table:
    """In a user's table with no request counts, a row may be a day's or a month's sum, which has no long prompt."""
    if "requests" in table.numbers or "key" in table.numbers or table.flagged(Caveat.EXPORTED).any():
        return table
    time = table.number("time")
    if "span" not in table.numbers and "rows" not in cells.settings and (time[:8] % HOUR > 0).any():
        return table  # no period begins at such a time
    by_day = "span" in table.numbers or not (time % DAY).any()
    too_long = table.input_tokens() > LONGEST_PROMPT
    by_day = by_day or bool(np.isnan(time).all())
    if (table.number("span") % DAY > 0).any() or table.number("span").max() > DAY or (by_day and too_long.any()):
        cells.settings.setdefault("rows", "sums")
    if cells.settings.get("rows") == "sums":
        return table.with_caveat(SUM_OF_UNKNOWN_CALLS)
    by_hour = too_long.any() and not (time % HOUR).any()
    return table.with_caveat(Caveat.MAYBE_SUMMED, bool(by_day or by_hour) and "rows" not in cells.settings)
