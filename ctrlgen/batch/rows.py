"""A batch's records as requests, and their answers. Every kind of worker runs this."""

import ast
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from ctrlgen.columns import Columns, find_column
from ctrlgen.errors import CtrlgenError, InputError
from ctrlgen.records import Record
from ctrlgen.request import Controls, Request, Task, make_request, source_from
from ctrlgen.results import Result

if TYPE_CHECKING:
    from ctrlgen.generator import Generator

_CONTROLS = {name.replace("_", ""): name for name in Controls.model_fields}
_SPACING = str.maketrans("", "", " _-\u00a0")
_CHARACTERS_PER_PLACE = 1 << 14


@dataclass(frozen=True)
class RowFormat:
    task: Task
    defaults: Controls
    columns: Columns
    result_field: str = "result"
    row_controls: bool = True

    @property
    def error_field(self) -> str:
        return "error" if self.result_field == "result" else f"{self.result_field}_error"


class Row(NamedTuple):
    part: int  # which of the job's files it is from
    record: Record
    has_cells: bool  # in a spreadsheet every value is text, and an absent one is empty

    def weight(self) -> int:
        """A long row takes several places in a window, so that memory stays bounded."""
        return 1 + len(self.record.raw) // _CHARACTERS_PER_PLACE


class Answer(NamedTuple):
    part: int
    raw: str
    failed: bool
    value: dict[str, Any]  # the result or the error


def refusing_taken_fields(records: Iterable[Record], ours: Sequence[str]) -> Iterator[Record]:
    for record in records:
        for taken in ours if isinstance(record.fields, dict) else ():
            if taken in record.fields:  # type: ignore[operator]
                raise InputError(
                    "field_taken",
                    f"Line {record.line} has its own {taken!r}. Name another with --result-field.",
                )
        yield record


def answer_rows(generator: "Generator", form: RowFormat, rows: Sequence[Row]) -> list[Answer]:
    requests = [_request(row, form) for row in rows]
    sound = [request for request in requests if isinstance(request, Request)]
    outcomes = iter(_outcomes(generator, form.task, sound))
    answers = []
    for (part, record, _), request in zip(rows, requests, strict=True):
        outcome = next(outcomes) if isinstance(request, Request) else request
        if isinstance(outcome, CtrlgenError):
            error = {"code": outcome.code, "message": outcome.message, "line": record.line}
            answers.append(Answer(part, record.raw, True, error))
        else:
            answers.append(Answer(part, record.raw, False, outcome.to_json()))
    return answers


def _outcomes(
    generator: "Generator", task: Task, requests: Sequence[Request]
) -> list[Result | CtrlgenError]:
    """A row that trips a fault in ctrlgen is found by halving, and costs the job only itself."""
    from torch import AcceleratorError

    try:
        return generator.run(task, requests)
    except (CtrlgenError, OSError, MemoryError, AcceleratorError):  # no row is to blame
        raise
    except Exception as error:
        if os.environ.get("CTRLGEN_DEBUG"):
            raise
        if len(requests) == 1:
            return [CtrlgenError("internal", f"{type(error).__name__}: {error}")]
    halves = requests[: len(requests) // 2], requests[len(requests) // 2 :]
    return [outcome for half in halves for outcome in _outcomes(generator, task, half)]


def _request(row: Row, form: RowFormat) -> Request | InputError:
    fields = row.record.fields
    if isinstance(fields, InputError):
        return fields
    settings = {name: value for name, value in form.defaults if name not in ("keep", "drop")}
    keys = fields if form.row_controls else ()
    # Only case and spacing are forgiven: a column of numbers called `N°` is not `n`.
    named = {key: _CONTROLS.get(key.lower().translate(_SPACING)) for key in keys}
    own = {key: name for key, name in named.items() if name}
    for key, name in own.items():
        if (value := _from_cell(fields[key]) if row.has_cells else fields[key]) is not None:
            settings[name] = value
    if form.task == "explain":
        settings["text"] = fields.get(find_column(fields, form.columns.text_field or "text") or "")
    try:
        source = form.columns.source(fields, reserved=own)
        is_cell = row.has_cells and isinstance(source, str)
        request = make_request(source_from(source) if is_cell else source, settings)
    except InputError as error:
        return error
    drops = tuple(dict.fromkeys([*form.defaults.drop, *request.drop]))
    keeps = request.keep if "keep" in settings else form.defaults.keep
    return request.model_copy(update={"keep": keeps, "drop": drops})


def _from_cell(cell: str) -> Any:
    if cell.lstrip().startswith("["):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(cell)
        with suppress(ValueError, SyntaxError):  # pandas writes a list as Python does
            return ast.literal_eval(cell.strip())
    return cell.strip() or None
