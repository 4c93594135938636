import pytest

from costmodel import batch_or_cache, breakeven, compact_or_continue, pad_prefix, switch_model, warm_up

ON = {"on": "2026-09-15"}


def test_openais_padding_rule():
    def turns(prefix):
        return pad_prefix("gpt-5.6-terra", prefix, 10, **ON).thresholds

    assert turns(500)["shortest_prefix_that_gains"] == 221
    assert (turns(103)["requests_needed"], turns(102)["requests_needed"]) == (1963, None)


@pytest.mark.parametrize(("removed", "turns"), [(5000, 276), (60_000, 23)])
def test_a_cut_pays_back_after_its_rewrite(removed, turns):
    decision = compact_or_continue("claude-opus-5", 150_000 + removed, 150_000, kept=30_000, **ON)
    assert decision.thresholds == {"turns_to_pay_back_warm": turns, "turns_to_pay_back_cold": 1}


def test_the_summary_call_is_priced():
    costs = compact_or_continue("claude-opus-5", "100k", "10k", turns=2, summary=2000, **ON).costs
    assert costs["carry on, warm"] == pytest.approx(2 * 0.05)
    assert costs["compact, warm"] == pytest.approx(0.05 + 0.05 + 0.0625 + 0.005)


def test_a_cheaper_model_must_first_repay_its_write():
    # 2.5 + 0.2 (n - 1) <= 0.5 n from n = 7.67.
    assert switch_model("claude-opus-5", "claude-sonnet-5", "100k", **ON).thresholds["turns_to_pay_back_warm"] == 8


def test_warming_up_before_a_fan_out():
    costs = warm_up("claude-sonnet-5", "1M", 10, **ON).costs
    assert list(costs.values()) == pytest.approx([20, 25, 2.5 + 9 * 0.2, 2.5 + 10 * 0.2])


def test_a_cold_batch_pays_for_writes_that_nothing_reads():
    # 0.0744 an item without caching at a batch input price of 2.5 leaves 18,360 tokens beside the prefix.
    costs = batch_or_cache("claude-opus-5", 11_400, 10_000, "100%", tail=18_360, **ON).costs
    each = [costs[f"batch, {name}"] / 10_000 for name in ("no cache", "cached, all cold", "cached, 100% hits")]
    assert each == pytest.approx([0.0744, 0.0816, 0.0493], rel=0.02)


def test_hosts_change_places_at_a_high_hit_rate(write):
    rates = {"a": (0.22, 0.007), "b": (0.44, 0.014), "c": (0.08, 0.016), "d": (0.14, 0.028)}
    entry = "  {}: {{prices: [{{from: unknown, input: {}, read: {}, output: 0, source: test, checked: 2026-01-01}}]}}\n"
    hosts = write(
        "hosts.yaml", "schema: 1\nprovider: hosts\nmodels:\n" + "".join(entry.format(n, *r) for n, r in rates.items())
    )

    def blended(host, hits):
        return float(breakeven(host, 1, reads=10**6, hit_rate=hits, prices=hosts).cost)

    assert [blended(host, 0.9) for host in rates] == pytest.approx([0.028, 0.057, 0.022, 0.039], abs=5e-4)
    assert [blended("a", hits) < blended("c", hits) for hits in (0.939, 0.941)] == [False, True]
