"""Where a row of a user's data keeps its source and its text, for batch jobs and training alike."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ConfigDict

from ctrlgen.errors import InputError
from ctrlgen.request import Items


class Columns(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    source_field: str = "source"
    text_field: str | None = None
    table_fields: Items = ()  # makes a table of a flat row; `all` takes every column
    ignore_fields: Items = ()

    def names(self) -> list[str]:
        """Columns by which a spreadsheet's header is told from a title above it."""
        named = [name for name in self.table_fields if name != "all"]
        return [*(named if self.table_fields else [self.source_field]), *self.ignore_fields]

    def source(self, row: Mapping[str, Any], reserved: Collection[str] = ()) -> Any:
        """The text's column and the `reserved` ones are never part of a table."""
        if not self.table_fields:
            if (key := find_column(row, self.source_field)) is None:
                raise InputError(
                    "missing_source",
                    f"The row has no {self.source_field!r}. Name its key with --source-field, "
                    "or make a table of the row with --table-fields all.",
                )
            source = row[key]
            if not isinstance(source, dict):
                return source
            row, reserved = source, ()
        elif self.table_fields != ("all",):
            named = [find_column(row, name) for name in self.table_fields]
            if not any(named):
                message = f"The row has none of the fields {', '.join(self.table_fields)}."
                raise InputError("missing_source", message)
            row = {key: row[key] for key in named if key}
            reserved = [self.text_field or "text"]
        else:
            reserved = [*reserved, self.text_field or "text", "texts"]
        left_out = set(map(plain_name, (*reserved, *self.ignore_fields)))
        return {key: value for key, value in row.items() if plain_name(key) not in left_out}


def find_column(row: Collection[str], name: str) -> str | None:
    """The row's own spelling of a name: spreadsheets change a header's case and spacing."""
    return (
        name
        if name in row
        else next((key for key in row if plain_name(key) == plain_name(name)), None)
    )


@lru_cache(maxsize=1 << 12)
def plain_name(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
