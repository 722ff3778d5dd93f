"""Kept and dropped fields: which ones an item names, and what counts as saying one."""

import difflib
from collections.abc import Iterator, Mapping, Sequence

from ctrlgen.errors import InputError
from ctrlgen.sources.dates import find_dates
from ctrlgen.sources.domain import Domain
from ctrlgen.sources.english import inflections
from ctrlgen.sources.language import is_content
from ctrlgen.sources.matching import JOINERS, Phrase, Requirement, Slot, dropped_phrase
from ctrlgen.sources.schema import Schema, Wording, value_key
from ctrlgen.sources.table import Field, label_of, name_words
from ctrlgen.sources.words import Word, read_words

_MOST_PARTS = 3  # of a value such as `Graz, Styria, Austria`
_LONGEST_PART = 12  # words; of a longer one, the first few content words are required
_OFFERED_WORDINGS = 3  # that the search proposes; any other counts too


def named_by(item: str, names: Sequence[str]) -> list[str]:
    """The field with this name however it is written, or those nested in it."""
    wanted = _squashed(item)
    exact = [name for name in names if _squashed(name) == wanted]
    if exact or not wanted:
        return exact or [name for name in names if name == item]
    parts = {name: name.split(".") for name in names}
    return [
        name
        for name, path in parts.items()
        if wanted in [_squashed("".join(path[:depth])) for depth in range(1, len(path))]
        or wanted == _squashed(label_of(name))
    ]


def nearest_names(item: str, names: Sequence[str], cutoff: float = 0.6) -> list[str]:
    spelt = {_squashed(name): name for name in names}
    near = [spelt[key] for key in difflib.get_close_matches(_squashed(item), spelt, 3, cutoff)]
    # `date of birth` for `birth_date`, and `city` for `address.city`.
    reworded = [
        name
        for name in names
        if set(name_words(item)) - {"of"}
        in (set(name_words(name)) - {"of"}, set(name_words(name.rpartition(".")[2])))
    ]
    return list(dict.fromkeys(reworded + near))


def refuse_near_miss(item: str, names: Sequence[str], schema: Schema) -> None:
    """A misspelt field would otherwise be banned as a word, and its value written."""
    is_usual_field = _squashed(item) in schema.fields
    if near := nearest_names(item, names, 0.88 if is_usual_field else 0.78):
        raise InputError(
            "field_not_found", f"There is no field {item!r}. Did you mean {near[0]!r}?"
        )


def required_for(
    item: str, of: Field, words: Sequence[Word], value: range, domain: Domain
) -> list[Requirement]:
    usage = domain.schema.usage(of).values.get(value_key(of))
    wordings = usage.wordings if usage and usage.reworded else []
    if of.truth is not None and not wordings:
        wordings = [Wording(domain.schema.usage(of).label, not of.truth)]
    if wordings:
        ways = [_worded(item, one, rank < _OFFERED_WORDINGS) for rank, one in enumerate(wordings)]
        return [Requirement(item, value, tuple(ways))]
    keys = [word.key for word in words[value.start : value.stop]]
    required = []
    for date in find_dates(keys)[:1]:
        if date.start == 0:
            ways = [_verbatim(item, read_words(s), domain) for s in date.spellings()]
            return [Requirement(item, value[: date.end], tuple(ways))]
    for part in list(_parts(of, words, value))[:_MOST_PARTS] or [value]:
        content = [
            range(at, at + 1) for at in part if is_content(words[at].spelling, domain.language)
        ]
        for place in [part] if len(part) <= _LONGEST_PART else content[:_MOST_PARTS]:
            way = _verbatim(item, words[place.start : place.stop], domain)
            required.append(Requirement(item, place, (way,)))
    return required


def banned_for(
    dropped: Mapping[Field, list[Word]],
    left: Mapping[Field, list[Word]],
    source: Sequence[Word],
    domain: Domain,
) -> list[Phrase]:
    """The dropped values in any wording, and every wording that contradicts the table."""
    schema = domain.schema
    held = {word.key for words in left.values() for word in words}
    banned = [
        dropped_phrase(word.spelling, source, domain.casing)
        for of, words in dropped.items()
        for word in {word.key: word for word in words}.values()
        if is_content(word.spelling, domain.language)
        and held.isdisjoint(inflections(word.key))
        and not (of.truth is not None and word.key == "not")
    ]
    present = {of.key: value_key(of) for of in left}
    unsaid = {of.key for of in dropped}
    for key, field in schema.fields.items():
        wordings = []
        if key in present and present[key] in field.values:
            wordings = field.values[present[key]].contrary
        elif key not in present and (key in unsaid or "yes" in field.values):
            wordings = [one for usage in field.values.values() for one in usage.wordings]
        phrases = (_worded(wording.text, wording, False) for wording in wordings)
        banned += [phrase for phrase in phrases if not phrase.find(source)]
    return banned


def _parts(of: Field, words: Sequence[Word], value: range) -> Iterator[range]:
    """A list's first item, or the parts between commas; never what is in brackets."""
    start, depth = value.start, 0
    for at in [*value, value.stop]:
        word = words[at]
        past_item = of.first_item_end is not None and word.start >= of.first_item_end
        if word.key in (",", ";", "(", ")") or past_item:
            end = at - (at - 1 > start and words[at - 1].key == ".")
            if not depth and any(not w.is_punctuation for w in words[start:end]):
                yield range(start, end)
            start, depth = at + 1, max(depth + (word.key == "(") - (word.key == ")"), 0)
        if past_item:
            return


def _verbatim(item: str, words: Sequence[Word], domain: Domain) -> Phrase:
    slots = [
        Slot(frozenset([word.key]), word.spelling if domain.casing.is_name(words, at) else None)
        for at, word in enumerate(words)
        if word.key not in JOINERS or at in (0, len(words) - 1)
    ]
    return Phrase(item, tuple(slots), tuple(words))


def _worded(item: str, wording: Wording, offered: bool) -> Phrase:
    slots = tuple(Slot(frozenset([key])) for key in wording.text.split())
    spelt = read_words("not " * wording.negated + wording.text) if offered else []
    return Phrase(item, slots, tuple(spelt), wording.negated)


def _squashed(name: str) -> str:
    return "".join(name_words(name))
