"""The one normaliser: named counts into disjoint buckets, checked against what the record itself states."""

import functools
from collections.abc import Mapping

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.table import Array, Labels, Table
from costmodel.catalog.buckets import METERS, OUTPUT, READ, TOOL_CALLS, UNCACHED, UNSPLIT_WRITE, is_write
from costmodel.catalog.catalog import load_catalog
from costmodel.usage.counts.cells import Cells
from costmodel.usage.counts.layouts import (
    EXTRA_INPUT,
    EXTRA_OUTPUT,
    OTHER_MODALITY,
    REASONING,
    STATED_UNCACHED,
    TOTAL,
    Meaning,
)
from costmodel.usage.counts.names import ALL_WRITES, INPUT, WITH_CACHE
from costmodel.usage.counts.times import LATEST

_ADDED_UP = (TOOL_CALLS, OTHER_MODALITY)


def in_buckets(named: Mapping[str, Array], meaning: Meaning, models: Labels, cells: Cells) -> Table:
    """`named` holds the counts that have a role, under the names that the input gave them."""
    counts = Table(cells.size, _by_role(named, meaning, cells))
    buckets = {name: column for name, column in counts.numbers.items() if name in (READ, *METERS) or is_write(name)}
    if ALL_WRITES in counts.numbers:
        written, split = counts.numbers[ALL_WRITES], _writes(buckets)
        cells.refuse((written > 0) & (split > written), lambda _: "its writes by lifetime are more than its writes")
        buckets[UNSPLIT_WRITE] = buckets.get(UNSPLIT_WRITE, 0) + np.maximum(written - split, 0)
    table = Table(cells.size, buckets)
    if counts.numbers.keys() <= {UNCACHED, OUTPUT, ALL_WRITES, *buckets}:
        return table.with_numbers(**{name: counts.number(name) for name in (UNCACHED, OUTPUT)})
    table = _with_input_and_output(table, counts, meaning, models, cells)
    if OTHER_MODALITY in counts.numbers:
        other = counts.numbers[OTHER_MODALITY] > 0
        cells.flag(other, lambda _: "it has audio or generated-image tokens, whose rates are not known")
        table = table.with_caveat(Caveat.OTHER_MODALITY, other)
    return table


def _by_role(named: Mapping[str, Array], meaning: Meaning, cells: Cells) -> dict[str, Array]:
    """Gateways give one count under several names, of which those that are not zero must agree."""
    counts: dict[str, Array] = {}
    first: dict[str, str] = {}
    for name, values in named.items():
        role = meaning.roles[name]
        if first.setdefault(role, name) == name:
            counts[role] = values
        elif role in _ADDED_UP:
            counts[role] = counts[role] + values
        else:
            clash = (counts[role] != values) & (np.minimum(counts[role], values) > 0)
            cells.flag(clash, f"its {first[role]} and {name} disagree".format)
            counts[role] = np.maximum(counts[role], values)
    return counts


def _writes(buckets: Mapping[str, Array]) -> Array:
    return sum((column for name, column in buckets.items() if is_write(name)), np.zeros(1))


def _with_input_and_output(table: Table, counts: Table, meaning: Meaning, models: Labels, cells: Cells) -> Table:
    role = next((role for role in (WITH_CACHE, INPUT) if role in counts.numbers), UNCACHED)
    includes = {WITH_CACHE: True, UNCACHED: False}.get(role, meaning.includes_cache)
    given, read, written = counts.number(role), table.number(READ), _writes(table.numbers)
    if includes and UNSPLIT_WRITE in table.numbers:
        twice = (read == table.numbers[UNSPLIT_WRITE]) & (read <= given) & (given < 2 * read)
        twice &= counts.number(TOTAL) < given + 2 * read
        table = table.with_numbers(**{UNSPLIT_WRITE: table.numbers[UNSPLIT_WRITE] * ~twice})
        table, written = table.with_caveat(Caveat.READ_AND_WRITTEN, twice), written * ~twice
    cache, reasoning = read + written, counts.number(REASONING)
    # What the layout says: how much of the cache is inside the input, and the whole output.
    inside = cache * bool(includes)
    output = counts.number(OUTPUT) + counts.number(EXTRA_OUTPUT) + reasoning * (reasoning > counts.number(OUTPUT))
    shown = cache > given
    if TOTAL in counts.numbers:
        insides = [inside] if role == UNCACHED else [inside, cache, 0 * cache, read]
        outputs = [output, counts.number(OUTPUT) + reasoning, counts.number(OUTPUT)]
        stated = counts.numbers[TOTAL] - counts.number(EXTRA_INPUT)
        unexplained = counts.numbers[TOTAL] > 0
        for some, made in ((some, made) for some in insides for made in outputs):
            fits = unexplained & (some <= given) & (given + cache - some + made == stated)
            if meaning.layout.has_true_total:
                inside, shown = np.where(fits, some, inside), shown | fits
            output, unexplained = np.where(fits, made, output), unexplained & ~fits
            if not unexplained.any():
                break
        # Wrappers often add up just the two counts that every API has.
        unexplained &= (stated != given + output) | bool(includes)
        hidden = np.maximum(stated - (given + cache - inside + output), 0) * unexplained
        is_reasoning = (hidden > 0) & models.where(_hides_reasoning) if hidden.any() else hidden > 0
        output, table = output + hidden * is_reasoning, table.with_caveat(Caveat.HIDDEN_OUTPUT, is_reasoning)
        cells.flag(
            unexplained & ~is_reasoning,
            lambda row: f"its counts do not add up to its total of {counts.numbers[TOTAL][row]:,.0f} tokens",
        )
    if includes is None:
        name = next(name for name, its_role in meaning.roles.items() if its_role == INPUT)
        cached = ", ".join(name for name, role in meaning.roles.items() if role == READ or role.startswith(ALL_WRITES))
        choices = {f"{WITH_CACHE}={name}": "if it does", f"{UNCACHED}={name}": "if it does not"}
        cells.ask((cache > 0) & ~shown, f"it is ambiguous whether {name} includes {cached}", choices)
    plain = given - inside
    cells.refuse(
        plain < 0, lambda row: f"its {cache[row]:,.0f} cached tokens are more than its {given[row]:,.0f} input tokens"
    )
    for check in {STATED_UNCACHED, UNCACHED} & counts.numbers.keys() - {role}:
        differs = (counts.numbers[check] > 0) & (counts.numbers[check] != plain)
        cells.flag(differs, lambda _: "its uncached count is not its input less its cached tokens")
    table = table.with_caveat(Caveat.WRITES_NOT_REPORTED, bool(includes) and not any(map(is_write, table.numbers)))
    table = table.with_caveat(Caveat.CACHE_NOT_REPORTED, role != UNCACHED and _omits_reads(table, meaning))
    return table.with_numbers(**{UNCACHED: plain + counts.number(EXTRA_INPUT), OUTPUT: output})


def _omits_reads(table: Table, meaning: Meaning) -> bool:
    return READ not in table.numbers and not meaning.layout.omits_zeros


@functools.lru_cache(maxsize=2**10)
def _hides_reasoning(model: str) -> bool:
    catalog = load_catalog()
    match = catalog.find(model, LATEST)
    return bool(match and catalog.providers[match.listing.provider].total_hides_reasoning)
