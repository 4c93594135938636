import json
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from benchmarks.transcripts import write_transcripts
from costmodel import InputError, advise, bill, collect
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
    assert collect(write("renamed.csv", CLEAN), archive).added == 0
    assert bill([archive, archive.with_name("a.csv")]).requests == bill(archive.parent).requests == 4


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
    assert collect([*tables, write("c.jsonl", [wrapped])], archive).requests == 3
    assert [group.keys["customer"] for group in bill(archive, "customer").groups] == ["", "acme"]
    assert "SECRET" not in str(pq.read_table(archive).to_pylist())
