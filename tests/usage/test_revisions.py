"""Files that change between two runs of `collect`. Output counts are powers of two, so a total names its rows."""

import random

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


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "calls.parquet"


def output(source):
    return bill(source).tokens["output"]


# The earlier file, the later one, and the output after `replace` and after `add`.
EDITS = {
    "a count": (dated(1, 2, 4), dated(1, 2, 4).replace(",2\n", ",64\n"), 69, 71),
    "the first count": (dated(1, 2, 4), dated(1, 2, 4).replace(",1\n", ",64\n"), 70, 71),
    "a tag added": (dated(1, 2, 4), dated(1, 2, 4, tag="ops"), 7, 14),
    "a tag renamed": (dated(1, 2, 4, tag="opps"), dated(1, 2, 4, tag="ops"), 7, 14),
    "the model": (dated(1, 2, 4), dated(1, 2, 4).replace("gpt-5", "gpt-5.4"), 7, 14),
    "seconds dropped": (dated(1, 2, 4), dated(1, 2, 4).replace(":30,", ","), 7, 14),
    "a moving window, retagged": (dated(1, 2, 4), dated(2, 4, 8, tag="ops"), 15, 21),
    "a finished period of an export": (export(1, 2, 4), export(1, 64, 4), 69, 71),
    "an undated count": (undated(1, 2, 4), undated(1, 64, 4), 69, 76),
}


@pytest.mark.parametrize("name", ["a.csv", "renamed.csv"])
@pytest.mark.parametrize("choice", ["replace", "add"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_file_is_never_counted_twice_unasked(write, archive, edit, choice, name):
    earlier, later, replaced, added = EDITS[edit]
    collect(first := write("a.csv", earlier), archive)
    first.unlink()
    file = write(name, later)
    for _ in range(2):
        with pytest.raises(InputError, match=f"{name} .*--edited replace"):
            collect(file, archive)
    both = bill([archive, file])
    assert (both.tokens["output"], len(both.problems)) == (7, 1)
    collect(file, archive, edited=choice)
    assert output(archive) == output([archive, file]) == (replaced if choice == "replace" else added)
    assert collect(write(name, later + "\n"), archive).added == 0


def test_times_moved_to_another_zone_replace_every_row(write, archive):
    collect(write("a.csv", dated(1, 2, 4)), archive)
    collect(write("a.csv", dated(1, 2, 4).replace(" 10:", " 18:")), archive, edited="replace")
    assert output(archive) == 7


def test_a_moved_folder_of_undated_files(write, archive, tmp_path):
    for name, text in {"a": undated(1), "b": undated(1), "c": undated(1, 2, 4)}.items():
        write(f"logs/{name}.csv", text)
    collect(tmp_path / "logs", archive)
    moved = (tmp_path / "logs").rename(tmp_path / "moved")
    with pytest.raises(InputError, match=r"moved or edited copy.*2 other files"):
        collect(moved, archive)
    assert collect(moved, archive, edited="replace").added == 0
    assert collect(write("moved/d.csv", undated(1)).parent, archive).added == 1
    assert output(archive) == 10


UNDISPUTED = {
    "grown": ([dated(1, 2), dated(1, 2, 4)], 7),
    "sorted": ([dated(1, 2, 4), dated(4, 1, 8, 2)], 15),
    "a moving window": ([dated(1, 2, 4), dated(2, 4, 8), dated(8, 16)], 31),
    "a later period, then an earlier": ([dated(4, 8), dated(16, 32), dated(1, 2)], 63),
    "a row deleted, then grown": ([dated(1, 2, 4), dated(1, 4), dated(1, 4, 8)], 15),
    "undated and grown": ([undated(1, 1), undated(1, 1, 1, 2)], 5),
    "undated and read half-written": ([undated(1, 2, 4), undated(1), undated(1, 2, 4, 8)], 15),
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
