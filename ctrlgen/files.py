"""Users' files in, and our own files out, each in one way."""

import gzip
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from pathlib import Path
from typing import Any

from ctrlgen.errors import InputError

STANDARD_INPUT = Path("-")
MAX_FILE_BYTES = 16 << 20  # of a source, a recipe or a list; rows are read as a stream
_BINARY = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a Word, Excel or other zipped file",
    b"\xd0\xcf\x11\xe0": "an older Word or Excel file",
    b"{\\rtf": "a Rich Text file",
    b"PAR1\x15": "a Parquet file",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
}


@contextmanager
def open_input(path: Path) -> Iterator[BufferedReader]:
    """A file, or standard input for `-`, gzipped or not."""
    try:
        with ExitStack() as opened:
            file: Any = sys.stdin.buffer
            if path != STANDARD_INPUT:
                file = opened.enter_context(path.open("rb"))
            if file.peek(2).startswith(b"\x1f\x8b"):
                file = opened.enter_context(gzip.open(file))
            yield file
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError("unreadable", f"Cannot read {name_of(path)}: {cause}.") from error


def decode(data: bytes) -> str:
    """UTF-8, Windows-1252, or what a byte-order mark names.

    These are tried in order. A statistical detector misreads short UTF-8 such as `Shots½`.
    """
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""


def refuse_binary(opening: bytes, name: str) -> None:
    kind = next((kind for start, kind in _BINARY.items() if opening.startswith(start)), None)
    if kind or "\0" in decode(opening[: min(len(opening), 256) // 4 * 4]):
        kind = kind or "binary, or UTF-16 without a byte-order mark"
        raise InputError("not_text", f"{name} is not plain text: it is {kind}. Save it as UTF-8.")


def read_text(path: Path) -> str:
    with open_input(path) as file:
        data = file.read(MAX_FILE_BYTES + 1)
    refuse_binary(data, name_of(path))
    if len(data) > MAX_FILE_BYTES:
        message = f"{name_of(path)} is over the limit of {MAX_FILE_BYTES >> 20} MB."
        raise InputError("too_large", message)
    return decode(data)


def name_of(path: Path) -> str:
    return "Standard input" if path == STANDARD_INPUT else str(path)


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(path.name + ".partial")
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
