import contextlib
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from costmodel import InputError, place_breakpoints, sample_requests, simulate
from costmodel.catalog.tariff import open_tariff
from costmodel.prefix.requests import requests_in
from costmodel.prefix.simulator import Simulator
from costmodel.prefix.tokens import estimate_tokens
from tests.prefix.requests import chat, text, words
from tests.usage.test_logs import mutated

CLAUDE, GPT, LONG = "claude-sonnet-4-6", "gpt-5.6-terra", words(2000)
AUTO = {"cache_control": {"type": "ephemeral"}}


def calls(*requests, **options):
    return simulate(list(requests), calls=True, on="2026-11-20", **options).calls


def reads(*requests, **options):
    return [call["cache_read"] for call in calls(*requests, **options)]


def hits(*requests, **options):
    return [read > 0 for read in reads(*requests, **options)]


def sized(body, tokens, **more):
    return {"request": body, "usage": {"prompt_tokens": tokens, "completion_tokens": 0}, **more}


def blocks(count, *marked):
    return chat(CLAUDE, [text(words(300, i), "" if i in (count, *marked) else None) for i in range(1, count + 1)])


@pytest.mark.parametrize(("third", "hit"), [(blocks(34), True), (blocks(35), False), (blocks(35, 15), True)])
def test_the_lookback_is_twenty_positions(third, hit):
    first, second, last = calls(blocks(10), blocks(15), third)
    assert second["cache_read"] == first["cache_write_5m"]
    assert last["cache_read"] == (second["cache_read"] + second["cache_write_5m"] if hit else 0)


def test_a_run_of_tool_results_is_one_position():
    results = [{"type": "tool_result", "tool_use_id": str(i), "content": "ok"} for i in range(30)]
    assert hits(chat(CLAUDE, LONG, **AUTO), chat(CLAUDE, LONG, "calling", results, **AUTO)) == [False, True]


def test_a_breakpoint_on_a_changing_tail_never_reads():
    assert hits(*(chat(CLAUDE, [text(LONG), text(f"question {i}", "")]) for i in range(3))) == [False] * 3
    assert hits(*(chat(CLAUDE, [text(LONG, ""), text(f"question {i}")]) for i in range(3))) == [False, True, True]


def test_automatic_mode_reads_the_last_turn_and_writes_the_new_one():
    first, second = calls(
        sized(chat(CLAUDE, LONG, **AUTO), 2000), sized(chat(CLAUDE, [text(LONG)], "yes", "more", **AUTO), 2100)
    )
    assert (first["cache_write_5m"], second["cache_read"], second["cache_write_5m"]) == (2000, 2000, 100)


@pytest.mark.parametrize(
    ("times", "expected"), [((0, 300, 600), [0, 1, 1]), ((0, 301, 400), [0, 0, 1]), ((0, 0.2, 5), [0, 0, 1])]
)
def test_the_clock_runs_from_the_start_and_a_parallel_call_cannot_read(times, expected):
    assert hits(*({"time": 1_790_000_000 + t, "request": chat(CLAUDE, LONG, **AUTO)} for t in times)) == expected


def test_mixed_lifetimes():
    (call,) = calls(sized(chat(CLAUDE, [text(LONG, "1h"), text(LONG, "5m"), text(LONG)]), 6000))
    assert (call["cache_write_1h"], call["cache_write_5m"], call["uncached_input"]) == (2000, 2000, 2000)


@pytest.mark.parametrize(
    ("change", "parts_kept"),
    [
        ({"temperature": 0}, 3),
        ({"tool_choice": {"type": "any"}}, 2),
        ({"thinking": {"type": "adaptive"}}, 2),
        ({"speed": "fast"}, 1),
        ({"model": "claude-opus-5"}, 0),
    ],
)
def test_the_invalidation_table(change, parts_kept):
    body = chat(CLAUDE, LONG, tools=[{"name": "t", "description": LONG, **AUTO}], system=[text(LONG, "")], **AUTO)
    assert round(reads(sized(body, 9000), sized(body | change, 9000))[1] / 3000) == parts_kept


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([text("a", "")] * 5, "5 breakpoints"),
        ([text("a", "5m"), text("b", "1h")], "longer lifetimes must come first"),
        ([text("a", "2h")], "no 2h lifetime"),
    ],
)
def test_a_request_that_the_provider_would_reject(content, message):
    with pytest.raises(InputError, match=f"request 1: the provider would reject it.*{message}"):
        calls(chat(CLAUDE, content))


def test_gpt_5_6s_published_misses():
    def marked(content):
        return [text(content, "", "prompt_cache_breakpoint")]

    explicit = {"prompt_cache_options": {"mode": "explicit"}}
    assert hits(*(chat(GPT, ("developer", LONG), ("user", q)) for q in "ab")) == [False, False]
    assert hits(*(chat(GPT, ("developer", marked(LONG)), ("user", q)) for q in "ab")) == [False, True]
    assert hits(chat(GPT, LONG), chat(GPT, LONG, "a", marked("b"), **explicit)) == [False, False]
    assert hits(chat(GPT, LONG), chat(GPT, [text(LONG), text("b")])) == [False, False]
    assert hits(chat(GPT, LONG), chat(GPT, LONG, "a", "b")) == [False, True]
    assert set(calls(chat(GPT, LONG, **explicit))[0]) == {"uncached_input", "cache_read", "output"}


def test_twelve_hours_do_not_renew():
    body = {"model": GPT, "input": LONG, "prompt_cache_options": {"ttl": "12h"}}
    assert hits(*({"time": hours * 3600, "request": body} for hours in (0, 11, 13))) == [False, True, False]


@pytest.mark.parametrize(("tokens", "read"), [(2006, 1920), (1151, 1024), (1023, 0)])
def test_older_openai_models_read_in_steps(tokens, read):
    assert reads(*[sized(chat("gpt-4o", LONG), tokens)] * 2) == [0, read]


def test_deepseek_needs_a_whole_unit():
    assert hits(chat("deepseek-flash", LONG), chat("deepseek-flash", LONG, "a", "b")) == [False, True]
    assert hits(*(chat("deepseek-flash", ("system", LONG), ("user", q)) for q in "bcd")) == [False, False, True]
    assert hits(*(chat("deepseek-flash", f"{LONG} {q}") for q in "bcd")) == [False, False, True]


def test_qwen_implicit_and_explicit():
    a, b, c, d, e = (words(1200, seed) for seed in range(5))
    first, second, third = reads(
        *(
            sized(chat("qwen3.7-max", "".join(parts)), 1200 * len(parts))
            for parts in ([a, b, c, d], [a, b, e], [b, c, d])
        )
    )
    assert (first, second, third) == (0, pytest.approx(2400, rel=0.02), 0)
    _, extended = calls(
        sized(chat("qwen3.7-max", [text(a, "")]), 1200), sized(chat("qwen3.7-max", [text(a), text(b, "")]), 1500)
    )
    assert (extended["cache_read"], extended["cache_write_5m"]) == (1200, 300)


def test_other_shapes():
    converse = {
        "modelId": "anthropic.claude-sonnet-4-6",
        "system": [{"text": LONG}, {"cachePoint": {"type": "default"}}],
    }
    assert hits(*(converse | {"messages": [{"role": "user", "content": [{"text": q}]}]} for q in "ab")) == [False, True]
    gemini = {"systemInstruction": {"parts": [{"text": LONG * 3}]}}
    url = "/v1beta/models/gemini-3.8-flash:generateContent"
    assert hits(*({"url": url, "request": gemini | {"contents": [{"parts": [{"text": q}]}]}} for q in "ab")) == [
        False,
        True,
    ]


def test_recorded_cache_counts_are_never_used():
    usage = {"input_tokens": 0, "cache_read_input_tokens": 2000}
    assert calls({"request": chat(CLAUDE, LONG, **AUTO), "usage": usage})[0]["cache_write_5m"] == 2000


def test_a_prefix_near_the_minimum_gets_a_warning():
    assert "near" in " ".join(simulate([chat(CLAUDE, words(900), **AUTO)]).assumptions)


def test_estimates_for_prose_chinese_and_code():
    assert 0.8 < estimate_tokens("The cat sat on the mat and then it left. " * 50) / 550 < 1.2
    assert 0.5 < estimate_tokens("缓存命中可以降低成本" * 50) / 500 < 1
    assert 2 < len(code := "for (i = 0; i < n; i++) { total += x[i]; }\n" * 50) / estimate_tokens(code) < 3.5


def test_memory_follows_the_live_cache():
    simulator = Simulator(open_tariff())
    records = ((str(i), {"time": 60 * i, "request": chat("gpt-4o", f"{i} {LONG}")}) for i in range(400))
    for request in requests_in(records):
        simulator.serve(request)
    assert len(simulator.store) < 400 * (len(LONG) // 96) / 4


def test_a_trace_against_a_block_by_block_loop():
    rng, trace, used, expected = random.Random(4), [], {}, 0
    for i in range(400):
        ids = [100 * rng.randrange(3) + depth for depth in range(rng.randint(1, 6))]
        trace.append({"timestamp": 7000 * i, "input_length": 512 * len(ids) - 100, "hash_ids": ids})
        leading = next((n for n, block in enumerate(ids) if 7 * i - used.get(block, -99) > 21), len(ids))
        expected += min(512 * leading, trace[-1]["input_length"])
        used |= dict.fromkeys(ids, 7 * i)
    result = simulate(trace, CLAUDE, "21s", "ideal")
    assert result.tokens["cache_read"] == expected
    assert "hypothetical" in " ".join(result.assumptions)
    assert [point["hit_rate"] for point in result.curve] == sorted(point["hit_rate"] for point in result.curve)


@pytest.mark.parametrize(
    ("gap", "plan"), [(60, {"the system prompt": "5m"}), (1200, {"the system prompt": "1h"}), (9000, {})]
)
def test_breakpoints_go_before_the_tail_with_the_lifetime_that_the_gaps_need(gap, plan):
    requests = [{"time": gap * i, "request": chat(CLAUDE, words(500, i + 1), system=LONG, **AUTO)} for i in range(8)]
    result = place_breakpoints(requests)
    assert result.breakpoints == plan
    followed = [
        {
            "time": r["time"],
            "request": chat(
                CLAUDE, r["request"]["messages"][0]["content"], system=[text(LONG, plan.get("the system prompt"))]
            ),
        }
        for r in requests
    ]
    assert result.proposed.cost == simulate(followed).cost < result.current.cost


@pytest.mark.parametrize("model", [None, GPT, "deepseek-flash"])
@given(st.data())
def test_fuzzed_requests_give_a_bill_or_a_message(model, data):
    first, second = sample_requests(["short"])[:2]
    with contextlib.suppress(InputError):
        assert min(simulate([first, mutated(data, second)], model).tokens.values()) > 0


def test_a_requests_own_selectors_set_its_price():
    plain, fast = (
        simulate([chat("claude-opus-5", LONG, **more)]).cost for more in ({}, {"speed": "fast", "inference_geo": "us"})
    )
    assert float(fast / plain) == pytest.approx(2.2)


def test_gemini_as_the_sdk_writes_it_and_no_storage_for_free():
    body = {"model": "gemini-3.8-flash", "contents": ["hi"], "config": {"system_instruction": LONG * 3}}
    assert hits(body, body) == [False, True]
    with pytest.raises(InputError, match="offers: auto"):
        simulate([body], ttl="24h")
