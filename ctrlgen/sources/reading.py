"""Which passage of an article the model reads: its opening, and the sentences of kept words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from ctrlgen.errors import InputError
from ctrlgen.request import Controls
from ctrlgen.sources.article import Article, Span
from ctrlgen.sources.domain import Domain
from ctrlgen.sources.matching import (
    Phrase,
    Requirement,
    dropped_phrase,
    kept_word,
    locate,
    nearest_words,
)
from ctrlgen.sources.words import Word, has_words

SHORTEST_OPENING = 14  # words


@dataclass(frozen=True)
class Reading:
    words: list[Word]
    kept: list[Requirement]
    banned: list[Phrase]
    warnings: list[str]
    read: list[Span] | list[str] | None  # passages or fields; None if nothing was left unread
    sentences: int = 1


def read_article(text: str, controls: Controls, domain: Domain) -> Reading:
    article = Article(text, domain)
    sentences = _opening(article, domain.source_words)
    if not sentences:
        raise InputError("empty_source", "The source is empty: it holds no words.")
    opening = len(sentences)
    places: dict[str, tuple[int, range]] = {}
    warnings = []
    for item in controls.keep:
        chosen = [*range(opening), *(at for at, _ in places.values())]
        place = _best_place(item, sentences, chosen, article)
        if place is None:
            if len(sentences) == opening:  # only now is the whole article split into words
                sentences = list(article.sentences(article.story + article.furniture))
            place = _best_place(item, sentences, range(len(sentences)), article)
        if place:
            places[item] = place
        else:
            near = ", ".join(nearest_words(item, chain.from_iterable(sentences)))
            warnings.append(skip_absent(item, controls, f"Nearest: {near}."))

    words: list[Word] = []
    starts, spans = {}, []
    for at in sorted({*range(opening), *(at for at, _ in places.values())}):
        starts[at] = len(words)
        words += sentences[at]
        spans.append((sentences[at][0].start, sentences[at][-1].end))
    warnings += language_warnings(words, domain)
    casing = domain.casing
    kept = [
        kept_word(item, words, range(starts[at] + place.start, starts[at] + place.stop), casing)
        for item, (at, place) in places.items()
    ]
    banned = [dropped_phrase(item, words, casing) for item in controls.drop]
    return Reading(words, kept, banned, warnings, _merged(spans, article.text), len(spans))


def language_warnings(words: Sequence[Word], domain: Domain) -> list[str]:
    message = (
        f"The source does not look like the model's language ({domain.language}), so the result "
        "may be nonsense. Train a model for it."
    )
    return [message] if domain.is_foreign(words) else []


def skip_absent(item: str, controls: Controls, hint: str) -> str:
    """The warning for a kept item that the source lacks, if the user allows that."""
    if not controls.keep_if_present:
        raise InputError("keep_not_found", f"{item!r} is not in the source. {hint}")
    return f"{item!r} is not in the source, so it was not kept."


def _opening(article: Article, most_words: int) -> list[list[Word]]:
    sentences, length = [], 0
    for sentence in article.sentences(article.story):
        if length >= SHORTEST_OPENING and length + len(sentence) > most_words:
            break
        sentences.append(sentence)
        length += len(sentence)
    return sentences


def _best_place(
    item: str, sentences: Sequence[list[Word]], among: Iterable[int], article: Article
) -> tuple[int, range] | None:
    matches = [
        (at, match) for at in among if (match := locate(item, sentences[at], article.casing))
    ]
    if not matches:
        return None
    at, (_, place) = min(matches, key=lambda found: found[1][0])
    return at, place


def _merged(spans: Sequence[Span], text: str) -> list[Span] | None:
    """Neighbouring spans joined; None if there is no word outside them."""
    merged: list[Span] = []
    unread, position = False, 0
    for start, end in sorted(spans):
        skipped = has_words(text, position, start)
        if merged and not skipped:
            start = merged.pop()[0]
        merged.append((start, end))
        unread, position = unread or skipped, end
    return merged if unread or has_words(text, position, len(text)) else None
