"""A source and one of its texts, as words."""

from dataclasses import dataclass

from ctrlgen.sources.domain import Domain
from ctrlgen.sources.words import Word


@dataclass(frozen=True)
class Pair:
    source: list[Word]
    text: list[Word]
    # A text that was made to say more is not typical. It is only ever trained on together with
    # the selection that explains it, so that it does not lengthen plain texts.
    typical: bool = True


@dataclass(frozen=True)
class Prepared:
    train: list[Pair]
    dev: list[Pair]
    domain: Domain
    counts: dict[str, int]  # pairs by file and kind, for the model card
