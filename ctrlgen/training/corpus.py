"""From a recipe's files to pairs of words, and what they show of the domain."""

import random
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from ctrlgen.errors import InputError
from ctrlgen.records.examples import Row, read_rows
from ctrlgen.request import Controls
from ctrlgen.sources.casing import Casing
from ctrlgen.sources.domain import Domain
from ctrlgen.sources.reading import read_article
from ctrlgen.sources.words import read_words
from ctrlgen.training import tables
from ctrlgen.training.biographies import role_nouns
from ctrlgen.training.headlines import prepare_headlines
from ctrlgen.training.pairs import Pair, Prepared
from ctrlgen.training.recipe import Data

_DEV_SHARE, _MOST_DEV_ROWS = 0.05, 500


def prepare(data: Data, earlier: Domain | None = None) -> Prepared:
    """`earlier` is the domain of the checkpoint that training starts from."""
    parts = [read_rows(data.folder / corpus.file, data) for corpus in data.train]
    dev = read_rows(data.folder / data.dev, data) if data.dev else []
    kinds = {isinstance(rows[0][0], str) for rows in [*parts, dev] if rows}
    if len(kinds) > 1:
        raise InputError("bad_data", "The files must all hold texts, or all hold tables.")
    is_table = kinds == {False}
    if data.cleaning == ("headlines" if is_table else "biographies"):
        raise InputError("bad_recipe", f"data.cleaning={data.cleaning} does not fit these sources.")
    empty = sum(not text for rows in parts for _, text in rows)
    dev, *parts = ([row for row in rows if row[1]] for rows in [dev, *parts])
    if not dev:
        dev, parts = _split(parts)
    is_article = data.cleaning == "headlines" or (earlier and earlier.kind == "article")
    kind = "table" if is_table else "article" if is_article else "text"
    domain = Domain(kind, data.language, data.source_words, Casing())  # type: ignore[arg-type]
    if data.cleaning == "headlines":
        prepared = prepare_headlines(data, parts, dev, domain)
    else:
        prepared = _as_written(data, parts, dev, domain, earlier)
    if not prepared.train or not prepared.dev:
        raise InputError("bad_data", "No usable pairs: each needs a source and a text with words.")
    return replace(prepared, counts=prepared.counts | {"skipped, as the text is empty": empty})


def _as_written(
    data: Data, parts: Sequence[list[Row]], dev: list[Row], domain: Domain, earlier: Domain | None
) -> Prepared:
    rows = [row for part in parts for row in part]
    biographies = data.cleaning == "biographies"
    if domain.kind == "table":
        domain = tables.table_domain(rows, domain, biographies)
    else:
        lines = (str(line)[:2000] for row in rows for line in row)
        domain = replace(domain, casing=Casing.learn(map(read_words, lines)))
    domain = _joined(earlier, domain) if earlier else domain
    nouns = role_nouns(text for _, text in rows if biographies)

    def pairs(rows: Sequence[Row], for_training: bool) -> Iterable[Pair]:
        if biographies:
            return tables.biography_pairs(rows, domain, nouns, for_training)
        return tables.table_pairs(rows, domain) if domain.kind == "table" else _texts(rows, domain)

    train, counts = [], {}
    for corpus, part in zip(data.train, parts, strict=True):
        found = list(pairs(part * corpus.repeat, True))
        counts[corpus.file.name] = len(found)
        train += found
    unnamed = list(tables.unnamed_pairs(train, domain)) if domain.kind == "table" else []
    counts["name removed by rule"] = len(unnamed)
    return Prepared(train + unnamed, list(pairs(dev, False)), domain, counts)


def _texts(rows: Sequence[Row], domain: Domain) -> Iterable[Pair]:
    for source, written in rows:
        with suppress(InputError):  # a source without words
            if text := read_words(written):
                yield Pair(read_article(str(source), Controls(), domain).words, text)


def _split(parts: Sequence[list[Row]]) -> tuple[list[Row], list[list[Row]]]:
    """All the texts of a source stay on one side."""
    rows = [row for part in parts for row in part]
    sources = list(dict.fromkeys(repr(source) for source, _ in rows))
    if len(sources) < 2:
        raise InputError("bad_data", "Training needs at least two different sources.")
    share = min(_DEV_SHARE, _MOST_DEV_ROWS / len(rows))
    held = set(random.Random(0).sample(sources, max(round(share * len(sources)), 1)))
    dev = [row for row in rows if repr(row[0]) in held]
    return dev, [[row for row in part if repr(row[0]) not in held] for part in parts]


def _joined(earlier: Domain, new: Domain) -> Domain:
    """Further training adds to what a checkpoint knows."""
    old = earlier.schema
    return replace(
        new,
        casing=Casing(
            earlier.casing.spellings | new.casing.spellings, earlier.casing.pairs | new.casing.pairs
        ),
        lexicon=earlier.lexicon,
        schema=replace(
            new.schema,
            fields=old.fields | new.schema.fields,
            naming=list(dict.fromkeys(new.schema.naming + old.naming)),
            free=old.free | new.schema.free,
            grounds=old.grounds | new.schema.grounds,
        ),
    )
