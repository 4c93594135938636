"""Checks against real public logs. They skip unless COSTMODEL_TEST_DATA names the folder."""

from collections import Counter
from decimal import Decimal

import pytest

from benchmarks import accuracy_fit, accuracy_replay, accuracy_simulate
from costmodel import bill, prices, replay_usage, simulate
from costmodel.finance.invoices import read_invoice
from costmodel.prefix.requests import records_in
from costmodel.usage.request import Findings

BUCKETS = ("uncached_input", "cache_read", "cache_write_5m", "cache_write_1h", "output")
CLAUDE_CODE = {
    "M-Thisness__M-Claude": (1576, 55_447, 103_600_189, 4_724_584, 0, 368_699),
    "PackmindHub__context-evaluator": (3020, 11_680, 203_595_372, 440_851, 7_505_909, 213_554),
    "entireio__git-sync": (5619, 461_511, 1_198_640_200, 8303, 19_925_086, 3_962_399),
    "ingo-eichhorst__Irrlicht": (552, 77_490, 31_953_740, 243_415, 1_503_682, 193_144),
    "moredip__session-share": (92, 3074, 3_536_932, 523_314, 0, 226),
}


@pytest.mark.parametrize("name", CLAUDE_CODE)
def test_claude_code_totals(public_data, name):
    result = bill(public_data / "transcripts/claude-code" / name)
    assert (result.requests, *(result.tokens.get(bucket, 0) for bucket in BUCKETS)) == CLAUDE_CODE[name]
    assert result.complete


def test_codex_totals_without_the_history_that_a_fork_copies(public_data):
    folder = public_data / "transcripts/codex/entireio__git-sync"
    fork = next(folder.glob("*T20-42-59*"))
    events = [record for _, record in records_in(fork, Findings()) if record["payload"].get("info")]
    copied = [e for e in events if e["timestamp"] < "2026-04-11T20:43"][-1]["payload"]["info"]["total_token_usage"]
    # The published totals count each file by itself, and so count this copy of the parent's calls twice.
    assert bill(folder).tokens == {
        "uncached_input": 10_721_672 - (copied["input_tokens"] - copied["cached_input_tokens"]),
        "cache_read": 177_968_256 - copied["cached_input_tokens"],
        "output": 531_229 - copied["output_tokens"],
    }


def test_replaying_the_lifetime_in_use_gives_the_recorded_bill(public_data):
    result = replay_usage(public_data / "transcripts/claude-code/M-Thisness__M-Claude", ttl="5m")
    assert result.range == (result.recorded.cost, result.recorded.cost)


def why_it_differs(record, ours, reported):
    """The explanations that docs/accuracy.md gives."""
    usage = record["usage"]
    details, reasoning = usage["prompt_tokens_details"], usage["completion_tokens_details"]["reasoning_tokens"]
    output_rate = float(prices(record["model"], on="2026-08-01").rows[0]["rates"]["output"]) / 1e6
    reasons = {
        "reasoning charged on top": reported == pytest.approx(ours + reasoning * output_rate),
        "gateway tools": "server_tool_use_details" in usage,
        "audio": details["audio_tokens"] > 0,
        "cache created": details.get("cache_write_tokens"),
        "twice the list": reported == pytest.approx(2 * ours),
    }
    return next(reason for reason, fits in reasons.items() if fits)


def test_reported_costs_match_or_are_explained(public_data):
    outcomes = Counter()
    for _, record in records_in(public_data / "usage/reported-cost", Findings()):
        if {"prompt_tokens", "input_tokens"} & record["usage"].keys():
            result = bill(record, on="2026-08-01")
            if result.complete and result.reported_cost:
                agrees = float(result.cost) == pytest.approx(result.reported_cost, abs=1e-8)
                outcomes["agrees" if agrees else why_it_differs(record, float(result.cost), result.reported_cost)] += 1
    print(outcomes)
    assert outcomes["agrees"] >= 0.95 * outcomes.total() > 400


def test_exports(public_data):
    (cost,) = (public_data / "billing/anthropic-console").glob("*/claude_api_cost*")
    assert sum(charge.amount for charge in read_invoice([cost]).charges) == Decimal("19.97")
    activity = bill(public_data / "billing/openrouter/volfadar__chat-keuangan-bench")
    assert (activity.requests, activity.reported_cost) == (825, pytest.approx(0.404981))


def test_trace_totals(public_data):
    result = simulate(public_data / "traces/mooncake", rules="ideal", ttl="5m")
    reads = {point["ttl_seconds"]: point["cache_read"] for point in result.curve}
    assert (result.requests, result.input_tokens, result.tokens["cache_read"]) == (12_031, 144_793_823, 42_480_677)
    assert [reads[ttl] for ttl in (60, 1800, 3600)] == [15_257_089, 53_667_307, 54_098_411]


def test_the_simulator_agrees_with_real_recordings(public_data):
    scores = accuracy_simulate.agreement(public_data)
    for name in ("anthropic", "openai 5.6 and later"):
        assert scores[name]["right"] >= 0.98
        assert scores[name]["close"] == scores[name]["hits"]


def test_replay_predicts_calls_that_were_hidden_from_it(public_data):
    assert abs(accuracy_replay.prediction(public_data / "transcripts/claude-code")["error"]) < 0.02


def test_fitted_workloads_cost_what_replays_do(public_data):
    errors = [error for _, _, by_lifetime in accuracy_fit.errors(public_data) for error in by_lifetime.values()]
    assert errors == pytest.approx([0] * 19, abs=0.1)
