"""Learns how texts put the values of a field that has only a few, such as yes and no."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ctrlgen.sources.language import NEGATORS, is_content
from ctrlgen.sources.matching import JOINERS, is_negated
from ctrlgen.sources.schema import ValueUsage, Wording, value_key
from ctrlgen.sources.table import Field
from ctrlgen.sources.table_reading import Values
from ctrlgen.sources.words import Word

_MOST_VALUES = 12
_FEWEST_ROWS = 8  # of a value
_LONGEST, _MOST_WORDINGS = 4, 24
_LEAST_CERTAINTY = 0.55  # how far a wording moves its value's probability from usual towards 1
_TOLERANCE = 0.15  # how much less certain than a value's best wording another may be
Choice = tuple[str, str]  # a field's key and a value's


def learn_wordings(
    rows: Sequence[tuple[Values, list[Word]]], language: str
) -> dict[str, dict[str, ValueUsage]]:
    """For each field with few values, each value's usage."""
    chosen = [{of: (of.key, value_key(of)) for of in values} for values, _ in rows]
    times = _choices(Counter(choice for row in chosen for choice in row.values()))
    seen: defaultdict[Choice, Counter[Wording]] = defaultdict(Counter)
    overall: Counter[Wording] = Counter()
    copied: Counter[Choice] = Counter()
    for (values, text), row in zip(rows, chosen, strict=True):
        row = {of: choice for of, choice in row.items() if choice in times}
        phrases = set(_phrases(text, language)) if times else set()
        overall.update(phrases)
        for of, choice in row.items():
            others = _words_of_others(of, values, language)
            seen[choice].update(one for one in phrases if others.isdisjoint(one.text.split()))
            copied[choice] += {word.key for word in values[of]} <= {word.key for word in text}

    found = {c: _telling(seen[c], overall, times[c], len(rows)) for c in times}
    usages: defaultdict[str, dict[str, ValueUsage]] = defaultdict(dict)
    for choice, own in found.items():
        key, value = choice
        contrary = [
            one
            for other, wordings in found.items()
            for one in wordings
            if other[0] == key
            and seen[choice][one] / times[choice] < 0.15 * seen[other][one] / times[other]
        ]
        # `high` is copied, yet says nothing until it is `high price`. A number is its own wording.
        is_clear = any(one.text == value for one in own) or any(map(str.isdigit, value))
        is_copied = copied[choice] > 0.2 * times[choice] and value not in ("yes", "no")
        is_vague = overall[Wording(value, False)] > 1.25 * seen[choice][Wording(value, False)]
        reworded = bool(own) and not (is_copied and (is_clear or not is_vague))
        usages[key][value] = ValueUsage(own, reworded, contrary)
    return usages


def _choices(times: Counter[Choice]) -> dict[Choice, int]:
    by_field: defaultdict[str, Counter[Choice]] = defaultdict(Counter)
    for choice, count in times.items():
        by_field[choice[0]][choice] = count
    return {
        choice: count
        for values in by_field.values()
        for commonest in [values.most_common(_MOST_VALUES)]
        if len(values) > 1 and sum(count for _, count in commonest) >= 0.9 * values.total()
        for choice, count in commonest
        if count >= _FEWEST_ROWS
    }


def _phrases(text: Sequence[Word], language: str) -> Iterator[Wording]:
    words = [(at, word) for at, word in enumerate(text) if word.key not in JOINERS]
    for start, (at, first) in enumerate(words):
        if not is_content(first.key, language) or first.key in NEGATORS or "'" in first.key:
            continue
        keys, negated = [], is_negated(text, at)
        for _, word in words[start : start + _LONGEST]:
            if word.is_punctuation or word.key in NEGATORS:
                break
            keys.append(word.key)
            if is_content(word.key, language) or word.key == "only":
                yield Wording(" ".join(keys), negated)


def _words_of_others(of: Field, values: Values, language: str) -> set[str]:
    """Values go together by chance, so another field's words never word this one."""
    others = {word.key for other, words in values.items() if other != of for word in words}
    return {key for key in others if is_content(key, language)} - {w.key for w in values[of]}


def _telling(
    seen: Counter[Wording], overall: Counter[Wording], times: int, rows: int
) -> list[Wording]:
    usual = times / (rows + 1)
    certainty = {
        one: (count / (overall[one] + 1) - usual) / (1 - usual)
        for one, count in seen.most_common()
        if count >= max(4, 0.01 * times)
    }
    best = max((sure for one, sure in certainty.items() if seen[one] >= 0.1 * times), default=1)
    telling = [
        one for one, sure in certainty.items() if sure >= max(_LEAST_CERTAINTY, best - _TOLERANCE)
    ]

    def is_redundant(one: Wording) -> bool:
        """`kid` nearly always comes as `kid friendly`, which is what a text should be offered."""
        longer = [o for o in telling if o != one and _holds(o, one) and seen[o] > 0.8 * seen[one]]
        return len(one.text.split()) == 1 and bool(longer)

    whole = [one for one in telling if not is_redundant(one)]
    return [o for o in whole if not any(o != part and _holds(o, part) for part in whole)][
        :_MOST_WORDINGS
    ]


def _holds(whole: Wording, part: Wording) -> bool:
    return whole.negated == part.negated and f" {part.text} " in f" {whole.text} "
