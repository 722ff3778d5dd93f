"""A file's numbered lines, in bounded memory."""

import codecs
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ctrlgen.errors import InputError
from ctrlgen.files import decode, name_of, open_input, refuse_binary

MAX_ROW_CHARACTERS = 10_000_000
Line = tuple[int, str]


class Record(NamedTuple):
    line: int  # where it starts
    fields: dict[str, Any] | InputError
    # The row as JSON on one line, or nothing if it could not be read. It is passed through as it
    # stands, since loading and dumping it would round integers past 64 bits.
    raw: str = ""


def too_long() -> InputError:
    message = f"The row is over the limit of {MAX_ROW_CHARACTERS:,} characters."
    return InputError("too_large", message)


def read_lines(path: Path) -> Iterator[Line]:
    """Each with its line break. Of a line past the limit, only enough is kept to show that."""
    with open_input(path) as file:
        opening = file.peek(256)
        refuse_binary(opening, name_of(path))
        # Only UTF-16 has to be decoded before its line breaks can be found.
        is_wide = opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = io.TextIOWrapper(file, "utf-16" if is_wide else "latin-1", "replace", newline="")
        for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_CHARACTERS + 1), ""), 1):
            if len(line) > MAX_ROW_CHARACTERS:
                rest = line
                while rest and not rest.endswith(("\n", "\r")):
                    rest = text.readline(1 << 20)
                yield number, line
            else:
                yield number, line if is_wide else decode(line.encode("latin-1"))
