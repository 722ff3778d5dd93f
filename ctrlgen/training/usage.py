"""Learns a schema: which fields texts say, and what a table must hold for a text to add a word."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ctrlgen.sources.casing import lacks_case, opens_sentence
from ctrlgen.sources.domain import Domain
from ctrlgen.sources.language import is_content
from ctrlgen.sources.quantities import is_numeral
from ctrlgen.sources.schema import UNKNOWN_USEFULNESS, FieldUsage, Schema, grounds_in, stem
from ctrlgen.sources.table import Field, label_of
from ctrlgen.sources.table_reading import Values, as_words
from ctrlgen.sources.words import Word
from ctrlgen.training.wordings import learn_wordings

_MOST_FIELDS = 1000
_MOSTLY_ADDED = 0.12  # a word that is copied from the table less often than this states no fact
# How far a ground must move a word's probability from usual towards 1.
_LEAST_CERTAINTY = {"word": 0.22, "name": 0.45, "name from a label": 0.8}
TableRow = tuple[Values, list[Word]]


def first_schema(tables: Iterable[Sequence[Field]]) -> Schema:
    """Labels and capitals, which it takes to read the values at all."""
    labels: defaultdict[str, Counter[str]] = defaultdict(Counter)
    capitals: defaultdict[str, Counter[bool]] = defaultdict(Counter)
    for fields in tables:
        has_case = not lacks_case("".join(of.value for of in fields))
        for of in fields:
            labels[of.key][label_of(of.name)] += 1
            words = [w for w in of.value.split()[:8] if w.isalpha() and is_content(w)]
            capitals[of.key].update(word[0].isupper() for word in words if has_case)
    commonest = sorted(labels, key=lambda key: -labels[key].total())[:_MOST_FIELDS]
    return Schema(
        {
            key: FieldUsage(
                max(labels[key], key=lambda label: label.count(" ")),
                capitalised=capitals[key][True] > 6 * capitals[key][False],
            )
            for key in commonest
        }
    )


def learn_schema(rows: Sequence[TableRow], domain: Domain, name_grounds: str = "") -> Schema:
    """`domain` holds the first schema. Only fields whose key holds the pattern bear out names."""
    naming = _naming(rows, domain.language)
    wordings = learn_wordings(rows, domain.language)
    present: Counter[str] = Counter()
    said: Counter[str] = Counter()
    for values, text in rows:
        name = [word for of, words in values.items() if of.key in naming for word in words]
        stated = _stems(text, domain.language) - _stems(name, domain.language)
        for of, words in values.items():
            own = _stems(words, domain.language)
            present[of.key] += 1
            said[of.key] += len(own & stated) >= min(2, max(len(own) / 3, 1))
    fields = {
        key: replace(
            usage,
            usefulness=round((said[key] + 4 * UNKNOWN_USEFULNESS) / (present[key] + 4), 3),
            values={} if key in naming else wordings.get(key, {}),
        )
        for key, usage in domain.schema.fields.items()
    }
    free, grounds = _grounds(rows, naming, domain, name_grounds)
    return Schema(fields, naming, free, grounds)


def _naming(rows: Sequence[TableRow], language: str) -> list[str]:
    """The fields that texts often open with and nearly always say whole; the commonest first."""
    present: Counter[str] = Counter()
    opens: Counter[str] = Counter()
    whole: Counter[str] = Counter()
    for values, text in rows:
        content = [word.key for word in text if is_content(word.spelling, language)]
        for of, words in values.items():
            own = {word.key for word in words if is_content(word.spelling, language)}
            present[of.key] += 1
            opens[of.key] += bool(own.intersection(content[:1]))
            whole[of.key] += len(own.intersection(content)) > 0.6 * len(own)
    return [
        key
        for key, count in present.most_common()
        if count > 0.01 * len(rows) and opens[key] > 0.4 * count and whole[key] > 0.75 * count
    ]


def _grounds(
    rows: Sequence[TableRow], naming: Sequence[str], domain: Domain, name_grounds: str
) -> tuple[frozenset[str], dict[str, list[str]]]:
    written: Counter[str] = Counter()
    copied: Counter[str] = Counter()
    capitals: Counter[str] = Counter()
    read = []
    for values, text in rows:
        stated = _stems(text, domain.language)
        held = _stems([word for words in values.values() for word in words], domain.language)
        written.update(stated)
        copied.update(stated & held)
        inner = (word for at, word in enumerate(text) if not opens_sentence(text, at))
        capitals.update({stem(word.key) for word in inner if word.spelling[0].isupper()})
        facts = as_words({of: w for of, w in values.items() if of.key not in naming}, domain)
        read.append((_features(facts, domain.language, name_grounds), stated, held))
    names = {key for key, count in written.items() if capitals[key] > count / 2}
    free = {
        key
        for key, count in written.items()
        if count >= (max(0.01 * len(rows), 3) if key in names else 2)
        and copied[key] < (0.02 if key in names else _MOSTLY_ADDED) * count
    }

    present: Counter[str] = Counter()
    together: defaultdict[str, Counter[str]] = defaultdict(Counter)
    added = {key for key, count in written.items() if count - copied[key] >= 2}
    for features, stated, held in read:
        present.update(features.keys())
        for feature, may_name in features.items():
            # That singers are songwriters, where the table says so, is no ground for adding it.
            together[feature].update(
                added & (stated - held - names | (stated & names if may_name else set()))
            )
    candidates = {f: {key for key, n in seen.items() if n >= 3} for f, seen in together.items()}
    excused = Counter(
        (f, key)
        for features, _, held in read
        for f in features
        for key in candidates[f] & held - names
    )
    grounds = defaultdict(list)
    for feature, keys in candidates.items():
        for key in sorted(keys - {stem(feature)}):
            kind = "name" + " from a label" * feature.endswith(":") if key in names else "word"
            count, usual = together[feature][key], written[key] / (len(rows) + 1)
            certainty = (count / (present[feature] - excused[feature, key] + 1.5) - usual) / (
                1 - usual
            )
            if certainty >= _LEAST_CERTAINTY[kind] and usual**count < 1e-3:
                grounds[feature].append(key)
    return frozenset(free), dict(grounds)


def _features(words: Sequence[Word], language: str, name_grounds: str) -> dict[str, bool]:
    """Each ground, and whether it may bear out a name: `Ohio` may, and `rapper` may not."""
    return {
        ground: ground.endswith(":")
        or (
            word.spelling[0].isupper() and bool(re.search(name_grounds, label_of(word.field or "")))
        )
        for word in words
        for ground in grounds_in(word)
        if ground.endswith(":")
        or (is_content(word.spelling, language) and not is_numeral(word.key))
    }


def _stems(words: Iterable[Word], language: str) -> set[str]:
    return {stem(word.key) for word in words if is_content(word.spelling, language)}
