"""Rows of tables as pairs, and the schema that is learnt from them."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ctrlgen.records.examples import Row
from ctrlgen.sources.casing import Casing, lacks_case
from ctrlgen.sources.dates import find_dates
from ctrlgen.sources.domain import Domain
from ctrlgen.sources.language import is_content
from ctrlgen.sources.table import Field, flatten
from ctrlgen.sources.table_reading import Values, as_words, fitting, read_values
from ctrlgen.sources.words import Word, read_words
from ctrlgen.training.biographies import faithful_biography
from ctrlgen.training.clauses import with_clauses
from ctrlgen.training.pairs import Pair
from ctrlgen.training.people import NAME_GROUNDS, for_people
from ctrlgen.training.usage import TableRow, first_schema, learn_schema

_LEARNT_FROM = 16_000  # rows; more would only take longer
# Shares of the pairs that get a second one, so that the model knows what dropping a field leaves.
_UNNAMED, _THINNED = 0.03, 0.2
# Texts that lost much of their length in cleaning would teach the model to stop early.
_STUMP, _STUMPS_LEFT_OUT = 0.7, 0.7
_DAY_FIRST = 0.6  # of the tables; this is how WikiBio and ISO dates are read


def table_domain(rows: Sequence[Row], domain: Domain, biographies: bool) -> Domain:
    sample = random.Random(0).sample(rows, min(len(rows), _LEARNT_FROM))
    casing = Casing.learn(read_words(text) for _, text in sample if not lacks_case(text))
    schema = first_schema(flatten(table) for table, _ in sample if not isinstance(table, str))
    domain = replace(domain, casing=casing, schema=schema)
    schema = learn_schema(list(_read(sample, domain)), domain, NAME_GROUNDS * biographies)
    return replace(domain, schema=for_people(schema) if biographies else schema)


def table_pairs(rows: Sequence[Row], domain: Domain) -> Iterator[Pair]:
    sources: dict[int, tuple[Values, list[Word]]] = {}
    for values, text in _read(rows, domain):
        if id(values) not in sources:
            sources[id(values)] = values, as_words(fitting(values, (), domain), domain)
        yield Pair(sources[id(values)][1], text)


def biography_pairs(
    rows: Sequence[Row], domain: Domain, nouns: set[str], augmented: bool
) -> Iterator[Pair]:
    chance = random.Random(len(rows))
    for whole, written in _read(rows, domain):
        if augmented and chance.random() < _DAY_FIRST:
            whole = {of: _day_first(words) for of, words in whole.items()}
        values = fitting(whole, (), domain)
        if not (text := faithful_biography(written, values, domain, nouns)):
            continue
        is_stump = len(text) < _STUMP * len(written)
        if not (augmented and is_stump and chance.random() < _STUMPS_LEFT_OUT):
            yield Pair(as_words(values, domain), text)
        if augmented and chance.random() < _THINNED:
            share = chance.choice([0, 0.3, 0.7])
            few = {
                of: words
                for at, (of, words) in enumerate(values.items())
                if _stays(at, of, share, chance)
            }
            if shorter := faithful_biography(written, few, domain, nouns):
                yield Pair(as_words(few, domain), shorter)
        if augmented and chance.random() < 0.25:
            longer, added = with_clauses(text, whole, domain, chance)
            if added and all(len(whole[of]) < domain.source_words for of in added):
                source = as_words(fitting(whole, added, domain), domain)
                yield Pair(source, read_words(longer), typical=False)


def unnamed_pairs(pairs: Sequence[Pair], domain: Domain) -> Iterator[Pair]:
    """With the name gone from the table, and `It` or `This person` in its place in the text."""
    chance = random.Random(0)
    stand_in = read_words("This person" if domain.schema.subject else "It")
    for pair in pairs if domain.language == "en" else ():
        if chance.random() > _UNNAMED or not pair.typical:
            continue
        named = [w for w in pair.source if domain.schema.names_subject(w)]
        keys, source = {word.key for word in named}, [w for w in pair.source if w not in named]
        end = next((at for at, word in enumerate(pair.text) if word.key not in keys), 0)
        if end and source and pair.text[end].key in ("(", "is", "was", "has", "serves", "offers"):
            yield Pair(source, stand_in + pair.text[end:])


def _read(rows: Sequence[Row], domain: Domain) -> Iterator[TableRow]:
    """Rows with one table share one reading of it."""
    known: dict[str, Values] = {}
    for table, written in rows:
        if not isinstance(table, str) and (key := repr(table)) not in known:
            known[key] = read_values(flatten(table), domain)
        values, text = known[key], read_words(written)
        if lacks_case(written) and domain.casing.spellings:
            text = domain.casing.recase(text, _names(values, text, domain))
        if values and text:
            yield values, text


def _names(values: Values, text: Sequence[Word], domain: Domain) -> dict[str, str]:
    """The table's capitals, but for common words only where the text has the whole name."""
    pairs = {(first.key, second.key) for first, second in pairwise(text)}
    given = {}
    for words in reversed(values.values()):
        within = [
            w for pair in pairwise(words) if (pair[0].key, pair[1].key) in pairs for w in pair
        ]
        for word in words:
            is_common = domain.casing.usual(word.key).islower()
            if (
                is_content(word.key)
                and not word.spelling.islower()
                and (word in within or not is_common)
            ):
                given[word.key] = word.spelling
    return given


def _stays(rank: int, of: Field, share: float, chance: random.Random) -> bool:
    return rank == 0 or chance.random() < (0.85 if of.key == "occupation" else share)


def _day_first(words: list[Word]) -> list[Word]:
    for date in find_dates([word.key for word in words])[:1]:
        respelt = [word._replace(field=words[0].field) for word in read_words(date.spellings()[0])]
        return words[: date.start] + respelt + words[date.end :]
    return words
