"""Which passage of an article the model reads: its opening, and the sentences of kept words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from ctrlgen.errors import InputError
from ctrlgen.sources.article import Article, Span
from ctrlgen.sources.matching import locate, nearest_words
from ctrlgen.sources.words import Word, has_words

OPENING_WORDS = 56  # sentences are read from the top for as long as they fit in this many words
SHORTEST_OPENING = 14


@dataclass(frozen=True)
class Reading:
    words: list[Word]
    kept: dict[str, range]  # each item's words
    absent: list[str]
    spans: list[Span] | None  # None if nothing was left unread


def read_article(article: Article, keep: Sequence[str], skip_absent: bool) -> Reading:
    sentences = _opening(article)
    if not sentences:
        raise InputError("empty_source", "The source is empty: it holds no words.")
    opening = len(sentences)
    places: dict[str, tuple[int, range]] = {}
    absent = []
    for item in keep:
        chosen = [*range(opening), *(at for at, _ in places.values())]
        place = _best_place(item, sentences, chosen, article)
        if place is None:
            if len(sentences) == opening:  # only now is the whole article split into words
                sentences = list(article.sentences(article.story + article.furniture))
            place = _best_place(item, sentences, range(len(sentences)), article)
        if place:
            places[item] = place
        elif skip_absent:
            absent.append(item)
        else:
            near = ", ".join(nearest_words(item, chain.from_iterable(sentences)))
            raise InputError("keep_not_found", f"{item!r} is not in the source. Nearest: {near}.")

    words: list[Word] = []
    starts, spans = {}, []
    for at in sorted({*range(opening), *(at for at, _ in places.values())}):
        starts[at] = len(words)
        words += sentences[at]
        spans.append((sentences[at][0].start, sentences[at][-1].end))
    kept = {
        item: range(starts[at] + place.start, starts[at] + place.stop)
        for item, (at, place) in places.items()
    }
    return Reading(words, kept, absent, _merged(spans, article.text))


def _opening(article: Article) -> list[list[Word]]:
    sentences, length = [], 0
    for sentence in article.sentences(article.story):
        if length >= SHORTEST_OPENING and length + len(sentence) > OPENING_WORDS:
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
