"""One HTML file that opens offline and prints well."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from pathlib import Path

import jinja2
from markupsafe import Markup

from costmodel.billing.bill import settle
from costmodel.charts import finance, usage
from costmodel.charts.plot import Plot
from costmodel.charts.script import plotly_script
from costmodel.display import SAMPLE, Block, Grid, Notes, to_html
from costmodel.errors import InputError
from costmodel.finance.allocation import RULE, showback_of
from costmodel.finance.bridge import variance_of
from costmodel.replay.advice import advice_on
from costmodel.replay.causes import explanation_of
from costmodel.reports.statement import MAX_REPLAYED, Statement
from costmodel.usage.sources import Usage

_MOST_ROWS = 25
Parts = Sequence[Block | Plot]


def write(statement: Statement, path: Path) -> None:
    sections, left_out = [], []
    for title, build in _SECTIONS.items():
        try:
            parts = build(statement)
        except InputError as error:
            left_out.append(f"{title}: {error}")
        else:
            sections.append((title, [_rendered(part) for part in parts]))
    template = jinja2.Environment(autoescape=True).from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    verdicts = [statement.bill.verdict(), *(parts[0]["lead"] for title, parts in sections if title in _HEADLINES)]
    script = Markup(plotly_script().decode())
    page = template.render(
        stamp=statement.stamp,
        verdicts=verdicts,
        sample=SAMPLE * (SAMPLE in statement.bill.assumptions),
        sections=sections,
        left_out=left_out,
        script=script,
    )
    path.write_text(page, encoding="utf-8")


def _rendered(part: Block | Plot) -> dict[str, object]:
    if isinstance(part, Plot):
        return {"title": part.title, "spec": part.to_json()}
    return {"html": Markup(to_html([part])), "lead": part}


def _spend(statement: Statement) -> Parts:
    daily, by_model = settle(statement.ledger.regrouped(["day"])), statement.ledger.regrouped(["model"])
    charts = [usage.spend_by_day(daily)] if statement.period != "undated" else []
    return [*charts, showback_of(by_model).grid(_MOST_ROWS), statement.bill.bucket_grid()]


def _showback(statement: Statement) -> Parts:
    if not statement.by:
        raise InputError("no tag was chosen to show back by.")
    return [showback_of(statement.ledger.regrouped(statement.by)).grid(4 * _MOST_ROWS), RULE]


def _savings(statement: Statement) -> Parts:
    if statement.bill.hit_rate is None or statement.period == "undated":
        raise InputError("the usage has no dated input tokens.")
    if not statement.bill.savings:
        return ["No caching was used, or it made no difference."]
    text = f"The cache served {statement.bill.hit_rate:.1%} of input tokens. Savings are net of write premiums."
    return [text, usage.savings_by_day(settle(statement.ledger.regrouped(["day"])))]


def _calls(statement: Statement) -> Usage:
    if statement.calls is None:
        raise InputError(f"the usage has over {MAX_REPLAYED:,} rows, which is too many to replay here.")
    if statement.calls.table.summed().any():
        raise InputError("it needs a log of single calls, and this usage is summed.")
    return statement.calls


def _misses(statement: Statement) -> Parts:
    explanation = explanation_of(_calls(statement), statement.ledger.tariff)
    return [explanation.verdict(), explanation.cause_grid()]


def _advice(statement: Statement) -> Parts:
    advice = advice_on(_calls(statement), statement.ledger.tariff)
    segments = advice.segment_grid()
    notes = [note for note in advice.recorded.assumptions if note not in statement.bill.assumptions]
    shown = segments.first(_MOST_ROWS, "They cost the least.")
    return [advice.verdict(), advice.option_grid(), *shown, Notes("How this was estimated", notes)]


def _variance(statement: Statement) -> Parts:
    after = statement.period.rpartition(" ")[2][:7]
    before = str(date.fromisoformat(f"{after}-01") - timedelta(1))[:7] if after[:1].isdigit() else ""
    if (before,) not in {key for key, _ in statement.history.regrouped(["month"]).lines} or not before:
        raise InputError("it needs usage in two months that follow one another.")
    variance = variance_of(statement.history, before, after)
    partly = "A month that the usage covers only in part shows as lower volume."
    return [variance.verdict(), finance.waterfall(variance), variance.grid(), partly]


def _reconciliation(statement: Statement) -> Parts:
    if statement.reconciliation is None:
        raise InputError("no invoice was given.")
    found = statement.reconciliation
    return [
        found.verdict(),
        Notes("Findings", found.findings),
        *found.grid(only_differences=True).first(4 * _MOST_ROWS, "The workbook has them all."),
    ]


def _assumptions(statement: Statement) -> Parts:
    bill = statement.bill
    lists = {
        "Not priced": [str(line) for line in bill.unpriced],
        "Not read": bill.problems,
        "Assumed": bill.assumptions,
    }
    notes = [
        Notes(
            title,
            [*items[:_MOST_ROWS], *([f"... and {len(items) - _MOST_ROWS:,} more."] if len(items) > _MOST_ROWS else [])],
        )
        for title, items in lists.items()
    ]
    return [
        *notes,
        "Costs are computed from token counts and dated prices, before tax and credits. Latency is not priced.",
    ]


def _sources(statement: Statement) -> Parts:
    rows = [[e.model, e.start, e.confidence, e.checked, e.source] for e in statement.bill.entries]
    return [Grid(["model", "price from", "confidence", "checked", "source"], rows, labels=5)]


_SECTIONS: dict[str, Callable[[Statement], Parts]] = {
    "Spend": _spend,
    "Showback": _showback,
    "Savings": _savings,
    "Misses": _misses,
    "Advice": _advice,
    "Variance": _variance,
    "Reconciliation": _reconciliation,
    "Assumptions": _assumptions,
    "Price sources": _sources,
}
_HEADLINES = ("Reconciliation", "Advice", "Variance")
