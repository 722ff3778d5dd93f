"""Headline corpora as natural, faithful pairs, with a teacher's second texts."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

from ctrlgen.records.examples import Row
from ctrlgen.sources.casing import Casing, is_title_case
from ctrlgen.sources.domain import Domain
from ctrlgen.sources.words import Word, join, read_words
from ctrlgen.training import cleaning
from ctrlgen.training.endings import with_ending
from ctrlgen.training.joining import joined_pairs
from ctrlgen.training.pairs import Pair, Prepared
from ctrlgen.training.recipe import Corpus, Data
from ctrlgen.training.teacher import Teacher

# The share of a text's content words that may be missing from its source.
_MOST_NEW = {"texts": 0.55, "headlines": 0.3, "long_headlines": 0.15}


def prepare_headlines(
    data: Data, parts: Sequence[list[Row]], held_out_rows: list[Row], domain: Domain
) -> Prepared:
    dev_rows, *rows = (
        [(str(source), text) for source, text in part] for part in [held_out_rows, *parts]
    )
    casing = Casing.learn(
        words
        for corpus, corpus_rows in zip(data.train, rows, strict=True)
        if corpus.cased
        for row in corpus_rows
        for words in map(read_words, row)
        if not is_title_case(words)
    )
    dev = [
        Pair(source, text)
        for raw_source, raw_text in dev_rows
        if (source := cleaning.natural_source(raw_source, casing))
        and (text := cleaning.natural_text(raw_text, source, casing))
    ]
    held_out = {_fingerprint(pair.source) for pair in dev}
    train, counts = [], {}
    for corpus, corpus_rows in zip(data.train, rows, strict=True):
        for kind, found in _pairs(corpus, corpus_rows, casing, data):
            pairs = [pair for pair in found if _fingerprint(pair.source) not in held_out]
            counts[f"{corpus.file.name}: {kind}"] = len(pairs)
            train += pairs * (corpus.repeat if kind == "texts" else 1)
    endings = list(_with_endings(train, data.endings))
    counts["day or speaker added by rule"] = len(endings)
    joined = list(joined_pairs(train, data.joined, casing))
    counts["two pairs joined"] = len(joined)
    return Prepared(train + endings + joined, dev, replace(domain, casing=casing), counts)


def _pairs(
    corpus: Corpus, rows: Sequence[tuple[str, str]], casing: Casing, data: Data
) -> Iterator[tuple[str, list[Pair]]]:
    @cache
    def natural(raw: str) -> list[Word]:
        return cleaning.natural_source(raw, casing)

    if corpus.texts:
        pairs = (
            cleaning.fill_digits(natural(raw), cleaning.natural_text(text, natural(raw), casing))
            for raw, text in rows
        )
        most_new = _MOST_NEW["texts"]
        yield "texts", [Pair(*pair) for pair in pairs if cleaning.is_supported(*pair, most_new)]
    whole = [raw for raw, _ in rows if raw.strip() and "<unk>" not in raw]
    for kind, count in corpus.teacher.items():
        # Each kind takes the sources from its own end, so that few sources get both.
        chosen = whole[:count] if kind == "long_headlines" else whole[-count:]
        filled = [(raw, cleaning.fill_digits(natural(raw), [])[0]) for raw in chosen]
        # The teacher reads a cased corpus as it is, and another with its capitals restored.
        sources = [(raw if corpus.cased else join(source), source) for raw, source in filled]
        yield kind, _taught(Teacher(data.teacher, data.cache), kind, sources, casing)


def _taught(
    teacher: Teacher, kind: str, sources: Sequence[tuple[str, list[Word]]], casing: Casing
) -> list[Pair]:
    typical = kind == "headlines"
    write = teacher.headlines if typical else teacher.long_headlines
    pairs = []
    for (_, source), written in zip(sources, write([raw for raw, _ in sources]), strict=True):
        text = cleaning.natural_text(written, source, casing)
        one_sentence = not any(word.key == "." and after.spaced for word, after in pairwise(text))
        if (
            one_sentence
            and cleaning.is_supported(source, text, _MOST_NEW[kind])
            and not cleaning.repeats_itself(source, text)
        ):
            pairs.append(Pair(source, text, typical))
    if typical:
        return pairs
    verdicts = teacher.entails([(join(pair.source), join(pair.text)) for pair in pairs])
    return [pair for pair, entailed in zip(pairs, verdicts, strict=True) if entailed]


def _with_endings(pairs: Sequence[Pair], share: float) -> Iterator[Pair]:
    chance = random.Random(0)
    for pair in pairs:
        if chance.random() < share and (longer := with_ending(pair.source, pair.text, chance)):
            text = read_words(longer)
            if len(text) <= cleaning.MAX_TEXT_WORDS:
                yield Pair(pair.source, text, typical=False)


def _fingerprint(source: Sequence[Word]) -> tuple[str, ...]:
    return tuple(word.key for word in source if word.key.isalpha())
