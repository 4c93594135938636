"""Files that change between two runs of `collect`. Output counts are powers of two, so a total names its rows."""

import random

import pyarrow.parquet as pq
import pytest

from costmodel import InputError, bill, collect


def table(*rows, header="time,model,output"):
    return "\n".join([header, *rows, ""])


def dated(*outputs, tag=""):
    """The row with output 2**n is on day n + 1."""
    rows = (f"2026-09-{count.bit_length():02} 10:00:30,gpt-5,{count}{tag and ','}{tag}" for count in outputs)
    return table(*rows, header="time,model,output" + (tag and ",team"))


def undated(*outputs):
    return table(*(f"gpt-5,{count}" for count in outputs), header="model,output")


def export(*outputs):
    header = "start_time,end_time,model,num_model_requests,input_tokens,input_cached_tokens,output_tokens"
    days = ((1_788_220_800 + 86_400 * day, count) for day, count in enumerate(outputs))
    return table(*(f"{start},{start + 86_400},gpt-5,3,100,0,{count}" for start, count in days), header=header)


def output(source, **options):
    return bill(source, **options).tokens["output"]


# The earlier file, the later one, and the output after `replace` and after `add`.
EDITS = {
    "a count": (dated(1, 2, 4), dated(1, 2, 4).replace(",2\n", ",64\n"), 69, 71),
    "the first count": (dated(1, 2, 4), dated(1, 2, 4).replace(",1\n", ",64\n"), 70, 71),
    "a tag added": (dated(1, 2, 4), dated(1, 2, 4, tag="ops"), 7, 14),
    "a tag renamed": (dated(1, 2, 4, tag="opps"), dated(1, 2, 4, tag="ops"), 7, 14),
    "the model": (dated(1, 2, 4), dated(1, 2, 4).replace("gpt-5", "gpt-5.4"), 7, 14),
    "seconds dropped": (dated(1, 2, 4), dated(1, 2, 4).replace(":30,", ","), 7, 14),
    "a moving window, retagged": (dated(1, 2, 4), dated(2, 4, 8, tag="ops"), 15, 21),
    "a moving window, seconds dropped": (dated(1, 2, 4), dated(2, 4, 8).replace(":30,", ","), 15, 21),
    "the first time": (dated(1, 2, 4), dated(1, 2, 4).replace("01 10:00", "01 10:05"), 7, 8),
    "a finished period of an export": (export(1, 2, 4), export(1, 64, 4), 69, 76),
    "an undated count": (undated(1, 2, 4), undated(1, 64, 4), 69, 76),
}


@pytest.mark.parametrize("name", ["a.csv", "renamed.csv"])
@pytest.mark.parametrize("choice", ["replace", "add"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_file_is_never_counted_twice_unasked(write, archive, edit, choice, name):
    earlier, later, replaced, added = EDITS[edit]
    collect(first := write("a.csv", earlier), archive)
    first.unlink()
    file, is_other_export = write(name, later), "export" in edit and name != "a.csv"
    for _ in range(2):
        with pytest.raises(InputError, match=f"{name} .*--{'overlap' if is_other_export else 'edited replace'}"):
            collect(file, archive)
    if not is_other_export:
        both = bill([archive, file])
        assert (both.tokens["output"], len(both.problems)) == (7, 1)
    collect(file, archive, edited=choice)
    assert output(archive) == output([archive, file]) == (replaced if choice == "replace" else added)
    assert collect(write(name, later + "\n"), archive).added == 0


@pytest.mark.parametrize("change", [(" 10:", " 18:"), (":30,", ":30+08:00,"), ("2026-09", "2026-11")])
@pytest.mark.parametrize("rows", [(1, 2, 4), (1, 2)])
def test_the_same_counts_at_other_times_are_the_same_calls(write, archive, change, rows):
    collect(write("a.csv", dated(*rows)), archive)
    with pytest.raises(InputError, match="has been edited"):
        collect(file := write("a.csv", dated(*rows).replace(*change)), archive)
    collect(file, archive, edited="replace")
    assert output(archive) == sum(rows)


@pytest.mark.parametrize("left", [(1, 4), (2, 4), (1, 2)])
def test_a_deleted_row_needs_a_choice(write, archive, left):
    collect(write("a.csv", dated(1, 2, 4)), archive)
    with pytest.raises(InputError, match="has been edited"):
        collect(file := write("a.csv", dated(*left)), archive)
    assert "Removed 1 request" in str(collect(file, archive, edited="replace"))
    assert output(archive) == sum(left)


def test_a_backup_needs_a_choice_which_the_archive_remembers(write, archive):
    collect(logs := write("logs/a.csv", dated(1, 2, 4)).parent, archive)
    for read in (bill, lambda path: collect(path, archive)):
        with pytest.raises(InputError, match=r"repeat 3 of 3 rows.*--overlap copies"):
            read(write("logs/a.csv.bak", dated(1, 2, 4)).parent)
    collect(logs, archive, overlap="copies")
    collect(write("logs/a.csv", dated(1, 2, 4, 8)).parent, archive)
    assert output(archive) == pq.read_table(archive)["output"].to_numpy().sum() == 15


@pytest.mark.parametrize("rest", [(), (8,)])
@pytest.mark.parametrize("rows", [dated, undated])
def test_a_rotated_log(write, archive, rows, rest):
    collect(log := write("a.csv", rows(1, 2, 4)), archive)
    collect([write("a.1.csv", rows(1, 2, 4)), write(log.name, rows(*rest))], archive)
    assert output(archive) == 7 + sum(rest)


def test_a_rotated_log_that_starts_as_it_did_before(write, archive):
    collect(write("a.csv", undated(1, 2, 4)), archive)
    collect([write("a.1.csv", undated(1, 2, 4)), write("a.csv", undated(1, 8))], archive, overlap="separate")
    assert output(archive) == 16


@pytest.mark.parametrize("names", ["aa", "ab", "ba"])
def test_usage_that_reached_an_export_late_counts_once(write, archive, names):
    downloads = [export(1, 2, 4, 8), export(1, 2, 64, 16, 32)][:: -1 if names == "ba" else 1]
    for name, text in zip(names, downloads, strict=True):
        collect(write(f"{name}.csv", text), archive, overlap="copies")
    files = [write(f"{n}.csv", text) for n, text in enumerate(downloads)]
    assert output(files, overlap="copies") == 115
    assert output(archive) == 115


def test_separate_files_stay_separate_as_they_grow_and_move(write, archive):
    def server(*outputs):
        return table(*(f"2026-09-01,gpt-5,{count}" for count in outputs))

    for total, name, rows in [(7, "a", (1, 2, 4)), (32, "b", (1, 8, 16)), (96, "b", (1, 8, 16, 64))]:
        collect(write(f"logs/{name}.csv", server(*rows)).parent, archive, overlap="separate" if total == 32 else None)
        assert output(archive) == output(archive.with_name("logs"), overlap="separate") == total
    archive.with_name("logs").joinpath("b.csv").rename(renamed := archive.with_name("c.csv"))
    assert collect(renamed, archive).added == 0


@pytest.mark.parametrize("seed", range(12))
def test_downloads_from_several_accounts_count_each_day_once(write, archive, seed):
    chance, latest, every = random.Random(seed), {}, []
    days = {account: chance.sample(range(100, 10**6), 12) for account in "abc"[: 1 + seed % 3]}
    for number in range(8):
        account = chance.choice(list(days))
        done = len(latest[account]) - chance.randint(0, 1) if account in latest else 1
        latest[account] = [*days[account][:done], days[account][done] * (number + 1) // 9]
        every.append(write(f"{number}.csv", export(*latest[account])))
        name = f"{account}{number if seed % 2 else ''}.csv"
        collect(write(f"logs/{name}", export(*latest[account])).parent, archive, overlap="separate")
        assert output(archive) == output(every, overlap="separate") == sum(map(sum, latest.values()))


def test_a_moved_folder_of_undated_files(write, archive, tmp_path):
    for name, text in {"a": undated(1), "b": undated(1), "c": undated(1, 2, 4)}.items():
        write(f"logs/{name}.csv", text)
    collect(tmp_path / "logs", archive, overlap="separate")
    moved = (tmp_path / "logs").rename(tmp_path / "moved")
    assert collect(moved, archive).added == 0
    assert collect(write("moved/d.csv", undated(1)).parent, archive, overlap="separate").added == 1
    assert output(archive) == 10


UNDISPUTED = {
    "grown": ([dated(1, 2), dated(1, 2, 4)], 7),
    "sorted": ([dated(1, 2, 4), dated(4, 1, 8, 2)], 15),
    "a moving window": ([dated(1, 2, 4), dated(2, 4, 8), dated(8, 16)], 31),
    "a later period, then an earlier": ([dated(4, 8), dated(16, 32), dated(1, 2)], 63),
    "a window that moves on, then widens": ([dated(1, 2), dated(2, 4), dated(1, 2, 4, 8)], 15),
    "rotated in the middle of a minute": (
        [dated(1, 2, 4), dated(8, 16, 32).replace("09-04 10:00:30", "09-03 10:00:22")],
        63,
    ),
    "a window cut within a minute, then within a second": (
        [
            table(*(f"2026-09-01 10:00:{second},gpt-5,{count}" for second, count in window))
            for rows in [[(10, 1), (20, 2), (20, 4), (30, 8), (40, 16), (50, 32)]]
            for window in (rows[:4], rows[1:5], rows[2:])
        ],
        63,
    ),
    "one routine call a week": ([dated(1), dated(1).replace("09-01", "09-08")], 2),
    "an export's last period corrected": ([export(1, 64), export(1, 2)], 3),
    "tags named like the archive's own columns": (
        [dated(*rows, tag="a,b,c").replace("team", "key,origin,export") for rows in ((1, 2), (1, 2, 4))],
        7,
    ),
    "undated and grown": ([undated(1, 1), undated(1, 1, 1, 2)], 5),
    "an export's last period filled": ([export(1, 2), export(1, 4, 8), export(1, 4, 16)], 21),
}


@pytest.mark.parametrize("change", UNDISPUTED)
def test_a_file_that_only_grows_or_moves_on_needs_no_choice(write, archive, change):
    versions, total = UNDISPUTED[change]
    for text in versions:
        collect(write("a.csv", text), archive)
    assert output(archive) == total


def test_a_row_with_an_id_takes_its_correction(write, archive):
    header = "generation_id,created_at,model_permaslug,tokens_prompt,tokens_cached,tokens_completion"
    for count in (50, 5):
        collect(write("a.csv", table(f"gen-1,2026-09-01 10:00,openai/gpt-5,10,0,{count}", header=header)), archive)
    assert output(archive) == 5


def test_a_logged_response_with_an_id_can_be_corrected_and_retagged(write, archive):
    def logged(team, prompt):
        usage = {"prompt_tokens": prompt, "completion_tokens": 1}
        return [{"team": team, "response": {"id": "c1", "created": 1_789_000_000, "model": "gpt-5", "usage": usage}}]

    collect(write("a.jsonl", logged("a", 20)), archive)
    collect(write("a.jsonl", logged("b", 20)), archive)
    assert [(group.keys["team"], group.requests) for group in bill(archive, "team").groups] == [("b", 1)]
    collect(write("a.jsonl", logged("b", 25)), archive)
    assert bill(archive).input_tokens == 25


def test_two_logs_of_the_same_calls_are_matched_by_id(write, archive):
    for name, counts in {"app": (1, 2, 4, 16), "gateway": (1, 4, 8, 16)}.items():
        usages = ({"prompt_tokens": 1, "completion_tokens": count} for count in counts)
        calls = [{"id": str(usage), "created": 1_789_000_000, "model": "gpt-5", "usage": usage} for usage in usages]
        collect(write(f"{name}.jsonl", calls), archive)
    assert output(archive) == 31


def test_a_corrected_mapping_replaces_the_wrong_one(write, archive):
    file = write("a.csv", table("2026-09-01 10:00,gpt-5,100,40", header="time,model,sent,reused"))
    collect(file, archive, columns="uncached_input=sent,cache_read=reused")
    collect(file, archive, "replace", columns="input_with_cache=sent,cache_read=reused")
    assert bill(archive).tokens == {"uncached_input": 60, "cache_read": 40}


def test_other_files_are_added_while_one_waits_for_a_choice(write, archive):
    collect(write("logs/a.csv", dated(1, 2)).parent, archive)
    write("logs/a.csv", dated(1, 2, tag="ops"))
    with pytest.raises(InputError, match="The rest were added"):
        collect(write("logs/b.csv", dated(4)).parent, archive)
    assert output(archive) == 7
    with pytest.raises(InputError, match="replace or add"):
        collect(archive.with_name("logs"), archive, edited="yes")


@pytest.mark.parametrize("seed", range(10))
def test_any_run_of_edits_ends_as_the_file_reads(write, archive, seed):
    chance = random.Random(seed)
    timed = seed % 2
    rows = [[day, chance.randint(1, 3), "a"] for day in range(1, 6)]
    for _ in range(6):
        lines = (f"{f'2026-09-{day:02} 10:00' if timed else ''},gpt-5,{count},{team}" for day, count, team in rows)
        file = write("a.csv", table(*lines, header="time,model,output,team"))
        collect(file, archive, edited="replace")
        result = bill(archive, "team")
        expected = {team: sum(row[1] for row in rows if row[2] == team) for _, _, team in rows}
        assert {group.keys["team"]: group.tokens["output"] for group in result.groups} == expected
        chance.choice(rows)[1] = chance.randint(1, 3)
        chance.choice(rows)[2] = chance.choice("ab")
        rows.append([chance.randint(1, 28), chance.randint(1, 3), "b"])


@pytest.mark.parametrize("seed", range(40))
def test_files_and_their_archive_always_bill_alike(write, archive, seed):
    """Files that overlap in many ways grow, move and arrive in any order."""
    chance = random.Random(seed)
    overlap, calls = chance.choice([None, "copies", "separate"]), [2**n for n in range(9)]

    def responses(*counts):
        return [
            {"id": f"r{n}", "model": "gpt-5", "usage": {"prompt_tokens": 9, "completion_tokens": n}} for n in counts
        ]

    def ours(*counts):
        return export(*counts).replace("gpt-5", "gpt-5-mini")

    forms = [dated, undated, responses, ours, lambda *counts: ours(*(n + 1 for n in counts))]
    files, logs = {}, archive.with_name("logs")
    for step in range(7):
        name = chance.choice([*files, f"{step}.log", f"{step}.log"])
        form, start, end = files.get(name) or (chance.choice(forms), chance.choice([0, 0, 2, 5]), 0)
        files[name] = form, start, end = form, start, max(end, start) + chance.randint(1, 2)
        path = write(f"logs/{name}", form(*calls[start:end]))
        if chance.random() < 0.3:
            files[path.rename(logs / f"{step}.old").name] = files.pop(name)
        try:
            expected = bill(logs, "model,day", overlap=overlap)
        except InputError:
            with pytest.raises(InputError, match="--overlap"):
                collect(logs, archive)
            return
        collect(logs, archive, overlap=overlap)
        assert bill(archive, "model,day").to_frame().equals(expected.to_frame())


def test_rows_with_ids_can_change_model_and_be_deleted(write, archive):
    def rows(*calls):
        lines = (f"req_{n},2026-09-0{n} 10:00,{model},{n}" for n, model in calls)
        return write("a.csv", table(*lines, header="request_id,time,model,output"))

    collect(rows((1, "gpt-5"), (2, "gpt-5"), (4, "gpt-5")), archive)
    collect(rows((1, "gpt-5"), (2, "gpt-5.4"), (4, "gpt-5")), archive)
    assert output(archive) == 7
    collect(rows((1, "gpt-5"), (4, "gpt-5")), archive, edited="replace")
    assert output(archive) == 5


def test_a_line_that_was_never_read_stays_missing_when_its_file_moves_on(write, archive):
    collect(write("a.csv", dated(1, 2).replace(",2\n", ",N/A\n")), archive)
    collect(write("a.csv", dated(4, 8)), archive)
    assert (output(archive), bill(archive).complete) == (13, False)
