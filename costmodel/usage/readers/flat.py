"""JSON records that are the rows of a plain table."""

from collections.abc import Iterator

from costmodel.usage.counts.calls import Call
from costmodel.usage.counts.names import is_count, normal
from costmodel.usage.logs.records import Record, is_number, leaves
from costmodel.usage.readers.base import Reader
from costmodel.usage.readers.responses import find_usage
from costmodel.usage.tables.headers import call_of, header_of, is_usage


def _cells(record: Record) -> dict[str, object]:
    paths = leaves(record, "", ())
    return {normal(path.removeprefix("tags.").removeprefix("metadata.")): value for path, value in paths}


class FlatRecords(Reader):
    stateless = True

    def recognises(self, record: Record) -> bool:
        numbers = [normal(name) for name, value in record.items() if is_number(value) or str(value).isdecimal()]
        return is_usage(numbers, {})

    def read(self, record: Record) -> Iterator[Call]:
        cells = _cells(record)
        self.log.findings.columns |= cells.keys()
        yield call_of(cells, header_of(tuple(cells), self.log.wanted))


class MappedRecords(FlatRecords):
    """Those with a count that the user has named by its path."""

    def recognises(self, record: Record) -> bool:
        mapped = [theirs for ours, theirs in self.log.wanted.columns.items() if is_count(ours)]
        if not mapped:
            return False
        if (chain := find_usage(record)) and any(normal(name) in mapped for name, _ in leaves(chain[0])):
            return False
        return any(name in mapped and is_number(value) for name, value in _cells(record).items())
