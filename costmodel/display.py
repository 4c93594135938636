"""How a result shows itself: as blocks of text and tables that a terminal, notebook or page can draw."""

import importlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from html import escape
from typing import TYPE_CHECKING

from costmodel.units import plural, with_same_decimals

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

SAMPLE = "This is a generated sample, not real usage."


class Shown:
    """A result that displays the same blocks everywhere."""

    def blocks(self) -> "list[Block]":
        raise NotImplementedError

    def __repr__(self) -> str:
        return to_text(sample_first(self.blocks()))

    def _repr_html_(self) -> str:
        return to_html(sample_first(self.blocks()))


class Result(Shown):
    """An answer: words, a DataFrame and a figure."""

    def records(self) -> "Iterable[Mapping[str, object]]":
        """The rows of `to_frame`."""
        raise NotImplementedError

    def to_frame(self) -> "pd.DataFrame":
        """Its main table, with amounts as numbers."""
        import pandas as pd

        rows = ({name: float(v) if isinstance(v, Decimal) else v for name, v in row.items()} for row in self.records())
        frame = pd.DataFrame(rows)
        return frame.astype({name: float for name in frame if frame[name].isna().all()})

    def plot(self) -> "go.Figure":
        """Its main chart, as a plotly figure to show or restyle."""
        # Charts are a higher layer, which the engine loads only here, on request.
        return importlib.import_module("costmodel.charts.results").plot_of(self).figure()


@dataclass(frozen=True, repr=False)
class Grid(Shown):
    """A small table of finished text. The first `labels` columns are words, the rest figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1

    def blocks(self) -> "list[Block]":
        return [self]

    def aligned(self) -> list[tuple[str, ...]]:
        """The rows, with the same decimals down each column."""
        return list(zip(*map(with_same_decimals, zip(*self.rows, strict=True)), strict=True))

    def first(self, most: int, how: str) -> "list[Block]":
        """The first rows, which should be the largest, and a line that says `how` to get the others."""
        more = len(self.rows) - most
        return (
            [replace(self, rows=self.rows[:most]), f"{plural(more, 'more row')} not shown. {how}"]
            if more > 0
            else [self]
        )


@dataclass(frozen=True)
class Notes:
    title: str
    items: Sequence[str]


Block = str | Grid | Notes


def sample_first(blocks: list[Block]) -> list[Block]:
    is_sample = any(isinstance(block, Notes) and SAMPLE in block.items for block in blocks)
    return [SAMPLE, *blocks] if is_sample else blocks


def to_text(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Grid):
            parts.append(_grid_text(block))
        elif isinstance(block, Notes):
            parts.append("\n- ".join([f"{block.title}:", *block.items]) if block.items else "")
        else:
            parts.append(block)
    text = "\n\n".join(filter(None, parts))
    # Names come from users' logs, and an escape code in one must not steer the terminal.
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)


def _grid_text(grid: Grid) -> str:
    rows = [grid.header, *grid.aligned()]
    widths = [max(len(row[i]) for row in rows) for i in range(len(grid.header))]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "  ".join(
            cell.ljust(width) if i < grid.labels else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def to_html(blocks: Iterable[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Grid):
            body = "".join(_row_html(row, "td", block.labels) for row in block.aligned())
            head = _row_html(block.header, "th", block.labels)
            parts.append(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>")
        elif isinstance(block, str):
            parts.append(block and f"<p>{escape(block)}</p>")
        elif block.items:
            items = "".join(f"<li>{escape(item)}</li>" for item in block.items)
            parts.append(f"<p><b>{escape(block.title)}</b></p><ul>{items}</ul>")
    return f'<div class="pcl-blocks tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _row_html(cells: Sequence[str], tag: str, labels: int) -> str:
    sides = ("left" if i < labels else "right" for i in range(len(cells)))
    inner = (f'<{tag} style="text-align:{s}">{escape(c)}</{tag}>' for c, s in zip(cells, sides, strict=True))
    return f"<tr>{''.join(inner)}</tr>"


def spreadsheet_text(cell: object) -> object:
    """Keep a spreadsheet from running a CSV cell's text as a formula."""
    risky = isinstance(cell, str) and cell.lstrip()[:1] in ("=", "+", "-", "@")
    return f"'{cell}" if risky else cell
