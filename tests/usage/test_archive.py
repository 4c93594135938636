import json
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from benchmarks.transcripts import write_transcripts
from costmodel import InputError, advise, bill, collect
from tests.usage import format_1
from tests.usage.test_tables import CLEAN


def reply(name, output):
    usage = {"input_tokens": 10, "output_tokens": output}
    message = {
        "id": name,
        "model": "claude-opus-5",
        "usage": usage,
        "content": [{"type": "text", "text": "TOP SECRET"}],
    }
    return {"type": "assistant", "timestamp": "2026-09-15T12:00:00Z", "sessionId": "s", "message": message}


def test_an_archive_gives_the_same_answers_as_its_logs(tmp_path, archive):
    write_transcripts(logs := tmp_path / "logs", 3, seed=1)
    first, again = collect(logs, archive), collect(logs, archive)
    assert (first.added, again.added, again.files_read) == (bill(logs).requests, 0, 0)
    assert bill(archive, "thread").to_frame().equals(bill([archive, logs], "thread").to_frame())
    assert [o.cost for o in advise(archive).options] == pytest.approx([o.cost for o in advise(logs).options])


def test_a_growing_log_adds_only_what_is_new_and_outlives_its_file(write, archive):
    collect(write("logs/a.jsonl", [reply("one", 2)]).parent, archive)
    log = write("logs/a.jsonl", [reply("one", 2), reply("one", 50), reply("two", 7)])
    assert collect(log.parent, archive).added == 1
    log.unlink()
    collect(write("logs/b.jsonl", [reply("three", 1)]).parent, archive)
    assert bill(archive).tokens == {"uncached_input": 30, "output": 58}


def test_rows_without_ids_keep_their_repeats_but_are_not_doubled(write, archive):
    twin = CLEAN.splitlines()[1] + "\n"
    assert collect(write("a.csv", CLEAN + twin), archive).added == 3
    assert collect(write("a.csv", CLEAN + twin + twin), archive).added == 1
    renamed = archive.with_name("a.csv").rename(archive.with_name("b.csv"))
    assert collect(renamed, archive).added == 0
    assert bill([archive, renamed]).requests == bill(archive.parent).requests == 4


def test_no_prompt_text_key_or_path_is_stored(write, archive, tmp_path):
    table = "model,output,prompt,key\ngpt-5,1,TOP SECRET,sk-ant-api03-SECRETSECRET\n"
    collect([write("a.csv", table), write("a.jsonl", [reply("one", 2)])], archive)
    stored = pq.read_table(archive)
    text = f"{stored.to_pylist()} {stored.schema.metadata}"
    assert "SECRET" not in text
    assert tmp_path.name not in text


def test_two_runs_at_once_lose_nothing(write, archive):
    logs = [write(f"{n}.jsonl", [reply(f"call{n}", 1)]) for n in range(3)]
    runs = [subprocess.Popen([sys.executable, "-m", "costmodel", "collect", log, "-o", archive]) for log in logs]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert bill(archive).requests == 3


def test_a_kill_mid_write_leaves_the_archive_whole(write, archive):
    collect(write("a.jsonl", [reply("one", 1)]), archive)
    later = write("b.jsonl", [reply("two", 1)])
    script = (
        "import os, sys, costmodel, pyarrow.parquet as pq\n"
        "pq.write_table = lambda table, path, **_: (path.write_bytes(b'PAR1 half'), os._exit(9))\n"
        "costmodel.collect(*sys.argv[1:])"
    )
    assert subprocess.run([sys.executable, "-c", script, later, archive]).returncode == 9
    assert bill(archive).requests == 1
    assert collect(later, archive).requests == 2


def test_a_foreign_damaged_or_newer_file_is_left_alone(write, archive):
    log = write("a.jsonl", [reply("one", 1)])
    collect(log, archive)
    table = pq.read_table(archive)
    newer = table.replace_schema_metadata({"costmodel.archive": json.dumps({"version": 99})})
    for spoil in (
        lambda: pq.write_table(newer, archive),
        lambda: pq.write_table(table.replace_schema_metadata(), archive),
        lambda: archive.write_text("junk"),
    ):
        spoil()
        before = archive.read_bytes()
        with pytest.raises(InputError, match="left as it is"):
            collect(log, archive)
        assert archive.read_bytes() == before


def test_an_archive_of_format_1_still_opens(write, archive):
    archive.write_bytes(Path(__file__).with_name("archive_v1.parquet").read_bytes())
    assert collect(write("a.jsonl", [reply("one", 2), reply("two", 3)]), archive).added == 1
    assert collect(write("a.csv", CLEAN), archive).added == 0
    assert bill(archive).tokens == {"uncached_input": 1259, "cache_read": 1_020_000, "output": 42}


def test_tags_tell_rows_apart_and_are_kept(write, archive):
    tables = [write(f"{team}.csv", f"time,model,output,team\n2026-09-15,gpt-5,9,{team}\n") for team in "ab"]
    wrapped = {
        "customer": "acme",
        "userMessage": "SECRET",
        "response": {"model": "gpt-5", "usage": {"prompt_tokens": 1}},
    }
    assert collect([*tables, write("c.jsonl", [wrapped])], archive, keep="customer").requests == 3
    assert [group.keys["customer"] for group in bill(archive, "customer").groups] == ["", "acme"]
    assert "SECRET" not in str(pq.read_table(archive).to_pylist())


@pytest.fixture
def released(archive):
    archive.write_bytes(Path(__file__).with_name("archive_v1_mixed.parquet").read_bytes())
    return archive


@pytest.mark.parametrize("at_once", [True, False])
def test_collecting_the_sources_of_a_format_1_archive_again_adds_nothing(write, released, at_once):
    before = bill(released, "customer,day")
    assert before.tokens["output"] == format_1.OUTPUT
    files = [write(f"logs/{name}", text) for name, text in format_1.SOURCES.items()]
    for paths in [files] if at_once else files:
        assert collect(paths, released).added == 0
    assert bill(released, "customer,day").to_frame().equals(before.to_frame())
    assert "hunter2" not in str(pq.read_table(released).to_pylist())
    grown = write("logs/dated.csv", format_1.SOURCES["dated.csv"] + "2026-09-17,gpt-5,512,acme,\n")
    assert collect(grown.parent, released).added == 1
    assert {g.keys["customer"]: g.tokens["output"] for g in bill(released, "customer").groups}["acme"] == 514


def test_a_format_1_archive_keeps_rows_whose_sources_are_gone(write, released):
    collect(write("new.jsonl", [reply("new", 512)]), released)
    assert bill(released).tokens["output"] == format_1.OUTPUT + 512


PRIVATE = {
    "authorization": "Basic dXNlcjpw",
    "password": "hunter2",
    "q": "退款怎么办",
    "note": "hi there",
    "key": "c0ffee.x9",
}


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_text_is_private_unless_its_tag_is_well_known_or_kept(write, archive, form):
    tags = PRIVATE | {"team": "搜索", "route": "chat", "customer": "Acme"}
    response = {"model": "gpt-5", "usage": {"prompt_tokens": 1}}
    table = f"model,output,{','.join(tags)}\ngpt-5,1,{','.join(tags.values())}\n"
    file = write(f"a.{form}", table if form == "csv" else [tags | {"response": response}])
    assert set(collect(file, archive).fingerprinted) == {*PRIVATE, "customer"}
    (row,) = pq.read_table(archive).to_pylist()
    assert {name for name, value in tags.items() if row[name] == value} == {"team", "route"}
    teams = write("teams.csv", "customer,key,team\nACME,,Sales\n")
    assert bill(archive, "team", teams=teams).groups[0].keys == {"team": "Sales"}
    collect(file, archive, keep=["customer"])
    collect(write("b.csv", "model,output,customer\ngpt-5,2,Globex\n"), archive)
    assert [group.keys["customer"] for group in bill(archive, "customer").groups] == ["Acme", "Globex"]


def test_an_exports_key_names_are_kept_but_not_a_tables_keys(write, archive):
    export = "usage_date_utc,model_version,api_key,usage_input_tokens_no_cache\n2026-09-01,claude-opus-5,prod,5\n"
    collect([write("a.csv", export), write("b.csv", "model,output,api_key\ngpt-5,1,0a1b2c\n")], archive)
    assert [group.keys["api_key"][:3] for group in bill(archive, "api_key").groups] == ["id-", "pro"]


def test_an_archive_is_incomplete_while_its_files_are(write, archive):
    collect(file := write("a.csv", "model,output\ngpt-5,1\ngpt-5,N/A\n"), archive)
    assert not bill(archive).complete
    collect(write(file.name, "model,output\ngpt-5,1\ngpt-5,2\n"), archive)
    assert (bill(archive).complete, bill(archive).tokens) == (True, {"output": 3})


def test_an_unchanged_file_with_a_half_written_line_is_named_but_not_read_again(write, archive):
    line = json.dumps({"model": "gpt-5.4", "usage": {"prompt_tokens": 5, "completion_tokens": 1}})
    log = write("torn.jsonl", f"{line}\n{line[:30]}")
    collect(log, archive)
    again = collect(log, archive)
    assert (again.files_read, len(again.problems), bill(archive).complete) == (0, 1, False)
