"""One input and its output: what may be written where, and where an earlier run left off."""

import hashlib
import json
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, Literal

from ctrlgen.batch.rows import RowFormat, refusing_taken_fields
from ctrlgen.batch.writers import JsonWriter, SpreadsheetWriter
from ctrlgen.errors import CtrlgenError, InputError
from ctrlgen.files import STANDARD_INPUT, name_of, write_atomically
from ctrlgen.records import Record, is_spreadsheet, read_records

IfExists = Literal["refuse", "resume", "overwrite"]
_AFRESH = "Name another output, or start again with --overwrite."


@dataclass
class Part:
    input: Path
    output: Path | None  # None for standard output
    form: RowFormat
    has_cells: bool
    settings: dict[str, Any]  # all that decides the answers
    done: int = 0  # rows that the output holds from an earlier run
    failed: int = 0
    _kept_bytes: int = 0
    _unread: Iterator[Record] | None = None  # of a pipe, which cannot be read twice

    @cached_property
    def writer(self) -> JsonWriter | SpreadsheetWriter:
        if self.output and is_spreadsheet(self.output):
            is_tabbed = self.output.suffix.lower() == ".tsv"
            return SpreadsheetWriter(self.form, "\t" if is_tabbed else ",")
        return JsonWriter(self.form)

    def records(self) -> Iterator[Record]:
        """Those that have no answer yet."""
        return self._unread or islice(self._all_records(), self.done, None)

    def elsewhere(self) -> "Part":
        """For reading in a process with another working folder."""
        next(self._all_records(), None)  # the writer stays here, and needs the columns
        return replace(self, input=self.input.resolve())

    def check(self, if_exists: IfExists) -> None:
        """Refuse what would lose or mix data. Changes no file."""
        if self.input != STANDARD_INPUT and not os.access(self.input, os.R_OK):
            raise InputError("unreadable", f"Cannot read {self.input}: no such file, or no access.")
        if self._writes_to_input():
            raise InputError("output_exists", "The output is the input itself. Name another file.")
        if self.output is None:
            return
        if self.output.is_dir() or self.output.suffix == ".gz":
            message = (
                f"{self.output} must be a plain file. To compress it, pipe the output to gzip."
            )
            raise InputError("usage", message)
        if self.output.is_file() and if_exists == "refuse":
            raise InputError(
                "output_exists",
                f"{self.output} exists. Carry it on with --resume, or replace it with --overwrite.",
            )
        if self.output.is_file() and if_exists == "resume" and self.output.stat().st_size:
            self._check_stamp(self.output)
            self._find_place(self.output)

    def clear(self) -> None:
        """Empty an output that is to be replaced, so that no resume takes it for this job's."""
        if self.output and self.output.is_file() and not self.done:
            with self.opened():
                pass

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        if self.output is None:
            yield sys.stdout.buffer
            return
        with ExitStack() as stack:
            try:
                self.output.parent.mkdir(parents=True, exist_ok=True)
                file = stack.enter_context(self.output.open("ab", buffering=0))
            except OSError as error:
                message = f"Cannot write {self.output}: {error.strerror}."
                raise InputError("unwritable", message) from error
            if self.output.is_file():
                _lock(file, self.output)
                file.truncate(self._kept_bytes)
                write_atomically(_stamp_of(self.output), json.dumps(self._stamp).encode())
            yield file

    def _all_records(self) -> Iterator[Record]:
        records = read_records(self.input, self.form.columns.names(), self.has_cells)
        return refusing_taken_fields(self.writer.previewing(records), self.writer.fields)

    def _writes_to_input(self) -> bool:
        try:
            read = (
                os.fstat(sys.stdin.fileno()) if self.input == STANDARD_INPUT else self.input.stat()
            )
            written = self.output.stat() if self.output else os.fstat(sys.stdout.fileno())
        except OSError:
            return False
        return stat.S_ISREG(read.st_mode) and os.path.samestat(read, written)

    @cached_property
    def _stamp(self) -> dict[str, Any]:
        digest = None
        if self.is_file():
            with self.input.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        return {**self.settings, "input": digest}

    def is_file(self) -> bool:
        return self.input != STANDARD_INPUT and self.input.is_file()

    def _check_stamp(self, output: Path) -> None:
        try:
            before = dict(json.loads(_stamp_of(output).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            message = f"Cannot resume without {_stamp_of(output)}, which holds the job's settings."
            raise InputError("cannot_resume", f"{message} {_AFRESH}") from error
        now = json.loads(json.dumps(self._stamp))
        if not (now["input"] and before.get("input")):
            del now["input"]  # a pipe's rows are still compared, one by one
        if changed := [name for name in now if now[name] != before.get(name)]:
            message = f"{output} was begun with another {', '.join(changed)}."
            raise InputError("cannot_resume", f"{message} {_AFRESH}")

    def _find_place(self, output: Path) -> None:
        records = self._all_records()
        message = f"is not the answer to that row of {name_of(self.input)}. {_AFRESH}"
        with output.open("rb") as file:
            try:
                for written in self.writer.read_back(file):
                    if not ((record := next(records, None)) and written.answers(record.raw)):
                        raise ValueError
                    self.done, self.failed = self.done + 1, self.failed + written.failed
                    self._kept_bytes = written.end
            except (ValueError, TypeError, IndexError) as error:
                where = f"Row {self.done + 1:,} of {output}"
                raise InputError("cannot_resume", f"{where} {message}") from error
        self._unread = None if self.is_file() else records


def _stamp_of(output: Path) -> Path:
    return output.with_name(output.name + ".resume")


def _lock(file: BinaryIO, path: Path) -> None:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # workers do not inherit this kind
        except (BlockingIOError, PermissionError) as error:
            raise CtrlgenError("output_busy", f"Another job is writing {path}.") from error
