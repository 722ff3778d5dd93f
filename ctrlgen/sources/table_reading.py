"""Which fields of a table the model reads: the kept ones, then the most useful that fit."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ctrlgen.errors import InputError
from ctrlgen.request import Controls
from ctrlgen.sources import field_items
from ctrlgen.sources.casing import lacks_case
from ctrlgen.sources.domain import Domain
from ctrlgen.sources.language import is_content
from ctrlgen.sources.matching import Requirement, dropped_phrase, kept_word, locate, nearest_words
from ctrlgen.sources.reading import Reading, skip_absent
from ctrlgen.sources.table import Field, field_names, fields_as_words, flatten
from ctrlgen.sources.words import Word, capitalise

LONGEST_KEPT_VALUE = 300  # words
_LISTED = 12
Values = dict[Field, list[Word]]


def read_table(table: Mapping[str, Any], controls: Controls, domain: Domain) -> Reading:
    names, values = field_names(table), read_values(flatten(table), domain)
    _check_kind(list(values), domain)
    dropped: dict[Field, str] = {}
    dropped_words = []
    for item in controls.drop:
        if named := field_items.named_by(item, names):
            dropped |= {of: item for of in values if of.name in named}
        else:
            if not _holder(item, values, domain):
                field_items.refuse_near_miss(item, names, domain.schema)
            dropped_words.append(item)
    left = {of: words for of, words in values.items() if of not in dropped}
    if not left:
        raise InputError("controls_conflict", "Every field is dropped, so nothing is left to say.")
    if domain.schema.subject and all(of.key in domain.schema.naming for of in left):
        raise InputError("empty_source", "Only a name is left in the table. Add a field to say.")

    kept, warnings = [], []
    for item in controls.keep:
        named = field_items.named_by(item, names)
        holders = [of for of in values if of.name in named]
        if not named and (holder := _holder(item, left, domain) or _holder(item, values, domain)):
            holders = [holder]
        for of in dropped.keys() & holders:
            raise InputError(
                "controls_conflict", f"Cannot both keep {item!r} and drop {dropped[of]!r}."
            )
        if not holders:
            near = "It is empty." if named else f"Nearest: {_nearest(item, names, values)}."
            warnings.append(skip_absent(item, controls, near))
        kept += [(item, of, bool(named)) for of in holders]

    wanted = {of for _, of, _ in kept}
    if controls.only and wanted:
        subject = next(iter(left))
        wanted |= {subject} if subject.key in domain.schema.naming else set()
        left = {of: words for of, words in left.items() if of in wanted}
    read = fitting(left, wanted, domain)
    if lost := [of.name for of in left if read.get(of) != left[of]]:
        listed = ", ".join(lost[:_LISTED]) + f" and {len(lost) - _LISTED} more" * (
            len(lost) > _LISTED
        )
        warnings.append(f"The table is long. Not read, or not to the end: {listed}.")
    words = as_words(read, domain)
    return Reading(
        words,
        [need for item, of, whole in kept for need in _required(item, of, whole, words, domain)],
        [
            *(dropped_phrase(item, words, domain.casing) for item in dropped_words),
            *field_items.banned_for({of: values[of] for of in dropped}, left, words, domain),
        ],
        warnings,
        [of.name for of in read] if lost or len(read) + len(dropped) < len(values) else None,
    )


def read_values(fields: Sequence[Field], domain: Domain) -> Values:
    """In the order in which the model reads them, and with natural case if they have none."""
    schema = domain.schema
    values = {of: of.words(schema.usage(of).label) for of in schema.in_order(fields)}
    values = {of: words for of, words in values.items() if words}
    typed = "".join(
        of.value for of in values if of.truth is None and any(map(str.isalpha, of.value))
    )
    if lacks_case(typed) or (typed.isupper() and len(typed.split()) > 1):
        return {of: _recased(of, words, domain) for of, words in values.items()}
    return values


def fitting(values: Values, kept: Collection[Field], domain: Domain) -> Values:
    def size(of: Field, words: list[Word]) -> int:
        return len(words) + len(domain.schema.usage(of).label.split())

    for of in kept:
        if len(values[of]) > LONGEST_KEPT_VALUE:
            message = f"A kept field may hold {LONGEST_KEPT_VALUE} words, and {of.name} has more."
            raise InputError("too_large", message)
    if sum(size(*pair) for pair in values.items()) <= domain.source_words:
        return values
    read, room = {}, domain.source_words
    for of, words in values.items():
        # Kept fields come on top of the room, so that keeping one does not cost the others.
        part = words if of in kept else words[: domain.source_words // 4]
        if of in kept or size(of, part) <= room:
            read[of] = part
            room -= size(of, part)
    return read


def as_words(values: Values, domain: Domain) -> list[Word]:
    return fields_as_words((domain.schema.usage(of).label, words) for of, words in values.items())


def _check_kind(fields: Sequence[Field], domain: Domain) -> None:
    if not fields:
        raise InputError("empty_source", "The table is empty: no field holds a value.")
    if domain.schema.is_foreign(fields):
        subject = domain.schema.subject
        fault = f"is not about {subject.name}" if subject else "has none of this model's fields"
        raise InputError(
            "foreign_table",
            f"Going by its field names, this table {fault}, which is all that the model can "
            "write about. For other tables, train a model on your own with "
            "`ctrlgen train recipes/custom.yaml` (see docs/training.md).",
        )


def _holder(item: str, values: Values, domain: Domain) -> Field | None:
    """The field that holds a word or phrase most exactly."""
    found = {
        of: at[0] for of, words in values.items() if (at := locate(item, words, domain.casing))
    }
    return min(found, key=found.__getitem__, default=None)


def _nearest(item: str, names: Sequence[str], values: Values) -> str:
    words = nearest_words(item, (word for words in values.values() for word in words))
    return ", ".join([*field_items.nearest_names(item, names), *words])


def _required(
    item: str, of: Field, whole: bool, words: Sequence[Word], domain: Domain
) -> list[Requirement]:
    own = [at for at, word in enumerate(words) if word.field == of.name]
    value = range(own[0], own[-1])
    if not whole and (found := locate(item, words[value.start : value.stop], domain.casing)):
        return [kept_word(item, words, value[found[1].start : found[1].stop], domain.casing)]
    return field_items.required_for(item, of, words, value, domain)


def _recased(of: Field, words: list[Word], domain: Domain) -> list[Word]:
    recased = domain.casing.recase(words, opening=False)
    if not domain.schema.usage(of).capitalised or of.truth is not None:
        return recased
    for at, word in enumerate(recased):
        if word.key == "(":  # as in `Jo Reed (game designer)`
            break
        if at == 0 or len(word.key) == 1 or is_content(word.spelling, domain.language):
            recased[at] = word._replace(spelling=capitalise(word.spelling))
    return recased
