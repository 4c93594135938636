"""Open an archive of format 1, whose rows had other identities and kept more text."""

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.table import Array, Table
from costmodel.usage.archive.contents import Contents, Facts, Source
from costmodel.usage.identity.hashes import label_hashes, number_hashes, with_turns
from costmodel.usage.identity.ids import once_by_id
from costmodel.usage.identity.overlaps import CALLS, SCOPES, SEPARATE
from costmodel.usage.identity.rows import cell_hashes, fuller, loose_hashes, shared_tags
from costmodel.usage.privacy import for_report, masked


def migrated(table: Table, facts: Facts) -> Contents:
    """Its `origin` was the hash of a path, and it added exports to the logs beside them."""
    table = with_export_flags(table)
    paths, origins = np.unique(table.number("origin"), return_inverse=True)
    has_id = table.number("origin") == 0
    table = table.with_numbers(
        origin=(origins + 1).astype(np.int32), key=table.number("key") * (has_id & ~table.flagged(Caveat.EXPORTED))
    ).without("slot", "export")
    table = table.with_caveat(Caveat.MIGRATED)
    sources = [Source(path) for path in paths.tolist()]
    answers = {CALLS: SEPARATE}
    return Contents(for_report(masked(table), table.labels), Facts(1, facts.requests, sources, answers, facts.keep))


def with_export_flags(table: Table) -> Table:
    return table.with_caveat(Caveat.EXPORTED, (table.number("span") > 0) & (table.number("slot") != 0))


def without_repeats(old: Table, new: Table) -> tuple[Table, Table]:
    """Migrated rows give way to the same rows read again, and so take on their identities."""
    if not (is_old := old.flagged(Caveat.MIGRATED)).any():
        return old, new
    new = once_by_id(new)
    ours, theirs = (_content(table) for table in (old.take(is_old), new))
    is_again, stays = np.isin(theirs, ours), ~is_old
    stays[is_old] = ~np.isin(ours, theirs)
    old = old.take(stays)
    # Format 1 dropped an unfinished period for its fuller copy, and with it the proof that they are of one account.
    known = np.isin(new.number("origin"), new.number("origin")[is_again]) & ~is_again
    unfinished = np.flatnonzero(known & new.flagged(Caveat.EXPORTED) & new.flagged(Caveat.PROVISIONAL))
    exports, keep = old.take(old.flagged(Caveat.MIGRATED) & old.flagged(Caveat.EXPORTED)), np.ones(new.size, bool)
    if unfinished.size and exports.size:
        last = new.take(unfinished)
        keep[unfinished] = fuller(exports, last, cell_hashes(exports, last, shared_tags(exports, last, SCOPES)))[1]
    return old, new.take(keep)


def _content(table: Table) -> Array:
    second = number_hashes("second", np.floor(table.number("time")))
    return with_turns(loose_hashes(table) + second + label_hashes("model", table.label("model")))
