import random
from decimal import Decimal

import pandas as pd
import pytest

from costmodel import InputError, advise, bill, explain, replay_usage, sample_usage

START = 1_789_473_600  # 2026-09-15T12:00Z


def call(seconds, read, written, ttl="5m", thread="a", model="claude-sonnet-4-6", **more):
    counts = {"uncached_input": 0, "cache_read": read, f"cache_write_{ttl}": written}
    return {"time": START + seconds, "model": model, "thread": thread, **counts, **more}


def world(seed, ttl, seconds, pings=0, breaks=0.0):
    """Generated threads, run request by request. The same seed gives the same traffic under any policy."""
    rng, rows, pinged = random.Random(seed), [], 0
    for thread in range(12):
        now, context, cached, expires = thread * 10**5, 10_000, 0, -1
        for turn in range(turns := rng.randint(2, 25)):
            read = cached if rng.random() >= breaks and now <= expires else 0
            rows.append(call(now, read, context - read, ttl, f"t{thread}"))
            gap = rng.choice([20, 40, 200, 700, 2000, 5000])
            sent = [k for k in range(1, pings + 1) if turn == turns - 1 or k * 0.9 * seconds < gap]
            pinged += len(sent) * context
            cached, expires = context, now + seconds * (1 + 0.9 * len(sent))
            now, context = now + gap, context + rng.randint(100, 3000)
    return rows, float(bill(rows).cost) + pinged * 0.3 / 1e6


LIFETIMES = {"5m": 300, "1h": 3600}


@pytest.mark.parametrize("pings", [0, 3])
@pytest.mark.parametrize("new", LIFETIMES)
@pytest.mark.parametrize("old", LIFETIMES)
def test_a_replay_matches_rerunning_the_same_traffic(old, new, pings):
    for seed in range(3):
        rows, _ = world(seed, old, LIFETIMES[old])
        result = replay_usage(rows, ttl=new, keep_alive=pings)
        assert float(result.cost) == pytest.approx(world(seed, new, LIFETIMES[new], pings)[1])


def test_the_range_holds_the_truth_when_prefixes_also_break():
    for seed in range(5):
        result = replay_usage(world(seed, "5m", 300, breaks=0.2)[0], ttl="1h")
        assert result.range[0] <= world(seed, "1h", 3600, breaks=0.2)[1] <= result.range[1]
        assert "straddles" in result.verdict()


def test_the_policy_in_use_returns_the_recorded_bill_exactly():
    usage = sample_usage()
    recorded = bill(usage)
    for result in (replay_usage(usage), replay_usage(usage, ttl="5m")):
        assert (result.tokens, result.range) == (recorded.tokens, (recorded.cost, recorded.cost))
    assert replay_usage(usage, ttl="none").cost == recorded.cost_without_cache


def test_a_miss_within_the_ttl_and_a_compaction_stay_misses():
    rows = [call(0, 0, 50_000), call(60, 0, 51_000), call(900, 0, 9000), call(1800, 0, 9500)]
    assert replay_usage(rows, ttl="1h").tokens == {"cache_read": 9000, "cache_write_1h": 110_500}


def test_a_shared_prefix_survives_a_threads_expiry():
    rows = [call(0, 8000, 2000, "1h"), call(900, 8000, 500, "1h", "b"), call(1000, 10_000, 100, "1h")]
    result = replay_usage(rows, ttl="5m")
    assert result.tokens["cache_read"] == 24_000
    assert result.range[0] < result.cost < result.range[1]


def test_pings_on_a_thread_that_never_returns_are_charged():
    result = replay_usage([call(0, 0, 100_000)], keep_alive=4)
    assert (result.cost, result.cost_without_cache) == (Decimal("0.495"), Decimal("0.3"))


def test_another_provider_applies_its_own_rules():
    rows = [call(600 * i, 0, 2006) | {"uncached_input": 300} for i in range(3)]

    def reads(model, **more):
        return replay_usage(rows, model=model, on="2026-11-01", **more).tokens.get("cache_read", 0)

    assert reads("gpt-5.6-terra") == 2 * 2006  # 30 minutes outlast the gaps
    assert reads("deepseek-flash") == 2006  # it must see the prefix twice
    assert reads("claude-haiku-4-5", ttl="1h") == 0  # below its minimum
    assert reads("claude-haiku-4-5", ttl="1h", token_ratio=3) == 2 * 6018
    assert 0 < reads("gpt-5.4") < 2 * 1920  # it fades, and rounds down to 128
    assert "tokenizers" in " ".join(replay_usage(rows, model="gpt-5.4").assumptions)


def test_a_lifetime_that_does_not_renew():
    rows = [call(5 * 3600 * i, 0, 10_000, "30m", model="gpt-5.6-terra") for i in range(5)]
    assert replay_usage(rows, ttl="12h", on="2026-11-01").tokens == {"cache_read": 30_000, "cache_write_12h": 20_000}


def test_repricing_reproduces_deepseeks_august_rise():
    mix = {"cache_read": 956_400, "uncached_input": 40_700, "output": 2900, "requests": 500}
    for model, hour, rise in [("pro", "13", 2.26), ("pro", "10", 4.53), ("flash", "13", 1.91), ("flash", "10", 3.82)]:
        result = replay_usage(
            [mix | {"model": f"deepseek-v4-{model}", "time": f"2026-07-07T{hour}:30+08:00"}], on="2026-08-27"
        )
        assert float(result.cost / result.recorded.cost) == pytest.approx(rise, abs=0.005)


def test_summed_rows_cannot_change_lifetime():
    with pytest.raises(InputError, match="hide the gaps"):
        replay_usage([call(0, 5, 5, requests=9)], ttl="1h")


def test_threads_from_a_named_column():
    rows = pd.DataFrame([call(0, 0, 5000), call(400, 0, 7000, thread="b"), call(800, 0, 5100)]).rename(
        columns={"thread": "Chat"}
    )
    assert replay_usage(rows, ttl="1h", thread="Chat").tokens["cache_read"] == 5000


def test_advice_agrees_with_replay_and_stays_above_its_floor():
    usage = sample_usage()
    advice = advise(usage)
    for option in advice.options:
        replayed = replay_usage(usage, ttl=option.ttl, keep_alive=option.keep_alive)
        assert [option.cost, *option.range] == pytest.approx([float(n) for n in (replayed.cost, *replayed.range)])
    assert [option.cost for option in advice.options] == sorted(option.cost for option in advice.options)
    assert advice.overall.floor < advice.options[0].cost
    assert {(s.keys["agent"], s.decision) for s in advice.segments} == {("main", "switch"), ("subagent", "keep")}


def untidy_log(seed):
    """One model's calls, with ties in time, short and long prompts, and caching on, off or on two lifetimes."""
    rng, rows = random.Random(seed), []
    model = rng.choice(["claude-sonnet-4-6", "gpt-5.6-sol", "gpt-5.4", "deepseek-flash", "claude-haiku-4-5"])
    writes = {"claude": ["5m", "1h"], "gpt-5.": ["30m"] * (model == "gpt-5.6-sol")}.get(model[:6], [])
    cached, lifetimes = rng.random() < 0.7, rng.sample(writes, rng.randint(1, len(writes))) if writes else []
    for thread in range(rng.randint(1, 8)):
        now, prompt, before = START + rng.randint(0, 9000), rng.choice([600, 5000, 190_000, 265_000]), 0
        for _ in range(rng.randint(1, 25)):
            read = min(rng.choice([before, before, before, before // 3, 0]), prompt) * cached
            row = {"time": now, "model": model, "thread": str(thread), "cache_read": read, "uncached_input": 7}
            for ttl in rng.sample(lifetimes, rng.randint(1, len(lifetimes))) if cached and lifetimes else ():
                row[f"cache_write_{ttl}"] = (prompt - read) // len(lifetimes)
            row["uncached_input"] += prompt - sum(count for name, count in row.items() if name.startswith("cache"))
            rows.append(row)
            now, before = now + rng.choice([0, 0, 5, 50, 110, 290, 400, 2000, 5000]), prompt
            prompt = prompt // 2 if rng.random() < 0.05 else prompt + rng.randint(0, 2000)
    return rows


@pytest.mark.parametrize("seed", range(60))
def test_the_shortcuts_of_advice_change_no_cost(seed, monkeypatch):
    monkeypatch.setattr("costmodel.replay.costing._BLOCK", 16)
    rows = untidy_log(seed)
    for option in (option for option in advise(rows).options if option.ttl):
        replayed = replay_usage(rows, ttl=option.ttl, keep_alive=option.keep_alive)
        expected = [float(n) for n in (replayed.cost, *replayed.range)]
        assert [option.cost, *option.range] == pytest.approx(expected), option.policy


def test_short_prompts_sent_together_do_not_add_up_to_the_minimum():
    rows = [{"time": START + i // 4, "model": "claude-sonnet-4-6", "uncached_input": 600} for i in range(400)]
    assert [option.cost for option in advise(rows).options] == pytest.approx([400 * 600 * 3 / 1e6] * 5)


def test_advice_on_plain_cases():
    assert "Keep what you have" in advise([call(20 * i, 9000 * (i > 0), 9000 * (i == 0)) for i in range(9)]).verdict()
    assert advise([call(9999 * i, 0, 9000, thread=str(i)) for i in range(9)]).overall.advised.policy == "no cache"
    unused = [
        {"time": START + 30 * i, "model": "claude-opus-5", "thread": "a", "uncached_input": 9000 + i} for i in range(9)
    ]
    assert advise(unused).overall.advised.policy == "5m"


def test_pings_that_paid_only_on_earlier_traffic_are_not_advised():
    early = [call(400 * i, 0, 50_000) for i in range(20)]
    late = [call(10**6 + 9999 * i, 0, 50_000, thread=f"once{i}") for i in range(20)]
    pinging = next(option for option in advise(early + late).options if option.policy.startswith("5m + keep"))
    assert pinging.expected_savings < 0 < pinging.savings


def test_each_cause():
    rows = [
        call(0, 0, 10_000),
        call(30, 10_000, 2000),  # new content is not waste
        call(400, 0, 12_500),
        call(460, 4000, 9000),
        call(463, 4000, 9100),
        call(500, 0, 13_500, model="claude-opus-5"),
        call(560, 0, 3000, model="claude-opus-5"),
        call(0, 0, 0, thread="tiny", model="claude-haiku-4-5") | {"uncached_input": 900},
        call(0, 0, 0, thread="off", model="claude-opus-4-6") | {"uncached_input": 9000},
    ]
    result = explain(rows)
    assert {name: (loss.requests, loss.tokens) for name, loss in result.causes.items()} == {
        "cold_start": (1, 0),
        "expired": (1, 12_000),
        "prefix_changed": (1, 8500),
        "race": (1, 9000),
        "model_switch": (1, 13_100),
        "compaction": (1, 13_500),
        "below_minimum": (1, 0),
        "unknown": (1, 0),
    }
    assert result.causes["expired"].cost == pytest.approx(12_000 * (3.75 - 0.3) / 1e6)
    assert (result.events[0].cause, result.events[0].time, result.events[0].thread) == (
        "model_switch",
        "2026-09-15T12:08:20Z",
        "a",
    )


def test_the_providers_reason_outranks_the_gap_but_does_not_prove_a_miss():
    rows = [
        call(0, 0, 9000),
        call(900, 0, 9100, miss_reason="tools_changed"),
        call(930, 9100, 50, miss_reason="unavailable"),
    ]
    assert {name for name, loss in explain(rows).causes.items() if loss.requests} == {"cold_start", "prefix_changed"}
    assert "cache_read" not in replay_usage(rows[:2], ttl="1h").tokens


def test_a_shorter_tail_is_not_a_compaction():
    rows = [call(600 * i, 0, 10_000) | {"uncached_input": (12_000, 500)[i % 2]} for i in range(6)]
    assert replay_usage(rows, ttl="1h").tokens["cache_read"] == 50_000


def test_a_head_on_the_longer_lifetime_is_lost_only_if_that_is_given_up():
    rows = [call(0, 0, 1000) | {"cache_write_1h": 10_000}, call(600, 10_000, 2000), call(1200, 10_000, 3000)]
    assert "cache_read" not in replay_usage(rows, ttl="5m").tokens
    assert replay_usage(rows, model="claude-opus-5").tokens == bill(rows).tokens


def test_one_model_throughout_undoes_a_switch_and_another_providers_warm_up():
    rows = [call(0, 0, 9000), call(30, 0, 9500, model="claude-opus-5"), call(60, 9000, 1000)]
    assert replay_usage(rows, model="claude-sonnet-4-6").tokens["cache_read"] == 9000 + 9500
    reads = (0, 0, 9000, 9000)
    rows = [call(60 * i, n, 0, model="deepseek-flash") | {"uncached_input": 9500 - n} for i, n in enumerate(reads)]
    assert replay_usage(rows, model="claude-sonnet-4-6").tokens["cache_read"] == 27_000
    assert explain(rows).causes["cold_start"].requests == 2


def test_a_prefix_that_the_log_cannot_show_is_not_ruled_out():
    off = [call(30 * i, 0, 0) | {"uncached_input": 20_000 + 500 * (i % 2)} for i in range(10)]
    advice = advise(off)
    assert (advice.overall.decision, advice.overall.advised.policy) == ("too close to call", "5m")
    assert advice.overall.advised.cost == pytest.approx(0.075 + 9 * 0.006 + 2500 * 3 / 1e6)
    assert (
        "1h could cost as little as" in advise([call(600 * i, 0, 20_000, thread=str(i)) for i in range(30)]).verdict()
    )
