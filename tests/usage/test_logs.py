import gzip
import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.transcripts import write_transcripts
from costmodel import InputError, bill, read_usage
from tests.usage.test_faults import CASES

CALL = {
    "id": "c1",
    "created": 1789473600,
    "model": "gpt-5-mini",
    "usage": {"prompt_tokens": 100, "completion_tokens": 5},
}
MESSAGE = {
    "id": "m",
    "type": "message",
    "model": "claude-sonnet-4-6",
    "usage": {"input_tokens": 10**6, "output_tokens": 0},
}


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        (
            {
                "promptTokenCount": 100,
                "cachedContentTokenCount": 60,
                "candidatesTokenCount": 5,
                "thoughtsTokenCount": 7,
                "toolUsePromptTokenCount": 3,
            },
            {"uncached_input": 43, "cache_read": 60, "output": 12},
        ),
        (
            {"total_input_tokens": 100, "total_cached_tokens": 60, "total_output_tokens": 5, "total_thought_tokens": 7},
            {"uncached_input": 40, "cache_read": 60, "output": 12},
        ),
        (
            {
                "inputTokens": 3,
                "cacheReadInputTokens": 60,
                "cacheWriteInputTokens": 9,
                "outputTokens": 5,
                "cacheDetails": [{"ttl": "1h", "inputTokens": 9}],
            },
            {"uncached_input": 3, "cache_read": 60, "cache_write_1h": 9, "output": 5},
        ),
        (
            {
                "prompt_tokens": 1566,
                "completion_tokens": 1518,
                "total_tokens": 3084,
                "prompt_tokens_details": {"cached_tokens": 1408},
                "completion_tokens_details": {"reasoning_tokens": 576},
            },
            {"uncached_input": 158, "cache_read": 1408, "output": 1518},
        ),
        (
            {
                "prompt_tokens": 194,
                "completion_tokens": 2,
                "prompt_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 100},
            },
            {"uncached_input": 94, "cache_write_5m": 100, "output": 2},
        ),
        (
            {
                "input_tokens": 23_000,
                "output_tokens": 1000,
                "iterations": [
                    {"type": "compaction", "input_tokens": 180_000, "output_tokens": 3500},
                    {"type": "message", "input_tokens": 23_000, "output_tokens": 1000},
                ],
            },
            {"uncached_input": 203_000, "output": 4500},
        ),
        ({"input_tokens": "12", "output_tokens": 37.0}, {"uncached_input": 12, "output": 37}),
    ],
)
def test_the_layout_decides_what_a_count_means(usage, tokens):
    assert bill({"model": "claude-sonnet-4-6", "usage": usage}).tokens == tokens


def test_batch_results_are_half_price():
    assert bill({"custom_id": "a", "result": {"type": "succeeded", "message": MESSAGE}}).cost == Decimal("1.5")


def test_sdk_objects():
    class Response:
        def model_dump(self, mode):
            return CALL

    assert bill([Response()]).tokens == {"uncached_input": 100, "output": 5}


def test_server_sent_events(write):
    events = [
        {"type": "message_start", "message": MESSAGE},
        {"type": "message_delta", "usage": {"output_tokens": 9, "input_tokens": None}},
    ]
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n"
    result = bill(write("stream.txt", text))
    assert (result.tokens, result.complete) == ({"uncached_input": 10**6, "output": 9}, True)


def test_otlp_spans_leave_out_the_agent_span_that_sums_them():
    def span(name, operation):
        values = {
            "gen_ai.operation.name": operation,
            "gen_ai.request.model": "gpt-5",
            "gen_ai.usage.input_tokens": "70",
        }
        attributes = [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]
        return {"spanId": name, "startTimeUnixNano": "1789473600000000000", "attributes": attributes}

    result = bill(
        {"resourceSpans": [{"scopeSpans": [{"spans": [span("a", "invoke_agent"), span("b", "chat")]}]}]}, "day"
    )
    assert (result.tokens, result.groups[0].keys) == ({"uncached_input": 70}, {"day": "2026-09-15"})


def test_overlapping_admin_reports_count_each_day_once(write):
    def day(number, tokens):
        result = {
            "model": "claude-sonnet-4-6",
            "uncached_input_tokens": tokens,
            "cache_creation": {"ephemeral_1h_input_tokens": 1},
        }
        return {
            "starting_at": f"2026-09-0{number}T00:00:00Z",
            "ending_at": f"2026-09-0{number + 1}T00:00:00Z",
            "results": [result],
        }

    early = write("early.json", [{"data": [day(1, 100), day(2, 5)]}])
    late = write("late.json", [{"data": [day(1, 100), day(2, 20), day(3, 3)]}])
    assert bill([early, late]).tokens == {"uncached_input": 123, "cache_write_1h": 3}


def test_a_generated_claude_code_folder_matches_its_true_totals(tmp_path):
    truth = write_transcripts(tmp_path, 50, seed=3)
    for workers in (1, 2):
        result = bill(tmp_path, workers=workers)
        assert (result.requests, result.tokens) == (truth.pop("requests", result.requests), dict(truth))
        assert all("half-written" in problem for problem in result.problems)


def test_a_request_starts_at_the_user_row_before_its_reply(write):
    user = {
        "parentUuid": None,
        "message": {"role": "user", "content": "secret"},
        "type": "user",
        "timestamp": "2026-09-15T12:00:00Z",
    }
    reply = {"type": "assistant", "timestamp": "2026-09-15T12:00:20Z", "message": MESSAGE}
    for separators in ((",", ":"), (", ", ": ")):
        frame = read_usage(write("a.jsonl", "\n".join(json.dumps(row, separators=separators) for row in (user, reply))))
        assert (frame["time"][0] - frame["started"][0]).seconds == 20


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("{oops}\n", "not JSON"),
        ('{"usage": {"prompt_tok', "half-written"),
        ('{"usage": {"prompt_tokens": -5}}\n', "-5"),
        ('{"usage": {"input_tokens": -5}}\n', "input_tokens"),
        ('{"type": "assistant", "message": {"usage": {"input_tokens": 1, "output_tokens": -1}}}\n', "output_tokens"),
        ('{"usage": {"prompt_tokens": 5, "prompt_tokens_details": {"cached_tokens": 6}}}\n', "more than its 5"),
        ('{"usage": {"prompt_tokens": NaN}}\n', "no counts"),
        ('{"usage": {"words": 12}}\n', "no known layout"),
        ('{"created": "soon", "usage": {"prompt_tokens": 5}}\n', "not a time"),
        ('{"a": ' + "[" * 200_000 + "\n", "nested"),
    ],
    ids=range(10),
)
def test_a_bad_line_is_named_beside_the_total(write, line, reason):
    result = bill(write("log.jsonl", json.dumps(CALL) + "\n" + line))
    (problem,) = result.problems
    assert (result.requests, result.complete) == (1, False)
    assert "log.jsonl, line 2" in problem
    assert reason in problem


def test_a_damaged_file_is_named_and_the_others_count(write):
    write("logs/cut.jsonl.gz", gzip.compress(b"x" * 999)[:20])
    result = bill(write("logs/good.jsonl", [CALL]).parent)
    assert result.requests == 1
    assert "cut.jsonl.gz" in result.problems[0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.jsonl", "", "no usage"),
        ("other.jsonl", [{"hello": 1}], "no usage"),
        ("notes.csv", "a,b_tokens\n1,2\n", "not a known usage layout"),
        ("cost.csv", "usage_date_utc,model,cost_usd\n2026-09-01,x,1\n", "reconcile"),
        ("bomb.jsonl.gz", gzip.compress(bytes(2**26)), "limit"),
    ],
    ids=range(5),
)
def test_a_path_with_no_usage_is_an_error(write, name, content, message):
    with pytest.raises(InputError, match=message):
        bill([write("good.jsonl", [CALL]), write(name, content)])


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["usage", "type", "x"]), inner, max_size=2)
    ),
    max_leaves=4,
)


def mutated(data, value):
    """The value with one part, anywhere in it, replaced by junk."""
    if not isinstance(value, dict | list) or not value or data.draw(st.integers(0, 5)) == 0:
        return data.draw(JUNK)
    copy = value.copy()
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy[key] = mutated(data, value[key])
    return copy


@pytest.mark.parametrize(
    "case", [case for case in CASES if "file" not in case["records"][0]][::2], ids=lambda case: case["id"]
)
@given(st.data())
def test_fuzzed_records_never_crash_or_go_negative(case, data):
    page = {"data": [CALL | {"id": "kept"}, *[mutated(data, record) for record in case["records"]]]}
    result = bill(page, "model,day")
    assert result.cost > 0
    assert min(result.tokens.values()) > 0
    json.dumps(result.to_dict(), default=float, allow_nan=False)


def test_responses_in_any_envelope():
    records = [
        {"completion": CALL},
        {"response": json.dumps(CALL | {"id": "c2"})},
        {"steps": [{"llm": CALL | {"id": "c3"}}]},
    ]
    assert bill(records).requests == 3


def test_a_cache_count_under_an_unknown_name_is_not_dropped():
    unclear = {"model": "gpt-5", "usage": {"inputTokens": 100, "cachedInputTokens": 90}}
    assert "cachedInputTokens" in bill([CALL, unclear]).problems[0]


def test_interleaved_streams_are_told_apart_by_their_request():
    starts = [{"request_id": n, "type": "message_start", "message": MESSAGE | {"id": n}} for n in "ab"]
    ends = [
        {"request_id": n, "type": "message_delta", "usage": {"output_tokens": out}} for n, out in (("a", 70), ("b", 5))
    ]
    assert bill(starts + ends).tokens["output"] == 75
