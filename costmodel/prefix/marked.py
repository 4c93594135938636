"""Caches with breakpoints: an entry is written only at one, and found only near one."""

from collections.abc import Iterator
from itertools import pairwise

from costmodel.catalog.buckets import READ
from costmodel.errors import InputError
from costmodel.lifetimes.offers import Offer
from costmodel.lifetimes.readable import least_cached
from costmodel.prefix.chains import Chain
from costmodel.prefix.rules import Rules
from costmodel.prefix.shapes import SYSTEM, TOOLS, Block, Prompt
from costmodel.prefix.store import Store

Marks = list[tuple[int, Offer]]
"""Breakpoints in prompt order: a block's index, and its lifetime."""


def can_carry_breakpoint(block: Block, rules: Rules) -> bool:
    return block.kind != "thinking" and bool(block.text) and (rules.matching.marks_tools or block.section != TOOLS)


def breakpoints_of(prompt: Prompt, chain: Chain, rules: Rules) -> tuple[Marks, list[int]]:
    """Where this request writes, and where it looks for an entry."""
    matching, blocks = rules.matching, chain.blocks
    marks = _given_marks(prompt, blocks, rules)
    if matching.automatic != "message_ends":
        marks = marks[-matching.breakpoints :]
        return marks, lookups(blocks, marks, rules)
    given = [index for index, _ in marks]
    tested = given[: matching.lookup_first] + given[-matching.lookup_latest :]
    if prompt.explicit_only or not (ends := _eligible_ends(blocks)):
        return marks[-matching.breakpoints :], tested
    opening = [index for index in ends if blocks[index].section == SYSTEM]
    written = {ends[-1]: rules.offer(prompt.ttl, True)} | dict(marks[1 - matching.breakpoints :])
    return sorted(written.items()), tested + opening + ends[-1 - matching.lookback :]


def _given_marks(prompt: Prompt, blocks: list[Block], rules: Rules) -> Marks:
    matching, strict = rules.matching, rules.matching.excess_breakpoints == "rejected"
    marked = [(i, block) for i, block in enumerate(blocks) if block.marker is not None]
    if strict and (bad := next((block for _, block in marked if not can_carry_breakpoint(block, rules)), None)):
        raise InputError(
            f"the provider would reject it: {bad.path} is thinking or empty, and cannot carry a breakpoint"
        )
    marks = {i: rules.offer(b.marker or prompt.ttl, True) for i, b in marked if can_carry_breakpoint(b, rules)}
    count = len(marks) + (prompt.automatic is not None)
    if strict and count > matching.breakpoints:
        raise InputError(
            f"the provider would reject it: it has {count} breakpoints, and at most {matching.breakpoints} are allowed"
        )
    last = next((i for i in reversed(range(len(blocks))) if can_carry_breakpoint(blocks[i], rules)), None)
    if prompt.automatic is not None and last is not None:
        offer = rules.offer(prompt.automatic, True)
        if marks.setdefault(last, offer).seconds != offer.seconds and strict:
            raise InputError(
                "the provider would reject it: its last block's ttl differs from the top-level cache_control"
            )
    for (_, earlier), (index, later) in pairwise(marks.items()):
        if matching.longest_ttl_first and later.seconds > earlier.seconds:
            where = f"{later.name} at {blocks[index].path} comes after {earlier.name}"
            raise InputError(f"the provider would reject it: longer lifetimes must come first, but {where}")
    return list(marks.items())


def lookups(blocks: list[Block], marks: Marks, rules: Rules) -> list[int]:
    return [index for start, _ in marks for index in walk_back(blocks, start, rules)]


def walk_back(blocks: list[Block], index: int, rules: Rules) -> Iterator[int]:
    """The blocks within the lookback of a breakpoint, itself included. A run of tool blocks may count as one."""
    left = rules.matching.lookback
    while index >= 0 and left:
        yield index
        kind = blocks[index].kind
        in_run = index and kind in ("tool_use", "tool_result") and blocks[index - 1].kind == kind
        left -= not (in_run and rules.matching.merges_tool_runs)
        index -= 1


def _eligible_ends(blocks: list[Block]) -> list[int]:
    """The end of a user message, of a run of tool results, or of the opening developer messages."""
    ends = []
    for i, (block, after) in enumerate(zip(blocks, [*blocks[1:], None], strict=True)):
        new_message = after is None or after.message != block.message
        run_ends = after is None or after.role != block.role
        if new_message if block.role == "user" else run_ends and (block.role == "tool" or block.section == SYSTEM):
            ends.append(i)
    return ends


def serve_marked(
    chain: Chain, marks: Marks, tested: list[int], rules: Rules, store: Store
) -> tuple[dict[str, int], int]:
    """The tokens read and written, and how many are cached afterwards."""
    found = [(i, entry) for i in sorted(set(tested)) if (entry := store.find(chain.hashes[i]))]
    # Asking for a longer lifetime that runs from the write is a new write, even of cached text.
    raised = [(i, offer) for i, offer in marks if not offer.rule.renews]
    found = [(i, e) for i, e in found if not any(i <= at and e.offer.seconds < o.seconds for at, o in raised)]
    anchor = (found[-1][0], min(found[-1][1].tokens, chain.total)) if found else (-1, 0)
    if found:
        store.renew(found[-1][1])
    counts, done = {READ: anchor[1]}, anchor[1]
    for position, (index, offer) in enumerate(marks):
        if (tokens := chain.tokens_at(index, anchor)) < least_cached(rules.minimum):
            continue
        if index <= anchor[0] and (entry := store.find(chain.hashes[index])):
            store.renew(entry)
            continue
        store.write(chain.hashes[index], tokens, offer)
        longest = max((later for _, later in marks[position:]), key=lambda later: later.seconds)
        counts[longest.write_bucket] = counts.get(longest.write_bucket, 0) + max(tokens - done, 0)
        done = max(done, tokens)
    return counts, done
