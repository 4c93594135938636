"""Sums of usage for each group and rate card. Ledgers add, so a log of any size streams through one."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, timedelta

import numpy as np

from costmodel.billing.caveats import SENTENCES, Caveat
from costmodel.billing.charge import OVERHEAD_INPUT, OVERHEAD_OUTPUT
from costmodel.billing.periods import PERIODS, parse_period, period_labels, time_zone
from costmodel.billing.rates import assign_cards
from costmodel.billing.table import Array, Labels, Table, group_rows
from costmodel.catalog.buckets import UNCACHED, UNSPLIT_WRITE
from costmodel.catalog.cards import Card
from costmodel.catalog.tariff import Tariff
from costmodel.errors import InputError, Question
from costmodel.units import DAY, plural

Key = tuple[str, ...]
Sums = dict[str, float]


@dataclass
class Ledger:
    tariff: Tariff
    by: tuple[str, ...] = ()
    tz: str = "UTC"
    lines: dict[tuple[Key, Card], Sums] = field(default_factory=dict)
    caveats: Counter[Caveat] = field(default_factory=Counter)
    columns: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Input that could not be read, and so is missing from the sums."""

    def post(self, key: Key, card: Card, sums: Sums) -> None:
        line = self.lines.setdefault((key, card), {})
        for name, amount in sums.items():
            if amount:
                bucket = card.bucket_for(name)
                line[bucket] = line.get(bucket, 0) + amount

    def add(self, table: Table) -> "Ledger":
        """Price a table's rows and add them."""
        if not table.size:
            return self
        positions, cards = assign_cards(table, self.tariff)
        _ask_what_changes_the_price(table, positions, cards)
        keys = [self.key_column(name, table, (positions, cards)) for name in self.by]
        groups, rows = group_rows(*(key.codes for key in keys), positions)
        sums = {name: np.bincount(groups, column, len(rows)).tolist() for name, column in _addends(table).items()}
        texts = [[key.values[code] for code in key.codes[rows].tolist()] for key in keys]
        for i, position in enumerate(positions[rows].tolist()):
            self.post(tuple(text[i] for text in texts), cards[position], {name: sums[name][i] for name in sums})
        self._note_caveats(table, positions, cards)
        self.columns |= table.labels.keys()
        return self

    def merge(self, other: "Ledger") -> "Ledger":
        for (key, card), sums in other.lines.items():
            self.post(key, card, sums)
        self.caveats += other.caveats
        self.columns |= other.columns
        self.notes += other.notes
        self.problems += other.problems
        return self

    def regrouped(self, by: Sequence[str], keep: Callable[[dict[str, str]], bool] | None = None) -> "Ledger":
        """The same sums under fewer keys, for the groups that `keep` accepts. A month comes from a day."""
        result = replace(self, by=tuple(by), lines={})
        for (key, card), sums in self.lines.items():
            named = {"model": card.model} | dict(zip(self.by, key, strict=True))
            named.setdefault("month", named.get("day", "")[: PERIODS["month"]])
            if keep is None or keep(named):
                result.post(tuple(named[name] for name in by), card, sums)
        return result

    def within(self, period: str, name: str, by: Sequence[str] = ()) -> "Ledger":
        """The part of a daily ledger that falls in a period. `name` is the option that gave it."""
        first, last = parse_period(period, name)
        part = self.regrouped(by, lambda keys: first <= keys["day"] <= last)
        if not part.lines:
            days = sorted(filter(None, {key[0] for key, _ in self.regrouped(["day"]).lines}))
            covered = f"It runs from {days[0]} to {days[-1]}." if days else "Its rows have no times."
            raise InputError(f"{name}: the usage has nothing in {period}. {covered}")
        part.caveats, part.problems = self.caveats.copy(), self.problems + self.undated()
        del part.caveats[Caveat.NO_TIME]
        return part

    def undated(self) -> list[str]:
        """The problem of rows that belong to no period."""
        count = self.caveats[Caveat.NO_TIME]
        return [f"No time is recorded for {plural(count, 'row')}, so no period includes them."] if count else []

    def assumptions(self) -> list[str]:
        counts = sorted(self.caveats.items())
        rows = [SENTENCES[caveat].format(rows=plural(n, "row"), on=self.tariff.on) for caveat, n in counts if n]
        cards = merged_notes(sorted({note for _, card in self.lines for note in card.assumptions}))
        return list(dict.fromkeys([*self.notes, *rows, *cards]))

    def key_column(self, name: str, table: Table, assigned: tuple[Array, list[Card]] | None = None) -> Labels:
        if name in PERIODS:
            return self._period_column(name, table)
        if name == "model" or (name == "provider" and name not in table.labels):
            positions, cards = assigned or assign_cards(table, self.tariff)
            names = [getattr(card, name) for card in cards]
            return Labels(positions, names).renamed(names)
        return table.label(name)

    def _period_column(self, name: str, table: Table) -> Labels:
        time, zone = table.number("time"), time_zone(self.tz)
        if zone.utcoffset(None) != timedelta(0) and table.flagged(Caveat.NO_ZONE).any():
            raise _zone_question(f"so their {name}s in {self.tz} are not known", self.tz)
        if "span" not in table.numbers:
            return period_labels(time, name, zone)
        dates = (table.numbers["span"] >= DAY) & (time % DAY == 0)

        def labels(times: Array, as_written: Array) -> Labels:
            local, written = (period_labels(times, name, each) for each in (zone, UTC))
            names = [*local.values, *written.values]
            return Labels(np.where(as_written, written.codes + len(local.values), local.codes), names).renamed(names)

        # A bare date stays on its day in every zone, though an export's day did begin at midnight in UTC.
        own_dates = dates & ~table.flagged(Caveat.EXPORTED)
        ends = labels(np.r_[time, _last_second(table)], np.tile(own_dates, 2)).codes.reshape(2, -1)
        self.caveats[Caveat.CROSSES_DAYS] += int(np.count_nonzero(ends[0] != ends[1])) * (name == _finest(self.by))
        return labels((time + _last_second(table)) / 2, dates)

    def _note_caveats(self, table: Table, positions: Array, cards: Sequence[Card]) -> None:
        time = table.number("time")
        self.caveats[Caveat.NO_TIME] += int(np.isnan(time).sum())
        pays_to_write = np.array([card.default_write != UNCACHED for card in cards])
        if UNSPLIT_WRITE in table.numbers:
            unsplit = (table.numbers[UNSPLIT_WRITE] > 0) & pays_to_write[positions]
            self.caveats[Caveat.WRITE_LIFETIME] += int(unsplit.sum())
        if "span" in table.numbers:
            self.caveats[Caveat.CROSSES_PRICES] += self._rows_across_prices(table, positions, cards)
        if "caveats" in table.numbers:
            for caveat in SENTENCES:
                flagged = (table.numbers["caveats"] & caveat.value) > 0
                if caveat == Caveat.WRITES_NOT_REPORTED:
                    flagged &= pays_to_write[positions]
                self.caveats[caveat] += int(flagged.sum())

    def _rows_across_prices(self, table: Table, positions: Array, cards: Sequence[Card]) -> int:
        later, later_cards = assign_cards(table.with_numbers(time=_last_second(table)), self.tariff)
        pairs, rows = group_rows(positions, later)
        differs = [cards[positions[row]].entry != later_cards[later[row]].entry for row in rows]
        return int(np.array(differs)[pairs].sum())


def _ask_what_changes_the_price(table: Table, positions: Array, cards: Sequence[Card]) -> None:
    if (unzoned := table.flagged(Caveat.NO_ZONE)).any():
        by_hour = np.array([card.has_peak_hours for card in cards])[positions]
        for row in np.flatnonzero(unzoned & by_hour & ~table.label("window").where(bool))[:1]:
            raise _zone_question(f"and the price of {cards[positions[row]].model} depends on the hour", "Asia/Shanghai")
    if (unsure := table.flagged(Caveat.MAYBE_SUMMED)).any():
        tiers = np.array([min(card.thresholds, default=np.inf) for card in cards])[positions]
        for row in np.flatnonzero(unsure & (table.input_tokens() > tiers))[:1]:
            cause = (
                f"A row has {table.input_tokens()[row]:,.0f} input tokens of {cards[positions[row]].model}, where one "
                f"prompt of over {tiers[row]:,.0f} costs more, and nothing shows whether it is one call"
            )
            raise Question(cause, "columns.rows", {"sums": "if rows add up calls", "calls": "if each is one call"})


def _zone_question(why: str, likely: str) -> Question:
    choices = {"UTC": "if they are in UTC", likely: "(or any other zone) if they are local"}
    return Question(f"The times have no zone, {why}", "columns.zone", choices)


def merged_notes(notes: Iterable[str]) -> list[str]:
    """Say once what holds for several models. Such notes read `model: text`."""
    subjects: dict[str, list[str]] = {}
    for note in notes:
        subject, colon, text = note.partition(": ")
        named = colon and " " not in subject
        subjects.setdefault(text if named else note, []).extend([subject] if named else [])
    return [f"{', '.join(dict.fromkeys(names))}: {text}" if names else text for text, names in subjects.items()]


def _finest(by: Iterable[str]) -> str:
    return max(by, key=lambda name: PERIODS.get(name, 0))


def _last_second(table: Table) -> Array:
    time = table.number("time")
    return time + np.maximum(table.numbers["span"] - 1, 0) if "span" in table.numbers else time


def _addends(table: Table) -> dict[str, Array]:
    names = [*table.billables(), *(table.numbers.keys() & {OVERHEAD_INPUT, OVERHEAD_OUTPUT})]
    columns = {name: table.number(name) for name in ("requests", *names)}
    if "reported_cost" in table.numbers:
        reported = table.numbers["reported_cost"]
        columns |= {"reported_cost": np.nan_to_num(reported), "reported_rows": ~np.isnan(reported)}
    return columns
