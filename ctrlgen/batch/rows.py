"""One line of a batch: the request that it holds, and the line that answers it."""

from dataclasses import dataclass
from typing import Any

import orjson

from ctrlgen.columns import Columns
from ctrlgen.errors import CtrlgenError, InputError
from ctrlgen.request import Controls, Request, Task, make_request
from ctrlgen.results import Result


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


@dataclass(frozen=True)
class Row:
    number: int
    raw: bytes | None  # None where the line cannot be passed through
    request: Request | CtrlgenError


def parse_row(number: int, line: bytes, form: RowFormat) -> Row:
    raw = line.removeprefix(b"\xef\xbb\xbf").strip()
    try:
        fields = orjson.loads(raw)
    except orjson.JSONDecodeError as error:
        return Row(number, None, InputError("bad_json", f"Not UTF-8 JSON: {error.msg}."))
    if not isinstance(fields, dict):
        return Row(number, None, InputError("bad_row", "A row must be a JSON object on one line."))
    for taken in (form.result_field, form.error_field):
        if taken in fields:
            message = f"Line {number} has its own {taken!r}. Name another with --result-field."
            raise InputError("field_taken", message)
    try:
        return Row(number, raw, _request(fields, form))
    except CtrlgenError as error:
        return Row(number, raw, error)


def answer_line(row: Row, outcome: Result | CtrlgenError, form: RowFormat) -> bytes:
    if isinstance(outcome, CtrlgenError):
        error = {"code": outcome.code, "message": outcome.message, "line": row.number}
        added = orjson.dumps({form.error_field: error})
    else:
        added = orjson.dumps({form.result_field: outcome.to_json()})
    # Added to the raw line, since loading and dumping it would round integers past 64 bits.
    opening = (row.raw or b"{}")[:-1].rstrip()
    return opening + (b"" if opening == b"{" else b",") + added[1:] + b"\n"


def _request(fields: dict[str, Any], form: RowFormat) -> Request:
    settings = {name: value for name, value in form.defaults if name not in ("keep", "drop")}
    named = {key: key.replace("-", "_") for key in fields if form.row_controls}
    own = {key: name for key, name in named.items() if name in Controls.model_fields}
    settings |= {name: fields[key] for key, name in own.items() if fields[key] is not None}
    if form.task == "explain":
        settings["text"] = fields.get(form.columns.text_field or "text")
    request = make_request(form.columns.source(fields, reserved=own), settings)
    drops = tuple(dict.fromkeys([*form.defaults.drop, *request.drop]))
    keeps = request.keep if "keep" in settings else form.defaults.keep
    return request.model_copy(update={"keep": keeps, "drop": drops})
