"""What may leave in an archive or a report. Text is private unless its column is known to hold names."""

import hashlib
import re
from collections.abc import Callable, Collection

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.rates import SELECTORS
from costmodel.billing.table import Array, Labels, Table
from costmodel.usage.counts.names import words_of

WELL_KNOWN = (
    *("team", "team_id", "department", "cost_center", "organization", "workspace", "workspace_id"),
    *("project", "project_id", "product", "app", "app_name", "service", "route", "feature", "environment", "env"),
    *("region", "provider", "host", "agent", "thread", "miss_reason"),
)
"""Tags that are stored as they are, and that tell equal rows apart."""
TEXT_COLUMNS = frozenset(
    ("prompt", "messages", "message", "content", "completion", "response", "request", "text", "body")
)
"""These are not even read, unless they hold numbers or are asked for."""
_KEY_NAMES = ("api_key", "api_key_name", "api_key_id", "type", "api_source")
"""In a provider's export these hold the names that it gave."""
MAX_TAG, MAX_WORDS = 200, 8
_SECRET = re.compile(
    r"(?<![A-Za-z0-9])(?:sk[-_]|xai-|gsk_|AIza|AKIA|hf_|pplx-|r8_|gh[pso]_|fw_|nvapi-|eyJ|[Bb]earer )[\w*.\-]{8,}"
    r"|\b[0-9a-f]{64}\b|://[^/\s:]*:[^/\s]*@"
)
_CREDENTIAL = re.compile(
    r"(?:^|_)(?:(?:api)?keys?|auth|jwt|bearer|pwd|pass)(?:_|$)|token|secret|passw|authoriz|credential|cookie"
    r"|(?:account|org|organization)_(?:id|uuid)$"
)
_FINGERPRINT = re.compile("id-[0-9a-f]{8}")


def fingerprint(text: str) -> str:
    """It still groups, and still matches a table of teams."""
    if not text or _FINGERPRINT.fullmatch(text):
        return text
    return "id-" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def is_credential(column: str) -> bool:
    name = words_of(column)
    return bool(_CREDENTIAL.search(name)) and not name.endswith(("_name", "_alias", "_type"))


def masked(table: Table, keep: Collection[str] = ()) -> Table:
    """In any output, what looks like an API key, or is too long to be a name, is a fingerprint."""
    columns = {name: column for name, column in table.labels.items() if name not in keep}
    labels = table.labels | {name: _replaced(column, _is_unsafe) for name, column in columns.items()}
    return Table(table.size, table.numbers, {fingerprint(n) if _is_unsafe(n) else n: c for n, c in labels.items()})


def _is_unsafe(text: str) -> bool:
    return len(text) > MAX_TAG or text.count(" ") >= MAX_WORDS or bool(_SECRET.search(text))


def for_report(table: Table, tags: Collection[str]) -> Table:
    """The tags that the user groups by are shown, apart from keys and credentials."""
    columns = (tag for tag in tags if tag in table.labels and is_credential(tag))
    return table.with_labels(**{tag: _hidden(table, tag, ()) for tag in columns})


def for_archive(table: Table, keep: Collection[str], stored: Table) -> Table:
    """A value that is already `stored` as it is stays so, since its rows must group with the earlier ones."""
    columns = table.labels.keys() - {"model", *WELL_KNOWN, *SELECTORS, *keep}
    return table.with_labels(**{tag: _hidden(table, tag, set(stored.label(tag).values)) for tag in columns})


def _hidden(table: Table, tag: str, known: Collection[str]) -> Labels:
    column = table.labels[tag]
    is_name = table.flagged(Caveat.EXPORTED) & (tag in _KEY_NAMES) | (tag == "api_key_name")
    hidden = _replaced(column, lambda text: text not in known)
    return _either(is_name, column, hidden)


def _replaced(column: Labels, is_private: Callable[[str], bool]) -> Labels:
    texts = [fingerprint(text) if is_private(text) else text for text in column.values]
    return column if texts == column.values else column.renamed(texts)


def _either(rows: Array, chosen: Labels, otherwise: Labels) -> Labels:
    values = [*chosen.values, *otherwise.values]
    return Labels(np.where(rows, chosen.codes, otherwise.codes + len(chosen.values)), values).renamed(values).in_use()


def revealed(table: Table) -> Table:
    """Where a column has both a value and its fingerprint, the value stands for both."""
    columns = {}
    for name, column in table.labels.items():
        if any(map(_FINGERPRINT.fullmatch, column.values)):
            plain = {fingerprint(text): text for text in column.in_use().values if not _FINGERPRINT.fullmatch(text)}
            columns[name] = column.renamed(plain.get(text, text) for text in column.values)
    return table.with_labels(**columns)


def fingerprinted(table: Table) -> list[str]:
    return sorted(name for name, column in table.labels.items() if any(map(_FINGERPRINT.fullmatch, column.values)))


def without_quotes(message: str) -> str:
    """A problem without the cell that it quotes, which could be anything."""
    return re.sub(r"(?<!\w)(['\"]).*\1(?!\w)", "a value", message)
