"""A user's text, made safe to show."""

import re

_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Escape codes in a user's text are shown, not obeyed."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROL_CODES.sub(lambda code: repr(code[0])[1:-1], lines)
