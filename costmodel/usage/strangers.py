"""Tell usage in an unknown layout from a table or a record of something else."""

import re
from collections.abc import Sequence

from costmodel.catalog.catalog import load_catalog
from costmodel.usage.counts.names import is_count_like, tokens_named_in
from costmodel.usage.counts.times import LATEST
from costmodel.usage.logs.records import leaves
from costmodel.usage.tables.sheets import Row, names_in

_COST_COLUMNS = {"cost_usd", "amount_value", "wallet_type"}
_MONEY = re.compile("cost|amount|price|rate|usd|cny|budget|discount")
# Any other cell might be a secret in a file that has no header.
_COLUMN_LIKE = re.compile(r"[^\W\d]{1,16}(?:_[^\W\d]{1,16}){0,4}")


def is_cost_export(rows: Sequence[Row]) -> bool:
    return any(_COST_COLUMNS & set(names_in(row)) for row in rows)


def suspected_usage(rows: Sequence[Row]) -> str:
    """Why the first rows of a table look like usage, or nothing."""
    for at, row in enumerate(rows):
        names, below = names_in(row), [other for other in rows[at + 1 :] if len(other) == len(row) > 1]
        counted = [i for i, name in enumerate(names) if any(_is_whole(other[i]) for other in below)]
        if any(is_count_like(names[i]) and _COLUMN_LIKE.fullmatch(names[i]) for i in counted):
            shown = ", ".join(filter(_COLUMN_LIKE.fullmatch, names))[:160]
            return f"its columns ({shown}) are not a known usage layout"
    has_money = any(_MONEY.search(name) for row in rows[:3] for name in names_in(row))
    has_counts = (row for row in rows if sum(map(_is_whole, row)) >= 1 + has_money)
    if any(load_catalog().find(str(cell), LATEST) for row in has_counts for cell in row[:30]):
        return "it has models and numbers, but its columns are not a known usage layout"
    return ""


def likely_header(rows: Sequence[Row]) -> list[str]:
    """The widest row of words."""
    worded = (names for names in map(names_in, rows) if not any(name[:1].isdigit() for name in names))
    return [name for name in max(worded, key=lambda names: sum(map(bool, names)), default=[]) if name]


def holds_responses(rows: Sequence[Row]) -> bool:
    return any(tokens_named_in(",".join(map(str, row))) for row in rows)


def counts_named_in(record: object) -> str:
    """The name of a token count in a record, or of any count that stands beside a model. Nothing if it has neither."""
    if name := tokens_named_in(str(record)):
        return name
    values = dict(leaves({"": record}))
    counts = (path for path, value in values.items() if _is_whole(value) and is_count_like(path.rpartition(".")[2]))
    name = next(counts, "").strip(".")
    texts = {value for value in values.values() if isinstance(value, str) and len(value) < 100} if name else ()
    return name if any(load_catalog().find(text, LATEST) for text in texts) else ""


def _is_whole(cell: object) -> bool:
    return bool(re.fullmatch(r"[1-9]\d*(?:[,. ]\d{3})*(?:\.0)?", str(cell).strip()))
