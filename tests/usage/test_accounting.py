"""Nothing that might be usage is left out of a total that is marked complete."""

import bz2
import json
import lzma
import tarfile
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from costmodel import InputError, bill, read_usage
from costmodel.usage import workers
from tests.usage.test_faults import CASES

USAGE = {"prompt_tokens": 100_000, "completion_tokens": 1000}
CALL = {"id": "c0", "object": "chat.completion", "created": 1789473600, "model": "gpt-5.4", "usage": USAGE}
COST = Decimal("0.265")  # 100,000 at 2.50 and 1,000 at 15
OTHER = CALL | {"id": "c1"}
CHUNK = OTHER | {"object": "chat.completion.chunk", "usage": None}


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("b.jsonl", [OTHER | {"usage": USAGE | {"context_cache_tokens": 9}}], "context_cache_tokens"),
        ("b.jsonl", [OTHER | {"usage": USAGE | {"total_tokens": 120_000}}], "do not add up"),
        ("b.jsonl", [OTHER | {"usage": USAGE | {"total_tokens": 7}}], "do not add up"),
        ("b.jsonl", [OTHER | {"usage": USAGE | {"cached_tokens": 5, "prompt_cache_hit_tokens": 6}}], "disagree"),
        ("b.jsonl", [OTHER | {"usage": USAGE | {"prompt_tokens_details": {"audio_tokens": 5}}}], "audio"),
        ("b.jsonl", [{"response": OTHER, "cached_tokens": 64}], "cached_tokens"),
        ("b.jsonl", [OTHER | {"usage": None}], "no usage"),
        ("b.jsonl", [CHUNK, CHUNK], "never gives its final usage"),
        ("b.jsonl", [{"llm": "gpt-5.4", "tokens": {"sent": 5000}}], "no known layout"),
        ("b.jsonl", [{"llm": "gpt-5.4", "in": 5000, "out": 9}], "no known layout"),
        ("b.log", "12:00:01 INFO done, prompt_tokens=5000\n", "no known layout"),
        ("b.csv", "llm,in,out\ngpt-5.4,5000,9\n", "not a known usage layout"),
        ("b.csv", "2026-09-15,gpt-5.4,5000,9\n", "not a known usage layout"),
        ("b.csv", "model,uncached_input,output,tool_tokens\ngpt-5.4,1,1,5\n", "tool_tokens"),
        ("b.csv", "2026-09-15,gpt-5.4,5,9\ntime,model,cache_read,output\n2026-09-15,gpt-5,1,1\n", "above the header"),
        ("b.csv", 'time,response\n2026-09-15,"{""usage"": {""prompt_tokens"": 5}}"\n', "as text"),
        ("b.csv", "Tokens in thousands\nmodel,output\ngpt-5,2\n", "thousands"),
        ("b.csv", "model,output,unit\ngpt-5,2,1K tokens\n", "thousands"),
        ("b.csv", "model,input_tokens,Ausgabe\ngpt-5,2,7\n", "ausgabe"),
        (
            "b.csv",
            "date,team,model,output\n2026-09-01,a,gpt-5,1\n2026-09-01,b,gpt-5,2\n2026-09-01,,gpt-5,3\n",
            "a total",
        ),
        ("b.json", [{"has_more": True, "data": [{"start_time": 1789430400, "results": []}]}], "more pages"),
    ],
    ids=range(21),
)
def test_what_is_not_understood_is_named(write, name, content, named):
    write("logs/a.jsonl", [CALL])
    result = bill(write(f"logs/{name}", content).parent)
    assert not result.complete
    assert named in result.problems[0]


def test_a_bundle_that_is_not_unpacked_is_named(write):
    log = write("logs/a.jsonl", [CALL])
    with tarfile.open(log.with_name("old.tar.gz"), "w:gz") as bundle:
        bundle.add(log, "a.jsonl")
    assert "Unpack" in bill(log.parent).problems[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("settings.json", '{"theme": "dark", "max_tokens": 4096, // a comment\n "access_token": "12ab"}'),
        ("teams.csv", "project,team,headcount\nsearch,Discovery,12\n"),
        ("app.py", "usage = dict(prompt_tokens=100)\n"),
        ("app.log", "2026-09-15 12:00:01 INFO refreshed the token in 12 ms\n"),
        ("logo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"),
        ("empty.jsonl", ""),
        ("b.jsonl", [{"error": {"type": "rate_limit"}, "request": {"model": "gpt-5.4", "max_tokens": 9}}]),
        ("b.jsonl", [{"response": CALL, "total_tokens": 101_000, "latency_ms": 812, "tokens_per_second": 41}]),
        ("b.jsonl", [CALL | {"usage": USAGE | {"new_kind_of_tokens": 0}}]),
        ("b.jsonl", [CHUNK | {"id": "c0"}, CHUNK | {"id": "c0", "created": 1789473601, "usage": USAGE}]),
    ],
    ids=range(10),
)
def test_what_is_harmless_or_unrelated_is_not(write, name, content):
    write("logs/a.jsonl", [CALL])
    result = bill(write(f"logs/{name}", content).parent)
    assert (result.cost, result.problems) == (COST, ())


def test_numeric_tags_are_not_counts(write):
    header = "model,uncached_input,output,user_id,latency_ms,max_tokens,prompt_version,output_cost"
    assert bill(write("a.csv", f"{header}\ngpt-5.4,100000,1000,7,812,4096,3,1\n")).complete


def test_logs_are_found_by_their_content(write):
    def line(number):
        return json.dumps(CALL | {"id": f"c{number}"}).encode() + b"\n"

    files = {
        "api.jsonl.1": line(1),
        "api-2026-09-15": line(2),
        "api.log": b"2026-09-15 12:00:00,5 INFO started\n2026-09-15 12:00:01,5 INFO " + line(3),
        "api.jsonl.zst": pa.compress(line(4), "zstd", asbytes=True),
        "api.2.bz2": bz2.compress(line(5)),
        "api.3.xz": lzma.compress(line(6)),
        "table.txt": b"model\tuncached_input\toutput\ngpt-5.4\t100000\t1000\n",
    }
    paths = [write(f"logs/{name}", content) for name, content in files.items()]
    result = bill(paths[0].parent)
    assert (result.cost, result.complete) == (7 * COST, True)


@pytest.mark.parametrize("as_table", [False, True])
@pytest.mark.parametrize(
    ("usage", "plain", "output"),
    [
        ({"prompt_tokens": 100, "cached_tokens": 60, "completion_tokens": 5, "total_tokens": 105}, 40, 5),
        ({"prompt_tokens": 100, "cached_tokens": 60, "completion_tokens": 5, "total_tokens": 165}, 100, 5),
        ({"input_tokens": 100, "cache_read_input_tokens": 60, "output_tokens": 5, "total_tokens": 105}, 40, 5),
        ({"input_tokens": 10, "cache_read_input_tokens": 60, "output_tokens": 5, "total_tokens": 15}, 10, 5),
        ({"input_tokens": 100, "cache_read_tokens": 60, "output_tokens": 5, "total_tokens": 165}, 100, 5),
        (
            {
                "prompt_tokens": 99,
                "cached_tokens": 60,
                "completion_tokens": 5,
                "reasoning_tokens": 3,
                "total_tokens": 107,
            },
            39,
            8,
        ),
    ],
)
def test_the_records_own_total_is_followed(usage, plain, output, as_table):
    result = bill(pd.DataFrame([usage | {"model": "gpt-5"}]) if as_table else {"model": "gpt-5", "usage": usage})
    assert (result.tokens, result.complete) == ({"uncached_input": plain, "cache_read": 60, "output": output}, True)


def test_geminis_thinking_is_what_its_total_has_beyond_the_rest():
    result = bill({"model": "gemini-2.5-pro", "usage": USAGE | {"total_tokens": 101_500}})
    assert (result.tokens["output"], result.complete) == (1500, True)


def test_a_partial_map_adds_to_what_is_recognised_and_a_typo_is_named(write):
    file = write("a.csv", "model,prompt_tokens,completion_tokens,reused\ngpt-5.4,10000,100000,8000\n")
    assert bill(file, columns="cache_read=reused").cost == Decimal("1.507")
    with pytest.raises(InputError, match=r"no column 'resued'\. Did you mean reused"):
        bill(file, columns="cache_read=resued")
    assert bill(CALL | {"usage": USAGE | {"x": 80_000}}, columns="cache_read=x").cost == Decimal("0.085")


def test_a_lifetime_that_a_price_file_adds_is_billed(write):
    prices = "schema: 1\nprovider: anthropic\ncache: {read: 0.1x, lifetimes: {5m: {write: 1.25x}, 24h: {write: 3x}}}\n"
    usage = {
        "input_tokens": 0,
        "cache_creation_input_tokens": 10**5,
        "cache_creation": {"ephemeral_24h_input_tokens": 10**5},
    }
    message = {"id": "m", "type": "message", "model": "claude-sonnet-4-6", "usage": usage}
    for record in (message, {"type": "assistant", "sessionId": "s", "message": message}):
        assert bill(record, prices=write("p.yaml", prices)).costs["cache_write_24h"] == Decimal("0.9")
        assert not bill(record).complete


@pytest.mark.parametrize(
    ("category", "output", "cost"), [("cyber", 0, "0"), (None, 0, "0"), ("bio", 0, "0.3"), ("cyber", 1000, "0.315")]
)
def test_a_refusal_is_free_only_before_any_output_and_in_some_categories(category, output, cost):
    message = {"id": "m", "type": "message", "model": "claude-sonnet-4-6", "stop_reason": "refusal"}
    message |= {"stop_details": {"category": category}, "usage": {"input_tokens": 10**5, "output_tokens": output}}
    for record in (message, {"type": "assistant", "sessionId": "s", "message": message}):
        assert bill(record).cost == Decimal(cost)


def test_fees_outside_usage_are_billed_or_unpriced():
    searches = [{"type": "web_search_call", "action": {"type": kind}} for kind in ("search", "search", "open_page")]
    response = {"object": "response", "model": "gpt-5.4", "usage": {"input_tokens": 0}, "output": searches}
    assert bill(response).cost == Decimal("0.02")
    assert bill(response | {"tool_usage": {"web_search": {"num_requests": 5}}}).cost == Decimal("0.05")
    assert bill(response | {"output": [{"type": "image_generation_call"}]}).unpriced[0].tokens == {"paid_tool_calls": 1}
    grounded = {"modelVersion": "gemini-2.5-pro", "usageMetadata": {"promptTokenCount": 5}}
    grounded["candidates"] = [{"groundingMetadata": {"webSearchQueries": ["a", "b"]}}]
    assert bill(grounded).unpriced[0].tokens == {"web_searches": 2}


@pytest.mark.parametrize(
    ("column", "when"), [("month", "2026-09"), ("month", "2026-09-01"), ("date", "Sep 2026"), ("week", "2026-09-07")]
)
def test_a_longer_period_is_a_sum(write, column, when):
    result = bill(write("a.csv", f"{column},model,uncached_input\n{when},gpt-5.4,400000\n"), "month")
    assert (result.cost, result.groups[0].keys) == (1, {"month": "2026-09"})


def test_a_days_row_that_could_be_one_long_prompt_is_a_question(write):
    file = write("a.csv", "date,model,uncached_input\n2026-09-15,gpt-5.4,400000\n")
    with pytest.raises(InputError, match="rows=sums"):
        bill(file)
    for source in (file, read_usage(file)):
        assert [bill(source, columns=f"rows={answer}").cost for answer in ("sums", "calls")] == [1, 2]
    assert bill(write("b.csv", "date,model,uncached_input\n2026-09-15,gpt-5.4,4000\n")).cost == Decimal("0.01")
    assert (
        bill(write("c.csv", "date,model,uncached_input\n2026-09-15,gpt-5.4,400000\n2026-09-16,gpt-5.4,4000000\n")).cost
        == 11
    )


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_zone_is_asked_for_only_where_the_answer_depends_on_it(write, as_frame):
    def usage(model):
        file = write("a.csv", f"time,model,uncached_input\n2026-09-30 20:00,{model},100000\n")
        return pd.read_csv(file, parse_dates=["time"]) if as_frame else file

    assert bill(usage("gpt-5.4"), "day").complete
    for model, options in (("deepseek-v4-pro", {}), ("gpt-5.4", {"by": "day", "tz": "Asia/Shanghai"})):
        with pytest.raises(InputError, match="zone=UTC"):
            bill(usage(model), **options)
    zones = ("UTC", "Asia/Shanghai")
    hours = [bill(usage("gpt-5.4"), "hour", "Asia/Shanghai", columns=f"zone={z}").groups[0].keys["hour"] for z in zones]
    assert hours == ["2026-10-01T04", "2026-09-30T20"]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Auckland", "Etc/GMT+12"])
def test_a_bare_date_stays_on_its_day(write, zone):
    file = write("a.csv", "date,model,output\n2026-09-30,gpt-5,1\n")
    assert bill(file, "day", zone).groups[0].keys == {"day": "2026-09-30"}


def test_an_export_and_a_log_of_the_same_day_are_a_question(write):
    write("logs/a.jsonl", [CALL])
    export = "start_time,model,num_model_requests,input_tokens\n1789430400,{},9,400000\n"
    with pytest.raises(InputError, match="--overlap"):
        bill(logs := write("logs/b.csv", export.format("gpt-5.4")).parent)
    assert [bill(logs, overlap=answer).cost for answer in ("copies", "separate")] == [1, 1 + COST]
    assert bill(write("logs/b.csv", export.format("gpt-5")).parent).cost == Decimal("0.5") + COST


def test_rows_of_tables_are_matched_by_id_but_not_by_row_number(write):
    def tables(name):
        return [write(f"{n}.csv", f"request_id,time,model,output\n{name},2026-09-1{n}T10:00Z,gpt-5,7\n") for n in "12"]

    assert [bill(tables(name)).requests for name in ("req_01AbC", "1")] == [1, 2]


RECORDS = [record for case in CASES for record in case["records"] if "file" not in record]
RECORDS += [CALL | {"usage": None}, CHUNK, {"llm": "gpt-5", "tokens": {"sent": 5}}, {"model": "gpt-5", "output": 7}]
RECORDS += [OTHER | {"created": 0, "time": "2026-09-16T10:00Z"}, OTHER | {"usage": USAGE | {"more": 2}}]
RECORDS += [
    {"object": "response", "model": "gpt-5", "usage": {"input_tokens": 7}, "output": [{"type": kind}]}
    for kind in ("message", "web_search_call")
]


@given(st.lists(st.sampled_from(RECORDS), min_size=1, max_size=3), st.randoms(use_true_random=False))
def test_stacked_lines_bill_as_single_records_do(tmp_path_factory, kinds, chance):
    records = [CALL] + [
        json.loads(json.dumps(chance.choice(kinds)).replace('"id": "', f'"id": "{n}')) for n in range(90)
    ]
    (path := tmp_path_factory.getbasetemp() / "stacked.jsonl").write_text(
        "".join(f"{json.dumps(r)}\n" for r in records)
    )
    stacked, single = (bill(source, "model,day") for source in (path, records))
    assert stacked.to_frame().equals(single.to_frame())
    assert (stacked.complete, stacked.reported_cost) == (single.complete, pytest.approx(single.reported_cost))


def test_a_log_that_is_split_among_workers_keeps_its_streams_and_line_numbers(write, monkeypatch):
    start = {"type": "message_start", "message": {"id": "m", "model": "gpt-5.4", "usage": {"input_tokens": 0}}}
    calls = [CALL | {"id": f"c{n % 4000}"} for n in range(5000)]
    lines = [
        *calls[:9],
        start,
        *calls[9:],
        {"type": "message_delta", "usage": {"output_tokens": 1000}},
        CALL | {"usage": None},
    ]
    monkeypatch.setattr(workers, "TASK_BYTES", 2**17)
    result = bill(write("a.jsonl", lines), workers=2)
    assert result.cost == 4000 * COST + Decimal("0.015")
    assert ["line 5003" in problem for problem in result.problems] == [True]


@pytest.mark.parametrize("row", ["2026-09-15,Subtotal,gpt-5", "2026-09-15,Daily total,gpt-5", ",Total,gpt-5", ",,"])
def test_a_total_that_adds_up_the_rows_above_it_is_left_out(write, row):
    rows = f"2026-09-15,a,gpt-5,1000,100\n2026-09-15,b,gpt-5,2000,200\n{row},3000,300\n"
    result = bill(write("a.csv", "date,team,model,input_tokens,output_tokens\n" + rows))
    assert (result.tokens, result.complete) == ({"uncached_input": 3000, "output": 300}, True)


def test_a_log_and_a_table_of_the_same_calls(write):
    log, name = write("a.jsonl", [CALL | {"id": "chatcmpl-9f2Kd81LmQ"}]), "chatcmpl-9f2Kd81LmQ"
    header = "time,model,prompt_tokens,completion_tokens,id\n"
    assert bill([log, write("b.csv", f"{header}2026-09-15T12:00:03Z,gpt-5.4,100000,1000,{name}\n")]).cost == COST
    for when in ("2026-09-15T12:00:00Z", "2026-09-15"):
        files = [log, write("b.csv", f"{header}{when},gpt-5.4,100000,1000,\n")]
        with pytest.raises(InputError, match="--overlap"):
            bill(files)
        assert [bill(files, overlap=answer).cost for answer in ("copies", "separate")] == [COST, 2 * COST]


def test_a_map_for_a_table_leaves_a_providers_own_usage_alone(write):
    usage = {"input_tokens": 1000, "cache_read_input_tokens": 500}
    files = [write("a.csv", "model,input_tokens,cached_tokens\ngpt-5,1000,600\n"), {"model": "gpt-5", "usage": usage}]
    assert bill(files, columns="input_with_cache=input_tokens").tokens["uncached_input"] == 1400


def test_other_ways_to_say_sums_tiers_and_lifetimes(write):
    assert bill(write("a.csv", "hour,model,uncached_input\n2026-09-15 01:00,gpt-5.4,400000\n")).cost == 1
    assert bill({"requests": 10, "model": "gpt-5.4", "usage": {"input_tokens": 400_000}}).cost == 1
    for column, value, cost in (
        ("is_batch", "true", "0.1875"),
        ("tier", "batch", "0.1875"),
        ("tier", "pro", "0.375"),
        ("ttl", "1h", "0.6"),
    ):
        assert bill({"model": "claude-sonnet-4-6", "cache_write": 10**5, column: value}).cost == Decimal(cost)


def test_a_second_response_in_a_record_counts_unless_it_is_a_copy():
    assert [bill({"response": CALL, "fallback": other}).cost for other in (OTHER, CALL)] == [2 * COST, COST]


def test_geminis_chunks_with_no_id_count_once(write):
    def chunk(output, **end):
        usage = {"promptTokenCount": 1000, "candidatesTokenCount": output}
        return {"candidates": [{"content": {}, **end}], "usageMetadata": usage, "modelVersion": "gemini-2.5-pro"}

    result = bill(write("a.jsonl", [chunk(10), chunk(50), chunk(100, finishReason="STOP")] * 20))
    assert (result.tokens, result.complete) == ({"uncached_input": 20_000, "output": 2000}, True)
    assert not bill([CALL, chunk(10)]).complete


@pytest.mark.parametrize("name", ["input_tokens", "output_tokens"])
def test_a_responses_null_count_is_not_zero(name):
    usage = {"input_tokens": 1200, "cache_read_input_tokens": 5000, "output_tokens": 30} | {name: None}
    result = bill([{"type": "message", "model": "claude-sonnet-4-6", "usage": usage}])
    assert f"its {name} is null" in result.problems[0]
