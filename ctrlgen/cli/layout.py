"""A source as one text to draw. A table becomes lines of `field: value`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, cast

from ctrlgen.results import Result, ScoredWord

if TYPE_CHECKING:
    from ctrlgen.request import Source

Span = tuple[int, int]


@dataclass(frozen=True)
class Layout:
    text: str
    names: dict[str, Span] = field(default_factory=dict)  # where each field's name is

    @classmethod
    def of(cls, source: "Source") -> "Layout":
        if isinstance(source, str):
            return cls(source)
        from ctrlgen.sources.table import flatten

        text, names = "", {}
        for one in flatten(source):
            names[one.name] = (len(text), len(text) + len(one.name))
            text += f"{one.name}: {one.value}\n"
        return cls(text, names)

    def span(self, word: ScoredWord) -> Span:
        shift = 0 if word.field is None else self.names[word.field][1] + len(": ")
        return word.start + shift, word.end + shift

    def passages(self, result: Result) -> list[Span]:
        """What was read of a text. A table is always drawn whole."""
        read = None if self.names else cast(list[Span] | None, result.read)
        return read or [(0, len(self.text))]
