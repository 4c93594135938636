"""Keep secrets and prompt text out of tags and messages."""

import hashlib
import re

MAX_TAG, MAX_WORDS = 200, 8
_SECRET = re.compile(r"(?<![A-Za-z0-9])(?:sk-|xai-|gsk_|AIza|AKIA)[\w*.\-]{8,}|\b[0-9a-f]{64}\b")
_TEXT = re.compile(
    r"prompt|message|completion|question|answer|instruction|content|response|(?:^|_)(?:text|body|query|reply)(?:_|$)"
    r"|(?:^|_)(?:request|input|system)$"
)
_NAME_OF_TEXT = re.compile(r"_(?:id|name|version|type|window|format|key|template)$")
_ACCOUNT = re.compile(
    r"(?:.*_)?(?:account|organization|org|user|api_key|workspace)_(?:id|uuid|hash)|account|organization"
)
_KEY_SHAPED = re.compile(r"(?=.*\d)[A-Za-z0-9_+/=]{24,}")


def fingerprint(text: str) -> str:
    return "id-" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def safe_tag(text: str) -> str:
    """An API key, or text too long to be a name, becomes a fingerprint, which still groups."""
    if len(text) > MAX_TAG or text.count(" ") >= MAX_WORDS:
        return fingerprint(text)
    return _SECRET.sub(lambda found: fingerprint(found[0]), text.encode(errors="replace").decode())


def holds_text(column: str) -> bool:
    return bool(_TEXT.search(column.lower())) and not _NAME_OF_TEXT.search(column.lower())


def identifies_account(column: str) -> bool:
    return bool(_ACCOUNT.fullmatch(column.lower()))


def published(column: str, value: str) -> str:
    """A tag as a report shows it. An export's key names stay, but not ids or keys of an unknown make."""
    private = identifies_account(column) or ("key" in column.lower() and _KEY_SHAPED.fullmatch(value))
    return fingerprint(value) if private and value else value


def without_quotes(message: str) -> str:
    """A problem without the cell that it quotes, which could be anything."""
    return re.sub(r"(?<!\w)(['\"]).*\1(?!\w)", "a value", message)
