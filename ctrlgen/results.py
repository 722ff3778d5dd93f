"""What a user gets back. `to_json` gives the form that `--json` and batch jobs print."""

from dataclasses import dataclass, field
from typing import Any


def _as_json(item: Any) -> Any:
    """As `asdict` would give it, which takes longer than `select` itself."""
    if not hasattr(item, "__dict__"):
        return item
    fields = vars(item).copy()
    if fields.get("field", "") is None:
        del fields["field"]
    return fields


@dataclass(frozen=True, kw_only=True)
class Result:
    warnings: list[str] = field(default_factory=list)
    # The (start, end) offsets of the passages that were read, or the names of the fields; None if
    # all of the source was.
    read: list[tuple[int, int]] | list[str] | None = None

    def to_json(self) -> dict[str, Any]:
        fields = {name: own and list(map(_as_json, own)) for name, own in vars(self).items()}
        notes = {name: fields.pop(name) for name in ("warnings", "read")}
        return fields | {name: note for name, note in notes.items() if note}


@dataclass(frozen=True)
class Output:
    text: str
    score: float  # the mean log-probability of a piece
    selected: list[str]  # the source words that were fixed as selected


@dataclass(frozen=True)
class Generation(Result):
    outputs: list[Output]

    @property
    def text(self) -> str:
        """The best text."""
        return self.outputs[0].text


@dataclass(frozen=True)
class ScoredWord:
    word: str
    start: int
    end: int
    probability: float
    field: str | None  # in a table; the offsets then count in its value


@dataclass(frozen=True)
class Selection(Result):
    words: list[ScoredWord]


@dataclass(frozen=True)
class ExplainedWord(ScoredWord):
    covered: bool


@dataclass(frozen=True)
class TextWord:
    word: str
    start: int
    end: int
    says: int | None  # an index into the explanation's `words`; None if it is unsupported


@dataclass(frozen=True)
class Explanation(Result):
    words: list[ExplainedWord]
    unsupported: list[str]
    text_words: list[TextWord]  # the text's content words, with offsets in the text
