"""Options that several commands share, and how they become a request."""

import functools
import gc
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from ctrlgen.errors import InputError

if TYPE_CHECKING:
    from ctrlgen.generator import Generator
    from ctrlgen.request import Request, Task

AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
HtmlFile = Annotated[
    Path | None, Option("--html", metavar="FILE", help="Also write a self-contained page.")
]


@dataclass(frozen=True)
class SourceOptions:
    source: Annotated[
        Path | None,
        Argument(metavar="SOURCE", help="A text or JSON file, or - for standard input."),
    ] = None
    literal: Annotated[
        str | None, Option("-t", metavar="TEXT", help="The source itself, in place of a file.")
    ] = None

    def read(self) -> Any:
        return read_source(self.source, self.literal, "a source file, - or -t TEXT")


@dataclass(frozen=True)
class ControlOptions:
    keep: Annotated[
        list[str] | None,
        Option(metavar="WORDS", help="Words, phrases or fields to say. Splits at commas."),
    ] = None
    keep_if_present: Annotated[
        bool, Option("--keep-if-present", help="Skip kept items that the source lacks.")
    ] = False
    drop: Annotated[
        list[str] | None, Option(metavar="WORDS", help="Words, phrases or fields never to say.")
    ] = None
    drop_file: Annotated[
        list[Path] | None, Option(metavar="FILE", help="More to drop, one item a line.")
    ] = None
    only: Annotated[bool, Option("--only", help="Say the kept items and nothing else.")] = False
    soft: Annotated[bool, Option("--soft", help="Let kept items be reworded.")] = False
    select: Annotated[
        Literal["open", "best", "sample"], Option(help="How the words not named are chosen.")
    ] = "open"
    max_words: Annotated[int | None, Option(metavar="N", help="The most words.")] = None
    max_chars: Annotated[int | None, Option(metavar="N", help="The most characters.")] = None
    n: Annotated[int | None, Option("-n", metavar="N", help="How many texts.")] = None
    beam: Annotated[int, Option(metavar="N", help="Beam width; 1 is greedy.")] = 4
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same texts.")] = 0

    def settings(self) -> dict[str, Any]:
        from ctrlgen.files import read_text

        settings = dict(vars(self))
        files = settings.pop("drop_file") or []
        listed = [line for file in files for line in read_text(file).splitlines()]
        return settings | {"drop": [*(self.drop or []), *listed]}


@dataclass(frozen=True)
class ModelOptions:
    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A built-in name, a folder or a Hub id; by default it follows the source.",
        ),
    ] = None
    device: Annotated[
        str | None, Option(metavar="NAME", help="cpu or cuda; a GPU if there is one.")
    ] = None
    precision: Annotated[
        Literal["fast", "float32"], Option(help="fast is 8-bit on a CPU and bf16 on a GPU.")
    ] = "fast"

    @functools.cached_property
    def generator(self) -> "Generator":
        with _uncollected():
            from ctrlgen.generator import load

            return load(self.model, self.device, self.precision)

    def answer(self, task: "Task", request: "Request") -> Any:
        (outcome,) = self.generator.run(task, [request])
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


@dataclass(frozen=True)
class ColumnOptions:
    source_field: Annotated[str | None, Option(metavar="KEY", help="Where the source is.")] = None
    text_field: Annotated[str | None, Option(metavar="KEY", help="Where the text is.")] = None
    table_fields: Annotated[
        str | None, Option(metavar="KEYS", help="Make a table of these keys of a row, or of all.")
    ] = None
    ignore_fields: Annotated[
        str | None, Option(metavar="KEYS", help="Leave these keys out of the table.")
    ] = None

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


@contextmanager
def _uncollected() -> Iterator[None]:
    """Imports make a million lasting objects, which the collector would walk again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


_GROUPS = (SourceOptions, ControlOptions, ModelOptions, ColumnOptions)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each field of a group as an option of its own, and hand the command the group."""
    declared = inspect.signature(command).parameters
    groups = {name: p.annotation for name, p in declared.items() if p.annotation in _GROUPS}
    flat = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, own in declared.items()
        for parameter in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [own]
        )
    ]

    @functools.wraps(command)
    def regrouped(**given: Any) -> None:
        built = {
            name: group(**{field.name: given.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**built, **given)

    regrouped.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    regrouped.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return regrouped


def read_source(path: Path | None, literal: str | None, expected: str) -> Any:
    """Text, or a table if it is a JSON object."""
    from ctrlgen.files import read_text
    from ctrlgen.request import source_from

    if (path is None) == (literal is None):
        raise InputError("usage", f"Give {expected}, and only one of them.")
    return source_from(read_text(path) if path else literal or "")
