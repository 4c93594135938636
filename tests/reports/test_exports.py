import csv
import json
import shutil
import subprocess
from decimal import Decimal

import openpyxl
import pytest

from costmodel import InputError, report, sample_usage
from costmodel.reports import focus
from tests.finance.test_finance import CONSOLE, calls

HOSTILE = ['=HYPERLINK("x")', "</script><img src=x onerror=alert(1)>", "a*", "ab"]
ROWS = [
    row
    for i, team in enumerate(HOSTILE)
    for row in calls("09", i + 1, team=team, prompt="TOP SECRET", account_id="acct-777")
]
ROWS += calls("08", model=HOSTILE[1], team="sk-ant-api03-SECRETSECRET") + calls("08", model="claude-opus-5")
COST = 10 * 0.0088 + 10 * 0.022


def summary(path):
    rows = openpyxl.load_workbook(path, data_only=True)["Summary"].iter_rows(values_only=True)
    return {row[0]: row[1:4] for row in rows}


def recalculated(path):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    subprocess.run(
        ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", path.parent / "out", path], check=True
    )
    return summary(path.parent / "out" / path.name)


def test_the_workbook_recalculates_to_the_engines_totals_and_follows_a_rate(tmp_path):
    result = report(ROWS, path := tmp_path / "r.xlsx", by="team")
    stored = summary(path)
    assert stored["Total"] == pytest.approx((COST, float(result.cost_without_cache), float(result.savings)))
    book = openpyxl.load_workbook(path)
    assert {cell.data_type for sheet in book for row in sheet for cell in row if cell.value in HOSTILE} == {"s"}
    book.save(path)  # drops the stored values
    fresh = recalculated(path)
    for name in ("Total", "cache_read", "claude-opus-5", "2026-09", *HOSTILE):
        assert fresh[name] == pytest.approx(stored[name])
    next(row for row in book["Rates"] if (row[0].value, row[3].value) == ("claude-opus-5", "output"))[4].value = 125
    book.save(path)
    assert recalculated(path)["Total"][0] == pytest.approx(COST + 5000 * 100 / 1e6)


def test_the_focus_file_has_one_row_a_bucket_and_adds_up(tmp_path):
    report(ROWS, path := tmp_path / "r.csv", by="team", tz="Asia/Shanghai", period="2026-09")
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert (len(rows), sum(Decimal(row["BilledCost"]) for row in rows)) == (12, Decimal("0.088"))
    assert all(
        Decimal(row["PricingQuantity"]) * Decimal(row["ListUnitPrice"]) == Decimal(row["ListCost"]) for row in rows
    )
    assert {json.loads(row["Tags"])["team"] for row in rows} == set(HOSTILE)
    assert (rows[0]["ChargePeriodStart"], rows[0]["x_TimeZone"]) == ("2026-09-14T16:00:00Z", "Asia/Shanghai")


def test_a_models_name_is_not_a_formula_in_csv(tmp_path):
    report(calls("09", model=HOSTILE[0]), path := tmp_path / "r.csv")
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    assert {row["BilledCost"] for row in rows} == {""}


@pytest.mark.parametrize("kind", ["html", "csv", "xlsx"])
def test_exports_are_stamped_and_carry_no_secrets(tmp_path, kind):
    result = report(ROWS, path := tmp_path / f"r.{kind}", by="team,account_id", tz="Europe/Berlin")
    text = (
        str([list(sheet.values) for sheet in openpyxl.load_workbook(path)])
        if kind == "xlsx"
        else path.read_text("utf-8")
    )
    assert all(fact in text for fact in (result.prices_version, "2026-08-15 to 2026-09-15", "Europe/Berlin", "USD"))
    assert not any(secret in text for secret in ("SECRET", "acct-777"))


def test_a_closed_month_does_not_move_when_a_later_price_is_added(tmp_path, write):
    later = write(
        "p.yaml",
        "schema: 1\nprovider: anthropic\nmodels: {claude-sonnet-5: {prices: "
        "[{from: 2026-10-01, input: 9, output: 9, source: t, checked: 2026-10-01}]}}",
    )
    rows = calls("09") + calls("10")
    costs = [
        [report(rows, tmp_path / "r.csv", period=month, prices=p).cost for p in (None, later)]
        for month in ("2026-09", "2026-10")
    ]
    assert costs[0] == [Decimal("0.088")] * 2
    assert costs[1][0] != costs[1][1]


def test_a_failed_export_leaves_the_old_file_and_an_input_is_never_replaced(write, monkeypatch):
    old = write("r.csv", "model,output\ngpt-5,1\n")
    with pytest.raises(InputError, match="also an input"):
        report(old, old)
    monkeypatch.setattr(focus, "_charge", lambda *_: open("/nowhere/full"))  # noqa: PTH123, SIM115
    with pytest.raises(InputError, match="Cannot write"):
        report(ROWS, old)
    assert [path.read_text() for path in old.parent.iterdir()] == ["model,output\ngpt-5,1\n"]


def test_the_page_does_not_grow_with_the_calls_and_says_what_it_leaves_out(tmp_path):
    usage, sizes = sample_usage(), []
    for rows in (usage.iloc[::5], usage):
        report(rows, path := tmp_path / "r.html", by="thread")
        sizes.append(path.stat().st_size)
    assert abs(sizes[1] - sizes[0]) < 5000
    report(calls("09", requests=50), path)
    assert "Advice: it needs a log of single calls" in path.read_text("utf-8")


@pytest.mark.browser
def test_the_page_draws_offline_and_keeps_text_as_text(tmp_path, page):
    report(ROWS, path := tmp_path / "r.html", by="team")
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(path.as_uri())
    assert page.locator(".js-plotly-plot").count() == 3
    assert page.locator("img").count() == 0
    assert page.get_by_text(HOSTILE[1], exact=True).first.is_visible()
    assert fetched == [path.as_uri()]


def test_stray_files_leak_nothing_and_inputs_in_a_folder_are_safe(write, tmp_path):
    write("logs/keys.csv", "sk-ant-api03-TOPSECRET,TOPSECRET question\n")
    usage = write("logs/u.csv", "model,output\ngpt-5,1\ngpt-5,TOPSECRET\n")
    assert len(report(usage.parent, path := tmp_path / "r.html").problems) == 1
    assert "topsecret" not in path.read_text("utf-8").lower()
    with pytest.raises(InputError, match="also an input"):
        report(usage.parent, usage)


def test_a_period_names_undated_rows_and_reconciles_only_itself(write, tmp_path):
    invoice, rows = write("cost.csv", CONSOLE.format("0.05")), calls("08") + calls("09")
    report(rows, path := tmp_path / "r.html", period="2026-09", invoice=invoice)
    assert "Every line matches" in path.read_text("utf-8")
    result = report([*rows, {"model": "gpt-5", "output": 1}], tmp_path / "r.xlsx", period="2026-09", invoice=invoice)
    assert "no period includes them" in result.problems[0]


def test_a_report_shows_the_tags_that_it_is_grouped_by_unless_they_are_credentials(tmp_path):
    rows = calls("09", question_topic="refunds", authorization="Basic dXNlcg", vendorKey="0a1b.2c")
    report(rows, path := tmp_path / "r.csv", by="question_topic,authorization,vendorKey")
    text = path.read_text("utf-8")
    assert ("refunds" in text, "dXNlcg" in text, "0a1b" in text) == (True, False, False)
