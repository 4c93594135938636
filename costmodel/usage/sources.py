"""Read whatever the caller has, as a stream of tables in which each call appears once."""

from collections.abc import Iterator, Sequence
from typing import Unpack

from costmodel.billing.rates import SELECTORS
from costmodel.billing.table import Table, concatenate
from costmodel.errors import InputError, did_you_mean
from costmodel.usage.counts.names import normal
from costmodel.usage.files import reporting
from costmodel.usage.identity.distinct import distinct, settled
from costmodel.usage.identity.overlaps import Answers
from costmodel.usage.inputs import Inputs, Source, Usage, no_usage
from costmodel.usage.request import Findings, Place, Reading
from costmodel.usage.teams import read_teams

__all__ = ["Source", "Usage", "load", "tables_in"]


def load(source: Source, tags: Sequence[str] = (), **reading: Unpack[Reading]) -> Usage:
    if isinstance(source, Usage) and not (reading.get("thread") or reading.get("teams") or reading.get("columns")):
        return source
    findings = Findings()
    return Usage(concatenate(list(tables_in(source, findings, tags, True, **reading))), findings)


def tables_in(
    source: Source, findings: Findings, tags: Sequence[str] = (), detail: bool = False, **reading: Unpack[Reading]
) -> Iterator[Table]:
    teams = read_teams(path) if (path := reading.get("teams")) else None
    inputs = Inputs(source, findings, (*tags, *(teams.by_tag if teams else ())), detail, reading)
    seen, found = set[str](), False
    for table in filter(lambda table: table.size, _distinct_tables(inputs)):
        seen, found = seen | table.labels.keys(), True
        yield teams.applied(table) if teams else table
    if not found:
        raise no_usage("The input", findings)
    if (thread := reading.get("thread")) and thread not in seen and normal(thread) not in findings.columns:
        raise InputError(f"thread: the usage has no column {thread!r}.{did_you_mean(thread, seen | findings.columns)}")
    if teams and not (seen | findings.columns) & teams.by_tag.keys():
        raise InputError(f"teams: the usage has none of the mapped columns ({', '.join(teams.by_tag)}).")


def _distinct_tables(inputs: Inputs) -> Iterator[Table]:
    if inputs.archives:
        yield from _with_archives(inputs)
    elif len(inputs.items) == 1 and isinstance(loaded := inputs.items[0], Usage):
        inputs.findings.absorb(loaded.findings)
        yield inputs.prepared(loaded.table)
    else:
        answers = Answers(inputs.overlap, {file.origin: file.path for file in inputs.files})
        yield from distinct(inputs.tables(inputs.files), inputs.several, answers, inputs.findings)


def _with_archives(inputs: Inputs) -> Iterator[Table]:
    from costmodel.usage.archive import store
    from costmodel.usage.archive.contents import Contents, Facts
    from costmodel.usage.archive.joining import with_files

    findings, (path, facts) = inputs.findings, next(iter(inputs.archives.items()))
    if len(inputs.items) == len(inputs.archives) == 1 and not inputs.files:  # it holds each call once, so it streams
        tags = None if inputs.wanted.detail else {"model", *SELECTORS, *inputs.wanted.tags}
        with reporting(Place(path), findings):
            yield from map(inputs.prepared, store.counted_tables(path, tags, findings))
    else:
        try:
            (table, facts), answers, disputes = with_files(
                Contents(Table(0), Facts()), inputs, inputs.files, None, False
            )
        except OSError as error:
            raise InputError(f"An archive is damaged or cannot be read ({error}).") from None
        for question in disputes:
            findings.problem(f"{question.cause}, and it is left out. `collect --edited` settles it.")
        facts.sources = [source for origin, source in enumerate(facts.sources, 1) if origin not in answers.names]
        yield settled(table, answers, findings)
    for problem in store.problems_of(facts):
        findings.problem(f"{path}: {problem}")
