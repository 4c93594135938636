"""A prompt as the cache sees it: a hash and a token count for the prefix that ends at each block."""

import itertools
import json
import re
from dataclasses import dataclass

from costmodel.prefix.rules import Rules
from costmodel.prefix.shapes import MESSAGES, SECTIONS, SYSTEM, TOOLS, Block, Prompt, is_media
from costmodel.prefix.tokens import MEDIA, estimate_tokens

_FRAMING = 3
_ENCODED = re.compile(r"[A-Za-z0-9+/=]{1000,}")
_SERVER_TOOLS = ("web_search", "web_fetch")
_REMEMBERED = 2**17
_sizes: dict[int, float] = {}


@dataclass(frozen=True)
class Chain:
    blocks: list[Block]
    seeds: list[int]
    """The hash of all that comes before each block's text."""
    hashes: list[int]
    sizes: list[float]
    """Estimated tokens up to the end of each block."""
    total: int
    """The prompt's recorded length, or else the estimate."""

    def tokens_at(self, index: int, anchor: tuple[int, int] = (-1, 0)) -> int:
        """Scale the estimates to the total. `anchor` is an earlier block whose count is already fixed."""
        start, known = anchor
        if index <= start:
            return round(known * self.sizes[index] / self.sizes[start]) if index >= 0 else 0
        before = self.sizes[start] if start >= 0 else 0
        return round(known + (self.total - known) * (self.sizes[index] - before) / (self.sizes[-1] - before))


def chain_of(prompt: Prompt, rules: Rules, recorded: int | None = None) -> Chain:
    """A setting that the provider's cache depends on is hashed in at the start of the part that it loses."""
    matching, salts = rules.matching, ["", "", ""]
    for name, loses in matching.settings.items():
        if name in prompt.settings and prompt.settings[name][1] != matching.setting_defaults.get(name):
            salts[SECTIONS[loses]] += name + json.dumps(prompt.settings[name][1], sort_keys=True)
    blocks = _without_old_thinking(prompt.blocks) if rules.strips_thinking else prompt.blocks
    if "server_tools" in matching.settings:
        blocks = _server_tools_moved(blocks, SECTIONS[matching.settings["server_tools"]])
    state, section = hash(rules.model), -1
    seeds, hashes, sizes = [], [], []
    for block in blocks:
        size = _size(block)
        if block.section > section:
            size += matching.tool_overhead * (block.section == MESSAGES and blocks[0].role == "tools")
            state, section = hash((state, *filter(None, salts[section + 1 : block.section + 1]))), block.section
        seeds.append(state := hash((state, block.role)))
        hashes.append(state := hash((state, block.text)))
        sizes.append(size)
    totals = list(itertools.accumulate(sizes))
    return Chain(blocks, seeds, hashes, totals, round(totals[-1]) if recorded is None else recorded)


def _without_old_thinking(blocks: list[Block]) -> list[Block]:
    """Older models drop earlier thinking once the user sends anything but a tool result."""
    turn = max((i for i, block in enumerate(blocks) if block.role == "user" and block.kind != "tool_result"), default=0)
    return [block for i, block in enumerate(blocks) if i >= turn or block.kind != "thinking"]


def _server_tools_moved(blocks: list[Block], section: int) -> list[Block]:
    """Server tools are part of the system prompt, so toggling one keeps the tool definitions."""
    tools = list(itertools.takewhile(lambda block: block.section == TOOLS, blocks))
    if section != SYSTEM or not (server := [block for block in tools if block.kind.startswith(_SERVER_TOOLS)]):
        return blocks
    moved = [Block(SYSTEM, b.path, b.role, b.kind, b.text, b.value, b.message, b.marker) for b in server]
    return [block for block in tools if block not in server] + moved + blocks[len(tools) :]


def _size(block: Block) -> float:
    """Each request resends its history, so estimates are remembered."""
    key = hash(block.text)
    if (size := _sizes.get(key)) is None:
        if len(_sizes) >= _REMEMBERED:
            _sizes.clear()
        text, files = (block.text, 0) if block.value is block.text else _ENCODED.subn("", block.text)
        size = _sizes[key] = _FRAMING + (
            MEDIA if is_media(block) else estimate_tokens(text) + MEDIA * files * (block.kind != "thinking")
        )
    return size
