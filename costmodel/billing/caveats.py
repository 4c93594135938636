"""What a reader had to assume about a row. Rows carry these as bits, so that an archive keeps them."""

from enum import IntFlag


class Caveat(IntFlag):
    NO_TIME = 1
    WRITE_LIFETIME = 2
    PARTIAL_OUTPUT = 4
    CACHE_NOT_REPORTED = 8
    NO_REQUEST_COUNT = 16
    NO_ZONE = 32
    READ_AND_WRITTEN = 64
    OTHER_MODALITY = 128
    WRITES_NOT_REPORTED = 256
    CROSSES_DAYS = 512
    CROSSES_PRICES = 1024
    SUMMED = 2048
    PROVISIONAL = 4096
    """Another file may hold the final copy: of an export's last period, or of a forked session's call."""
    HIDDEN_OUTPUT = 16384
    COMPACTED = 8192
    """The log shows a compaction just before this call."""
    EXPORTED = 2**15
    """A row of a provider's export."""
    MAYBE_SUMMED = 2**16
    """Nothing shows whether the row is one call or a sum of calls."""
    ID_MAY_REPEAT = 2**17
    """Recorders blank ids out and tests reuse them, so a copy of this call must also have its prompt's size."""
    MIGRATED = 2**18
    """From an archive of format 1, and so matched by its content."""


SENTENCES = {
    Caveat.NO_TIME: "No time is recorded for {rows}, so the prices of {on} are used.",
    Caveat.WRITE_LIFETIME: "No lifetime is recorded for the cache writes of {rows}, so the model's default is assumed.",
    Caveat.PARTIAL_OUTPUT: "The log lacks the final output count of {rows}, so output cost is a lower bound.",
    Caveat.CACHE_NOT_REPORTED: "Cache use is not reported for {rows}. They are priced as uncached, "
    "and the hit rate is a lower bound.",
    Caveat.NO_REQUEST_COUNT: "The export has no request counts, so each of its {rows} counts as one request.",
    Caveat.NO_ZONE: "The time of {rows} has no zone, so it is read as UTC.",
    Caveat.READ_AND_WRITTEN: "In {rows} a gateway reports the same tokens as read and written. They are "
    "billed as reads, without the cost of creating the cache.",
    Caveat.OTHER_MODALITY: "Audio or generated-image tokens in {rows} are priced as text, which is usually too low.",
    Caveat.WRITES_NOT_REPORTED: "Cache writes are not reported for {rows}, so any write premium is missing.",
    Caveat.HIDDEN_OUTPUT: "The total of {rows} exceeds input plus output. The excess is priced as hidden reasoning.",
    Caveat.CROSSES_DAYS: "The sums in {rows} cross a day or month of this time zone. Each is placed by its middle.",
    Caveat.CROSSES_PRICES: "The sums in {rows} cross a price change. Each is priced as at its start.",
}
