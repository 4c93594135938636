import contextlib
import io
import zipfile
from datetime import datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from costmodel import InputError, bill, read_usage, sample_usage
from costmodel.usage.tables import delimited

CLEAN = """time,model,uncached_input,cache_read,output,team
2026-09-15T12:00:00Z,claude-sonnet-4-6,1234,20000,37,café
2026-09-03T08:30:00Z,claude-sonnet-4-6,5,1000000,,ops
"""
TOKENS = {"uncached_input": 1239, "cache_read": 1_020_000, "output": 37}


def german(text):
    text = text.replace(",", ";").replace("1234", "1.234").replace("20000", "20.000").replace(";37;", ";37,0;")
    return text.replace("2026-09-15T12:00:00Z", "15.09.2026 12:00").replace("2026-09-03T08:30:00Z", "03.09.26 08:30")


SAVED = {
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "GBK": CLEAN.replace("output,team", "output,team,备注")
    .replace("café", "café,客服")
    .replace("ops", "ops,搜索")
    .encode("gbk"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "German": "sep=;\n" + german(CLEAN),
    "thousands": CLEAN.replace("1234", '"1,234"').replace("20000", '"20,000"').replace("1000000", "1 000 000"),
    "wide digits and split accents": CLEAN.replace("1234", "１，２３４").replace("é", "e\u0301"),
    "floats": CLEAN.replace(",37,", ",37.0,").replace("1000000", "1.00E+06"),
    "titles and blanks": "Usage, September\n\n" + CLEAN.replace("\n", "\n,,,,,\n\n") + "Exported by finance\n",
    "header case": CLEAN.replace("uncached_input,cache_read,output", " Uncached Input ,CACHE-READ,Output"),
    "US dates": CLEAN.replace("2026-09-15T12:00:00Z", "9/15/2026 12:00 PM").replace(
        "2026-09-03T08:30:00Z", "9/3/26 8:30 AM"
    ),
    "named months": CLEAN.replace("2026-09-15T12:00:00Z", "15-Sep-2026 12:00").replace(
        "2026-09-03T08:30:00Z", '"Sep 3, 2026"'
    ),
    "serial and epoch": CLEAN.replace("2026-09-15T12:00:00Z", "46280.5").replace(
        "2026-09-03T08:30:00Z", "1788424200000"
    ),
    "total row": CLEAN + "Total,,1239,1020000,37,\n",
    "joined files": CLEAN.replace("2026-09-03", CLEAN.split("\n")[0] + "\n2026-09-03"),
    "trailing commas": CLEAN.replace("\n", ",,\n"),
}


def summary(result):
    return result.tokens, result.problems, [tuple(group.keys.values()) for group in result.groups]


EXPECTED = (TOKENS, (), [("2026-09-03", "ops"), ("2026-09-15", "café")])


@pytest.mark.parametrize("how", SAVED)
def test_a_csv_as_people_save_it(write, how):
    assert summary(bill(write("usage.csv", SAVED[how]), "day,team")) == EXPECTED


def test_a_workbook_with_a_cover_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Data")
    sheet.append(["September usage"])
    sheet.append([None, "Time", "Model", "Uncached input", "Cache read", "Output", "Team"])
    sheet.append([None, datetime(2026, 9, 15, 12), "claude-sonnet-4-6", "1,234", 20_000, 37, "café"])
    sheet.append([None, datetime(2026, 9, 3), None, 5, 10**6, None, "ops"])
    sheet.merge_cells("C3:C4")
    book.save(path := tmp_path / "usage.xlsx")
    assert summary(bill(path, "day,team")) == EXPECTED
    assert bill(path).complete
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="sheet=Data "):
        bill(path)
    assert bill(path, columns="sheet=Data").tokens == TOKENS


@pytest.mark.parametrize("dates", [None, ["time"]])
def test_frames_and_parquet(tmp_path, dates):
    frame = pd.read_csv(io.StringIO(CLEAN), parse_dates=dates)
    frame.to_parquet(path := tmp_path / "usage.parquet")
    for source in (
        frame,
        path,
        frame.set_index("time"),
        frame.convert_dtypes(),
        frame.astype(object),
        read_usage(path),
    ):
        assert summary(bill(source, "day,team")) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message", "cure"),
    [
        ("time,model,output\n03/04/2026,gpt-5,7\n", "day/month or month/day", "dates=dmy"),
        ("model;output\ngpt-5;7,000\n", "decimal mark is ambiguous", "decimal=comma"),
        (
            "model,input,cached,output\ngpt-5,9,9,7\n",
            "input, cached is ambiguous",
            "input_with_cache=input,cache_read=cached,output=output",
        ),
        (
            "model,input_tokens,cache_read,output_tokens\ngpt-5,9,2,7\n",
            "whether input_tokens includes cache_read",
            "uncached_input=input_tokens,output=output_tokens",
        ),
        ("model,output,cache_raed\ngpt-5,7,2\n", "cache_raed is ambiguous", "cache_read=cache_raed"),
    ],
)
def test_an_ambiguity_is_named_and_has_a_cure(write, text, message, cure):
    with pytest.raises(InputError, match=message):
        bill(write("usage.csv", text))
    assert bill(write("usage.csv", text), columns=cure).tokens["output"] == 7


@pytest.mark.parametrize(
    "bad",
    [
        "2026-09-16,gpt-5,-1,0,0,x",
        "2026-09-16,gpt-5,1.5,0,0,x",
        "2026-09-16,gpt-5,lots,0,0,x",
        "2026-09-16,gpt-5,N/A,0,0,x",
        "2026-09-16,gpt-5,NULL,0,5,x",
        "2026-09-16,gpt-5,,,,x",
        ",gpt-5,1239,1020000,37,Total",
        '2026-09-16,gpt-5,1,0,0,"Hamlet\n2026-09-17,gpt-5,1,0,0,x\n',
        '2026-09-16,gpt-5,1,0,0,"Hamlet\n2026-09-17,gpt-5,1,0,0,a disk of 5"\n',
        "2026-09-16,gpt-5,1",
        "never,gpt-5,1,0,0,x",
    ],
)
def test_a_bad_row_is_left_out_and_named(write, bad):
    result = bill(write("usage.csv", CLEAN + bad))
    assert result.tokens == TOKENS
    assert "usage.csv, line 4" in result.problems[0]


def test_openais_export_with_an_idle_day(write):
    text = (
        "start_time,end_time,start_time_iso,end_time_iso,num_model_requests,model,batch,input_tokens,output_tokens,"
        "input_cached_tokens,input_cache_write_tokens,input_cache_write_12h_tokens,input_uncached_tokens\n"
        "1793491200,1793577600,x,x,37.0,gpt-6.1-sol,False,12000.0,500.0,4000.0,7000.0,4000.0,1000.0\n"
        "1793491200,1793577600,x,x,2.0,gpt-6.1-sol,True,1000000.0,0.0,0.0,0.0,0.0,1000000.0\n"
        "1793577600,1793664000,x,x,,,,,,,,,\n"
    )
    result = bill([write("a.csv", text), write("copy.csv", text)])
    assert (result.requests, result.cost, result.complete) == (39, Decimal("1.0349"), True)


def deepseek_zip(write, cost="3.008"):
    day = "u1,2026-09-15T00:00:00+08:00,2026-09-16T00:00:00+08:00,deepseek-flash"
    rows = [("input_cache_miss_tokens", "0.000002", 10**6), ("input_cache_miss_tokens", "0.000001", 10**6)]
    rows += [("output_tokens", "0.000008", 1000), ("request_count", "", 40)]
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        lines = "".join(f"{day},ci,sk-12345***6789,{kind},{price},{amount}\n" for kind, price, amount in rows)
        archive.writestr(
            "amount-2026-9.csv",
            "\ufeffuser_id,start_time_iso,end_time_iso,model,api_key_name,api_key,type,price,amount\n" + lines,
        )
        archive.writestr(
            "cost-2026-9.csv",
            f"\ufeffuser_id,start_time_iso,end_time_iso,model,wallet_type,cost,currency\n{day},Paid,{cost},CNY\n",
        )
    return write("usage.zip", data.getvalue())


def test_deepseeks_zip_takes_its_window_from_its_prices(write):
    result = bill(deepseek_zip(write), "day", "Asia/Shanghai", currency="CNY")
    assert (result.requests, result.cost, result.complete) == (40, Decimal("3.008"), True)
    assert [group.keys["day"] for group in result.groups] == ["2026-09-15"]
    assert not any(private in read_usage(deepseek_zip(write)).to_csv() for private in ("u1", "12345"))


def test_the_sample_says_that_it_is_generated_and_is_the_same_each_time():
    assert "generated sample" in bill(sample_usage()).assumptions[0]
    assert sample_usage().equals(sample_usage())


@given(
    st.lists(
        st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 4), st.text('",;\n\r\t.-0e/ \0é', max_size=3)), max_size=4
    )
)
def test_a_fuzzed_csv_gives_a_bill_or_a_message(tmp_path_factory, edits):
    text = CLEAN
    for at, length, junk in edits:
        text = text[:at] + junk + text[at + length :]
    (path := tmp_path_factory.getbasetemp() / "fuzz.csv").write_bytes(text.encode())
    with contextlib.suppress(InputError):
        assert min(bill(path, "day").tokens.values(), default=0) >= 0


@pytest.mark.parametrize("cell", ["#N/A", "=1+1"])
def test_a_spreadsheet_error_or_an_uncalculated_formula_is_not_zero(tmp_path, cell):
    book = openpyxl.Workbook()
    for row in (["model", "uncached_input", "output"], ["gpt-5", cell, 1], ["gpt-5", 5, None]):
        book.active.append(row)
    book.save(path := tmp_path / "usage.xlsx")
    assert "line 2" in bill(path).problems[0]


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("model,in,out,cached\ngpt-5,1,1,9\n", "uncached_input=in", "ambiguous"),
        ("model,uncached_input,generated_tokens\ngpt-5,1,9\n", None, "ambiguous"),
        ("model,cache_read,output\ngpt-5,1,9\nmodel,output,cache_read\ngpt-5,9,1\n", None, "another order"),
    ],
)
def test_a_count_is_never_dropped_or_swapped_quietly(write, text, columns, message):
    with pytest.raises(InputError, match=message):
        bill(write("usage.csv", text), columns=columns)


def test_other_column_habits(write):
    assert bill(write("a.csv", "[Internal]\nDate,Time,model,output\n15.09.2026,23:30,gpt-5,7\n"), "hour").groups[
        0
    ].keys == {"hour": "2026-09-15T23"}
    assert (
        bill(
            write("b.csv", "model,prompt_tokens,completion_tokens,cache_hit\ngpt-5,9,1,False\ngpt-5,9,1,True\n")
        ).requests
        == 1
    )
    assert bill(write("c.csv", "model,calls,uncached_input\ngpt-5.4,500,2000000\n")).cost == 5


def test_bare_dates_stay_dates_in_a_dataframe():
    frame = pd.DataFrame({"time": pd.to_datetime(["2026-10-01"]), "model": ["gpt-5"], "output": [1]})
    assert bill(frame, "month", "America/New_York").groups[0].keys == {"month": "2026-10"}


@pytest.mark.parametrize(("other", "total"), [([1, 5, 7], 13), ([2, 5], 1 + 3 + 2 + 5)])
def test_an_exports_last_day_gives_way_only_to_the_same_accounts(write, other, total):
    def export(name, counts, flag):
        rows = "".join(f"{1789430400 + 86400 * i},gpt-5,{flag},{n and 1},{n}\n" for i, n in enumerate([*counts, ""]))
        return write(name, "start_time,model,batch,num_model_requests,input_tokens\n" + rows)

    assert (
        bill([export("a.csv", [1, 3], "False"), export("b.csv", other, "FALSE")], overlap="separate").input_tokens
        == total
    )


def test_a_cell_may_hold_lines_of_prose_and_a_tag_may_be_its_columns_name(write):
    text = 'time,model,output,note,team,project\n2026-09-16,gpt-5,7,"Yes, no,\n1, 2 or 3,\nmaybe",team,project\n'
    result = bill(write("usage.csv", text))
    assert (result.tokens, result.complete) == ({"output": 7}, True)


@pytest.mark.parametrize("stray", ["XFD1048576", "A1048576", "XFD3"])
def test_a_stray_cell_far_from_the_data_changes_nothing(tmp_path, stray):
    book = openpyxl.Workbook()
    for row in (["time", "model", "output"], ["2026-09-15", "gpt-5", 7], [], ["2026-09-15", "gpt-5", "#N/A"]):
        book.active.append(row)
    book.active[stray] = "checked"
    book.save(path := tmp_path / "usage.xlsx")
    result = bill(path)
    assert result.tokens == {"output": 7}
    assert ["line 4" in problem for problem in result.problems] == [True]


ODD_LINES = [
    "",
    "Total,,5,5,5,",
    CLEAN.split("\n")[0],
    "2026-09-16T01:00:00Z,gpt-5,N/A,0,0,x",
    '2026-09-16T01:00:00Z,gpt-5,"1,234",,2.0,"a,b"',
    '2026-09-16T01:00:00Z,gpt-5,1,2,3,"two\nlines"',
    "2026-09-16T01:00:00Z,gpt-5,-1,2,3,x",
    "2026-09-16T01:00:00Z,,1,2,3,x",
    ",gpt-5,1,2,3,Total",
    "15.09.2026 12:00,gpt-5,1,2,3,x",
    "2026-09-16T01:00:00Z,gpt-5,1,2",
]


@given(st.lists(st.sampled_from(CLEAN.splitlines()[1:] * 9 + ODD_LINES), max_size=14), st.sampled_from([150, 2**20]))
def test_arrow_and_the_row_by_row_reader_agree(tmp_path_factory, lines, block):
    (path := tmp_path_factory.getbasetemp() / "either.csv").write_text(CLEAN + "\n".join(lines), "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", block)
        slow = bill(path, "day")
        patch.setattr(delimited, "SMALLEST_FOR_ARROW", 0)
        quick = bill(path, "day")
    assert quick.to_frame().equals(slow.to_frame())
    assert sorted(problem.split(":")[0] for problem in quick.problems) == sorted(p.split(":")[0] for p in slow.problems)
