import json

from costmodel import sample_requests
from tests.finance.test_finance import CONSOLE, calls

BILL = {
    "currency",
    "requests",
    "tokens",
    "costs",
    "cost",
    "cost_without_cache",
    "savings",
    "unpriced",
    "assumptions",
    "prices_version",
}


def test_the_json_of_each_command_on_a_log(run, write):
    log = write("log.jsonl", calls("08") + calls("09"))
    bill = run("bill --by model,month --json", log)
    assert [(group["model"], group["month"], group["cost"]) for group in bill["groups"]] == [
        ("claude-sonnet-5", "2026-08", 0.088),
        ("claude-sonnet-5", "2026-09", 0.088),
    ]
    replay = run("replay --ttl none --json", log)
    assert all(answer.keys() >= BILL for answer in (bill, *bill["groups"], replay, replay["recorded"]))
    assert replay["range"] == [bill["cost_without_cache"]] * 2
    assert run("advise --json", log)["options"][0].keys() >= {"policy", "cost", "range"}
    assert run("explain --json", log)["causes"]["expired"].keys() == {"requests", "tokens", "cost"}
    assert list(run("variance --before 2026-08 --after 2026-09 --json", log)["effects"]) == [
        "volume",
        "size",
        "mix",
        "cache",
        "price",
    ]
    assert run("reconcile --json --invoice", write("cost.csv", CONSOLE.format("0.05")), log)["invoiced"] == 0.09
    assert run("forecast --months 1 --json", log)["months"] == ["2026-10"]
    assert run("showback --by model --json", log)["total"] == 0.18
    assert run("collect -o a.parquet --json", log)["added"] == run("report -o r.csv --json", log)["requests"] == 20


def test_a_break_can_fail_a_ci_job(run, write):
    a, b = (
        write(f"{n}.json", json.dumps(line["request"], indent=1))
        for n, line in enumerate(sample_requests(["clock"])[:2])
    )
    assert run("diff --json", a, b)["path"] == "system[0].text"
    assert "clock_in_prefix" in run("diff --fail-on-break", a, b, status=1)
    assert not run("diff --fail-on-break --json", a, a)["breaks"]


def test_a_logs_text_cannot_steer_the_terminal(run, write):
    assert "\x1b" not in run("bill --by model", write("log.jsonl", calls("09", model="\x1b[2Jevil")))


def test_a_missing_path_or_tag_exits_2(run, write):
    assert "no such file" in run("bill nothing-here", status=2)
    assert "--by: the usage has no column 'taem'. Did you mean team?" in run(
        "bill --by taem", write("a.jsonl", calls("09", team="x")), status=2
    )
