"""Open an archive of format 1, whose rows had other identities and kept more text."""

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.table import Array, Table
from costmodel.usage.archive.contents import Contents, Facts, Source
from costmodel.usage.identity.hashes import number_hashes, with_turns
from costmodel.usage.identity.overlaps import SEPARATE
from costmodel.usage.identity.rows import loose_hashes
from costmodel.usage.privacy import for_report, masked


def migrated(table: Table, facts: Facts) -> Contents:
    """Format 1 had settled its own overlaps, so its files are separate. Its `origin` was the hash of a path."""
    table = with_export_flags(table)
    paths, origins = np.unique(table.number("origin"), return_inverse=True)
    has_id = table.number("origin") == 0
    table = table.with_numbers(
        origin=(origins + 1).astype(np.int32), key=table.number("key") * (has_id & ~table.flagged(Caveat.EXPORTED))
    ).without("slot", "export")
    table = table.with_caveat(Caveat.MIGRATED)
    sources = [Source(path) for path in paths.tolist()]
    answers = dict.fromkeys(range(len(sources) + 1), SEPARATE)
    return Contents(for_report(masked(table), table.labels), Facts(1, facts.requests, sources, answers, facts.keep))


def with_export_flags(table: Table) -> Table:
    return table.with_caveat(Caveat.EXPORTED, (table.number("span") > 0) & (table.number("slot") != 0))


def read_again(old: Table, new: Table) -> Array:
    """Which migrated rows are among the new ones, whose identities they then take on."""
    found = np.zeros(old.size, bool)
    if (rows := np.flatnonzero(old.flagged(Caveat.MIGRATED))).size:
        ours, theirs = (
            with_turns(loose_hashes(t) + number_hashes("second", np.floor(t.number("time"))))
            for t in (old.take(rows), new)
        )
        found[rows] = np.isin(ours, theirs)
    return found
