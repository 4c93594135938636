"""Keep secrets and prompt text out of tags."""

import hashlib
import re

MAX_TAG = 200
_SECRET = re.compile(r"(?<![A-Za-z0-9])(?:sk-|xai-|gsk_|AIza|AKIA)[\w*.\-]{8,}|\b[0-9a-f]{64}\b")
_TEXT_WORDS = "prompts?|completions?|messages?|content|text|body|request|response|question|answer|query|reply"
_TEXT_COLUMN = re.compile(rf"(?:.*_)?(?:{_TEXT_WORDS}|input|instructions)(?:_json|_preview)?|system")
_ACCOUNT_COLUMN = re.compile(r"(?:.*_)?(?:account|organization|org|user|api_key|workspace)_(?:id|uuid|hash)")


def fingerprint(text: str) -> str:
    return "id-" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def safe_tag(text: str) -> str:
    """An API key, or text too long to be a name, becomes a fingerprint, which still groups."""
    if len(text) > MAX_TAG:
        return fingerprint(text)
    return _SECRET.sub(lambda found: fingerprint(found[0]), text.encode(errors="replace").decode())


def holds_text(column: str) -> bool:
    return bool(_TEXT_COLUMN.fullmatch(column))


def identifies_account(column: str) -> bool:
    return bool(_ACCOUNT_COLUMN.fullmatch(column))
