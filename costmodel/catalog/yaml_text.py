"""Parse YAML strictly: scalars stay text so that prices stay exact, and a repeated key is an error."""

from pathlib import Path
from typing import Any

import yaml

from costmodel.errors import InputError

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 20
MAX_NODES = 2_000_000
_PASTED = {
    b"\t": "The file has tabs, and YAML indents with spaces.",
    "\xa0".encode(): "The file has no-break spaces, which YAML does not take for spaces.",
    b"```": "The file has a Markdown code fence in it.",
}


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # A merge rewrites the node, so each one is checked only as it was written.
        if not hasattr(node, "checked"):
            node.checked = True  # type: ignore[attr-defined]
            seen = set()
            for key, _ in node.value:
                if str(key.value) in seen:
                    raise yaml.MarkedYAMLError(
                        None, None, f"duplicate key {key.value!r}{comma_hint(str(key.value))}", key.start_mark
                    )
                seen.add(str(key.value))
        super().flatten_mapping(node)


def comma_hint(key: str) -> str:
    """Inside braces, `8,000` is read as 8 and a key 000."""
    return " (inside braces a comma ends a value, so write 8000 or 8k, not 8,000)" * (len(key) == 3 and key.isdigit())


def read_documents(path: Path) -> list[Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a YAML file may be at most {MAX_BYTES >> 20} MiB.")
        data = path.read_bytes()
        _check_size(data)
        return [document for document in yaml.load_all(data, _Loader) if document is not None]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        causes = (cause for sign, cause in _PASTED.items() if sign in data)
        raise InputError(" ".join([f"{path}, line {line}: broken YAML: {error.problem}.", *causes])) from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not YAML text ({str(error).splitlines()[0]}). Save it as UTF-8.") from None


def _check_size(data: bytes) -> None:
    """Refuse deep nesting and alias bombs before anything is built."""
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    nodes = 0
    for event in yaml.parse(data, _Loader):
        nodes += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = nodes - before
        if len(opened) > MAX_DEPTH or nodes > MAX_NODES:
            problem = f"it passes the limit of {MAX_DEPTH} levels or {MAX_NODES:,} values"
            raise yaml.MarkedYAMLError(None, None, problem, event.start_mark)  # type: ignore[arg-type]
