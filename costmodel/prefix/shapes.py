"""Request bodies of each API, flattened into the blocks of one prompt: tools, system, messages."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from costmodel.errors import InputError
from costmodel.usage.logs.records import dig

TOOLS, SYSTEM, MESSAGES = range(3)
SECTIONS = {"tools": TOOLS, "system": SYSTEM, "messages": MESSAGES}
Body = dict[str, Any]

SETTINGS = {
    "speed": ("speed",),
    "tool_choice": ("tool_choice", "toolConfig.toolChoice"),
    "thinking": ("thinking", "additionalModelRequestFields.thinking"),
    "effort": ("output_config.effort", "reasoning.effort", "reasoning_effort"),
    "output_format": ("output_config.format", "output_format", "text.format", "response_format"),
    "cache_key": ("prompt_cache_key",),
    "verbosity": ("text.verbosity", "verbosity"),
    "parallel_tool_calls": ("parallel_tool_calls",),
}
"""Where each API keeps a setting that some provider's cache depends on."""
_DEFAULTS: tuple[Any, ...] = (
    "auto",
    "standard",
    True,
    {"type": "auto"},
    {"auto": {}},
    {"type": "disabled"},
    {"type": "text"},
)
_SYSTEM_PATHS = (
    "system",
    "instructions",
    "systemInstruction",
    "system_instruction",
    "config.systemInstruction",
    "config.system_instruction",
)
_MARKERS = ("cache_control", "prompt_cache_breakpoint")
_IMAGES = frozenset(("image", "image_url", "input_image", "inlineData", "inline_data"))
_MEDIA = _IMAGES | {"input_audio", "input_file", "file", "fileData", "video"}
_KINDS = {"toolUse": "tool_use", "toolResult": "tool_result", "reasoningContent": "thinking"}
_KINDS |= {"function_call_output": "tool_result", "functionResponse": "tool_result", "redacted_thinking": "thinking"}
_encode = msgspec.json.Encoder().encode


class Block(msgspec.Struct, gc=False):
    section: int
    path: str
    role: str
    kind: str
    text: str
    """The block's own text, or its JSON with the keys in the order that the provider sees."""
    value: Any
    message: int = -1
    marker: str | None = None
    """The lifetime of a breakpoint here, or the empty text for the default one."""


@dataclass(frozen=True)
class Prompt:
    model: str
    blocks: list[Block]
    settings: dict[str, tuple[str, Any]]
    """The path and value of each setting that is not at its default."""
    automatic: str | None
    """The lifetime of a top-level breakpoint, which marks the last block."""
    explicit_only: bool
    ttl: str
    """The request's own default lifetime."""


def is_request(body: Any) -> bool:
    return isinstance(body, dict) and any(k in body for k in ("messages", "input", "contents", "systemInstruction"))


def prompt_of(body: Body, model: str = "") -> Prompt:
    if not is_request(body):
        raise InputError("it is not a request body: it has no messages, input or contents")
    try:
        blocks: list[Block] = []
        for section, path, role, number, part in _parts(body):
            _add(blocks, section, path, role, number, part)
        options, automatic = body.get("prompt_cache_options") or {}, body.get("cache_control")
        ttl = None if automatic is None else str(automatic.get("ttl") or "")
        explicit = options.get("mode") == "explicit"
        return Prompt(model, blocks, _settings(body, blocks), ttl, explicit, str(options.get("ttl") or ""))
    except (AttributeError, TypeError) as error:
        raise InputError(f"its messages or tools are not in a known shape ({error})") from None


def _at(body: Body, path: str) -> Any:
    """What a dotted path leads to. A body of the wrong shape fails where it is used."""
    return dig(body, *path.split("."))


def _parts(body: Body) -> Iterator[tuple[int, str, str, int, Any]]:
    for path in ("tools", "config.tools", "functions", "toolConfig.tools", "parameters.tools"):
        for i, tool in enumerate(_at(body, path) or []):
            if isinstance(tool.get("functionDeclarations"), list):
                for j, function in enumerate(tool["functionDeclarations"]):
                    yield TOOLS, f"{path}[{i}].functionDeclarations[{j}]", "tools", -1, function
            elif not tool.get("defer_loading"):
                yield TOOLS, f"{path}[{i}]", "tools", -1, tool
    for path in _SYSTEM_PATHS:
        content = _at(body, path)
        has_parts = isinstance(content, dict) and "parts" in content
        for where, part in _content(content["parts"], f"{path}.parts") if has_parts else _content(content, path):
            yield SYSTEM, where, "system", -1, part
    paths = ("messages", "contents", "input.messages", "input")
    path, messages = next(((p, found) for p in paths if (found := _at(body, p))), ("", []))
    if isinstance(messages, str):
        yield MESSAGES, path, "user", 0, messages
        return
    section = SYSTEM
    for i, message in enumerate(messages):
        if isinstance(message, str):
            yield MESSAGES, f"{path}[{i}]", "user", i, message
            continue
        role = message.get("role") or ("tool" if str(message.get("type")).endswith("output") else "assistant")
        role = {"developer": "system", "model": "assistant"}.get(role, role)
        section = section if role == "system" else MESSAGES
        key = "parts" if "parts" in message else "content"
        if "role" not in message and key != "parts":
            yield MESSAGES, f"{path}[{i}]", role, i, message
            continue
        for where, part in _content(message.get(key), f"{path}[{i}].{key}"):
            yield section, where, role if "role" in message else "user", i, part
        for j, call in enumerate(message.get("tool_calls") or []):
            yield section, f"{path}[{i}].tool_calls[{j}]", role, i, call
        if marker := message.get("cache_control"):
            yield section, "", role, i, {"cachePoint": marker}


def _content(content: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(content, list):
        yield from ((f"{path}[{i}]", part) for i, part in enumerate(content))
    elif content:
        yield path, content


def _add(blocks: list[Block], section: int, path: str, role: str, message: int, part: Any) -> None:
    if isinstance(part, str):
        blocks.append(Block(section, path, role, "tool_result" if role == "tool" else "text", part, part, message))
        return
    if "cachePoint" in part:
        if blocks:
            blocks[-1].marker = str(part["cachePoint"].get("ttl") or "")
        return
    mark = part.get("cache_control") or part.get("prompt_cache_breakpoint")
    marker = (str(mark.get("ttl") or "") if isinstance(mark, dict) else "") if mark else None
    if isinstance(text := part.get("text"), str) and section != TOOLS:
        blocks.append(
            Block(
                section, f"{path}.text", role, "tool_result" if role == "tool" else "text", text, text, message, marker
            )
        )
        return
    # A provider parses a block's own fields, so only the order of keys inside them matters.
    keys = part if section == TOOLS else sorted(part)
    value = {key: part[key] for key in keys if key not in _MARKERS and part[key] is not None}
    kind = str(part.get("type") or next((key for key in part if key in _KINDS or key in _MEDIA), ""))
    if isinstance(inner := value.get("content"), list) and any(
        isinstance(x, dict) and "cache_control" in x for x in inner
    ):
        marker = next(
            (str((x["cache_control"] or {}).get("ttl") or "") for x in inner if x.get("cache_control")), marker
        )
        value["content"] = [{k: v for k, v in x.items() if k != "cache_control"} for x in inner]
    blocks.append(Block(section, path, role, _KINDS.get(kind, kind), _encode(value).decode(), value, message, marker))


def is_media(block: Block) -> bool:
    return block.kind in _MEDIA


def _settings(body: Body, blocks: list[Block]) -> dict[str, tuple[str, Any]]:
    found = {}
    for name, paths in SETTINGS.items():
        for path in paths:
            if (value := _at(body, path)) is not None and value not in _DEFAULTS:
                found[name] = (path, value)
    for block in blocks:
        if block.kind in _IMAGES:
            found["images"] = (block.path, found.get("images", ("", 0))[1] + 1)
        elif block.kind == "document" and dig(block.value, "citations", "enabled"):
            found.setdefault("citations", (f"{block.path}.citations", True))
    return found
