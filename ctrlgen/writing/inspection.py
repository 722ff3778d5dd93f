"""`select` and `explain`: what a text is likely to say, and what a given text does say."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ctrlgen.errors import InputError
from ctrlgen.request import Request
from ctrlgen.results import ExplainedWord, Explanation, ScoredWord, Selection, TextWord
from ctrlgen.sources.article import LONGEST_SENTENCE, Article
from ctrlgen.sources.domain import Domain
from ctrlgen.sources.pieces import Passage
from ctrlgen.sources.quantities import find_quantities, is_numeral
from ctrlgen.sources.reading import language_warnings
from ctrlgen.sources.schema import Support, stem
from ctrlgen.sources.table import flatten
from ctrlgen.sources.table_reading import as_words, read_values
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
        source, settled = brief.passage.words, brief.settled(prior)
        words = [
            _scored(source[group[0]], max(settled[at] for at in group))
            for group in _as_typed(source)
        ]
        results.append(Selection(words, warnings=list(brief.warnings), read=brief.read))
    return results


def make_comparison(request: Request, engine: Engine) -> Comparison:
    if len(request.text or "") > MAX_TEXT_CHARACTERS:
        message = f"The text is over the limit of {MAX_TEXT_CHARACTERS:,} characters."
        raise InputError("too_large", message)
    domain = engine.domain
    text = Article(request.text or "", domain).all_sentences()
    if isinstance(request.source, str):
        source = Article(request.source, domain).all_sentences()
    else:
        words = as_words(read_values(flatten(request.source), domain), domain)
        step = max(domain.source_words, LONGEST_SENTENCE)
        source = [words[at : at + step] for at in range(0, len(words), step)]
    if not source:
        raise InputError("empty_source", "The source is empty: it holds no words.")
    if not text:
        raise InputError("empty_text", "explain needs a text with words in it.")
    vocabulary = engine.vocabulary
    return Comparison(list(map(vocabulary.read, source)), list(map(vocabulary.read_text, text)))


def explain(engine: Engine, comparisons: Sequence[Comparison]) -> list[Explanation]:
    links = find_links(engine, [(pair.source, pair.text) for pair in comparisons])
    return [_explanation(*found, engine.domain) for found in zip(comparisons, links, strict=True)]


def _explanation(comparison: Comparison, links: Links, domain: Domain) -> Explanation:
    source, text = (
        [word for sentence in sentences for word in sentence.words]
        for sentences in (comparison.source, comparison.text)
    )
    content = [flag for sentence in comparison.text for flag in sentence.content]
    says = {at: links.says[at] for at, flag in enumerate(content) if flag}
    if domain.kind == "table":
        says = _with_grounds(says, text, Support(domain.schema, source))
    says |= dict.fromkeys(_invented_numbers(source, text, domain.habits.adds_units))
    covered, groups = set(says.values()), _as_typed(source)
    index = {at: position for position, group in enumerate(groups) for at in group}
    words = [
        ExplainedWord(
            **vars(_scored(source[group[0]], max(links.probabilities[at] for at in group))),
            covered=not covered.isdisjoint(group),
        )
        for group in groups
    ]
    text_words = [
        TextWord(text[at].text, text[at].start, text[at].end, None if said is None else index[said])
        for at, said in sorted(says.items())
    ]
    unsupported = [word.word for word in text_words if word.says is None]
    warnings = [] if domain.kind == "table" else language_warnings(source, domain)
    return Explanation(words, unsupported, text_words, warnings=warnings)


def _scored(word: Word, probability: float) -> ScoredWord:
    return ScoredWord(word.text, word.start, word.end, round(probability, 4), word.field)


def _as_typed(source: Sequence[Word]) -> list[list[int]]:
    """The words in their typed order. Those read from one, such as `yes`, are grouped."""
    groups = defaultdict(list)
    fields = {field: rank for rank, field in enumerate(dict.fromkeys(w.field for w in source))}
    for at, word in enumerate(source):
        if not word.is_punctuation:
            groups[fields[word.field], word.start].append(at)
    return [groups[place] for place in sorted(groups)]


def _with_grounds(
    says: Mapping[int, int | None], text: Sequence[Word], support: Support
) -> dict[int, int | None]:
    """`Austrian` says Graz; `born` says no value, yet needs none."""
    grounded = {}
    for at, said in says.items():
        key = text[at].key
        said = support.origins.get(stem(key)) if said is None else said
        if said is not None or not support.allows(key):
            grounded[at] = said
    return grounded


def _invented_numbers(source: Sequence[Word], text: Sequence[Word], adds_units: bool) -> set[int]:
    """To the model one number is much like another, so these are judged by value."""
    held = find_quantities([word.key for word in source])
    return {
        at
        for stated in find_quantities([word.key for word in text])
        if not any(quantity.supports(stated, adds_units) for quantity in held)
        for at in range(stated.start, stated.end)
        if is_numeral(text[at].key)
    }
