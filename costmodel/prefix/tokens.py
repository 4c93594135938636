"""Estimate token counts offline. No provider's tokenizer is used, so every count is an estimate."""

import string

_CLASSES = bytearray(b"." * 128 + b"~" * 64 + b"u" * 32 + b"C" * 16 + b"e" * 16)
for _characters, _name in ((string.ascii_letters, "a"), (string.digits, "0"), (" \t\r", " "), ("\n", "n")):
    for _byte in _characters.encode():
        _CLASSES[_byte] = ord(_name)
_LETTERS = bytes(b if b == ord("a") else ord(" ") for b in _CLASSES)

WORD = 0.62
WEIGHTS = {b"a": 0.1, b"0": 0.6, b".": 0.55, b"n": 0.9, b"u": 0.45, b"C": 0.72, b"e": 2.0}
"""Tokens for each letter, digit, mark, line, accented or Cyrillic letter, CJK character and emoji."""
MEDIA = 1500
"""An image or a file, whose size in tokens the request does not show."""


def estimate_tokens(text: str) -> float:
    data = text.encode(errors="replace")
    classes, letters = data.translate(_CLASSES), data.translate(_LETTERS)
    words = letters.count(b"a ") + letters.endswith(b"a")
    return WORD * words + sum(weight * classes.count(name) for name, weight in WEIGHTS.items())
