"""`select` and `explain`: what a text is likely to say, and what a given text does say."""

from collections.abc import Sequence
from dataclasses import dataclass

from ctrlgen.errors import InputError
from ctrlgen.request import Request
from ctrlgen.results import ExplainedWord, Explanation, ScoredWord, Selection, TextWord
from ctrlgen.sources.article import Article
from ctrlgen.sources.english import is_content
from ctrlgen.sources.pieces import Passage
from ctrlgen.sources.quantities import find_quantities, is_numeral
from ctrlgen.sources.words import Word
from ctrlgen.writing.brief import Brief
from ctrlgen.writing.engine import Engine
from ctrlgen.writing.links import Links, find_links

MAX_TEXT_CHARACTERS = 20_000


@dataclass(frozen=True)
class Comparison:
    """A source and a text, sentence by sentence."""

    source: list[Passage]
    text: list[Passage]


def select(engine: Engine, briefs: Sequence[Brief]) -> list[Selection]:
    priors = engine.probabilities([brief.passage for brief in briefs])
    results = []
    for brief, prior in zip(briefs, priors, strict=True):
        fixed = dict.fromkeys(brief.unselected, 0.0) | dict.fromkeys(brief.selected, 1.0)
        words = [
            ScoredWord(word.text, word.start, word.end, round(fixed.get(at, prior[at]), 4))
            for at, word in enumerate(brief.passage.words)
            if not word.is_punctuation
        ]
        words.sort(key=lambda word: word.start)
        results.append(Selection(words, warnings=list(brief.warnings), read=brief.read))
    return results


def make_comparison(request: Request, engine: Engine) -> Comparison:
    if len(request.text or "") > MAX_TEXT_CHARACTERS:
        message = f"The text is over the limit of {MAX_TEXT_CHARACTERS:,} characters."
        raise InputError("too_large", message)
    source, text = (
        Article(part or "", engine.casing).all_sentences()
        for part in (request.source, request.text)
    )
    if not source:
        raise InputError("empty_source", "The source is empty: it holds no words.")
    if not text:
        raise InputError("empty_text", "explain needs a text with words in it.")
    vocabulary = engine.vocabulary
    return Comparison(list(map(vocabulary.read, source)), list(map(vocabulary.read_text, text)))


def explain(engine: Engine, comparisons: Sequence[Comparison]) -> list[Explanation]:
    links = find_links(engine, [(pair.source, pair.text) for pair in comparisons])
    return [_explanation(*found) for found in zip(comparisons, links, strict=True)]


def _explanation(comparison: Comparison, links: Links) -> Explanation:
    source, text = (
        [word for sentence in sentences for word in sentence.words]
        for sentences in (comparison.source, comparison.text)
    )
    invented = _invented_numbers(source, text)
    says = [None if at in invented else said for at, said in enumerate(links.says)]
    covered = set(says)
    listed = {at: word for at, word in enumerate(source) if not word.is_punctuation}
    index = {at: position for position, at in enumerate(listed)}
    words = [
        ExplainedWord(w.text, w.start, w.end, round(links.probabilities[at], 4), at in covered)
        for at, w in listed.items()
    ]
    text_words = [
        TextWord(word.text, word.start, word.end, None if at is None else index[at])
        for word, at in zip(text, says, strict=True)
        if is_content(word.spelling)
    ]
    return Explanation(words, [word.word for word in text_words if word.says is None], text_words)


def _invented_numbers(source: Sequence[Word], text: Sequence[Word]) -> set[int]:
    """To the model one number is much like another, so these are judged by value."""
    held = find_quantities([word.key for word in source])
    return {
        at
        for stated in find_quantities([word.key for word in text])
        if not any(quantity.supports(stated) for quantity in held)
        for at in range(stated.start, stated.end)
        if is_numeral(text[at].key)
    }
