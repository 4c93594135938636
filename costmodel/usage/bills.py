"""Bill recorded usage."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

from costmodel.billing.bill import Bill, settle
from costmodel.billing.ledger import Ledger
from costmodel.billing.periods import PERIODS, time_zone
from costmodel.catalog.tariff import open_tariff
from costmodel.errors import InputError, did_you_mean
from costmodel.usage.counts.names import normal
from costmodel.usage.inputs import Source
from costmodel.usage.request import Findings, Options, Reading, split_options
from costmodel.usage.sources import load, tables_in

if TYPE_CHECKING:
    import pandas as pd

Keys = str | Sequence[str]


def bill(source: Source, by: Keys = (), tz: str = "UTC", **options: Unpack[Options]) -> Bill:
    """What was spent and saved, with each call priced at the rate in force at its own time.

    `source` is a path, a DataFrame, a response, or a list of those. `by` takes model, provider, day, month,
    hour, thread or any tag. docs/inputs.md lists the formats and the reading options.
    """
    return settle(ledger_of(source, by, tz, **options))


def read_usage(source: Source, **reading: Unpack[Reading]) -> "pd.DataFrame":
    """The usage table: one row a call, each call once. What could not be read is in `attrs["problems"]`."""
    from costmodel.usage.frames import frame_of

    usage = load(source, **reading)
    return frame_of(usage.table, usage.findings)


def keys_of(by: Keys) -> tuple[str, ...]:
    names = (by if isinstance(by, str) else ",".join(by)).split(",")
    return tuple(dict.fromkeys(name.strip() for name in names if name.strip()))


def ledger_of(source: Source, by: Keys = (), tz: str = "UTC", **options: Unpack[Options]) -> Ledger:
    """Stream usage into sums, so that memory follows the number of groups and not of calls."""
    reading, pricing = split_options(options)
    time_zone(tz)
    ledger, findings = Ledger(open_tariff(**pricing), keys_of(by), tz), Findings()
    if hasattr(source, "to_delayed"):
        from costmodel.usage.cluster import merged_partitions

        merged_partitions(source, ledger, findings, reading)
    else:
        for table in tables_in(source, findings, ledger.by, **reading):
            ledger.add(table)
    check_keys(ledger.by, ledger.columns, findings)
    findings.report_to(ledger)
    return ledger


def check_keys(by: Sequence[str], columns: set[str], findings: Findings) -> None:
    usable = {"model", "provider", *PERIODS, *columns}
    for name in (name for name in by if name not in usable and normal(name) not in findings.columns):
        known = sorted(usable | findings.columns - {name})
        hint = did_you_mean(name, known) or f" It has: {', '.join(known)}."
        raise InputError(f"by: the usage has no column {name!r}.{hint}")
