"""A request worked out against its source: what to read, what to select, and the rules to obey."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from ctrlgen.errors import InputError
from ctrlgen.request import Request
from ctrlgen.sources.article import Span
from ctrlgen.sources.domain import Domain
from ctrlgen.sources.english import in_dictionary, inflections
from ctrlgen.sources.hedges import Claim, find_claims
from ctrlgen.sources.pieces import Passage, Vocabulary
from ctrlgen.sources.quantities import find_quantities, is_numeral
from ctrlgen.sources.reading import Reading, read_article
from ctrlgen.sources.rules import Rules
from ctrlgen.sources.table_reading import read_table
from ctrlgen.sources.words import Word, join

ONLY_EXTRA_WORDS = 1  # content words that `--only` allows beside the kept ones, such as a verb
_NAME_OPENERS = ("north", "south", "east", "west", "new", "united", "great")


@dataclass(frozen=True)
class Brief:
    request: Request
    passage: Passage
    read: list[Span] | list[str] | None
    rules: Rules
    selected: frozenset[int]
    unselected: frozenset[int]
    unguarded: tuple[Claim, ...] = ()  # claims whose negation or hedge the controls took away
    warnings: tuple[str, ...] = ()
    sentences: int = 1

    def deciding(self, chosen: Collection[int]) -> "Brief":
        """With these words selected as well, and every other word unselected."""
        selected = self.selected | self._with_companions(chosen)
        rest = frozenset(range(len(self.passage.words))) - selected - self.subject()
        return replace(self, selected=selected, unselected=rest | self.unselected - selected)

    def steered(self, towards: Collection[int], away: Collection[int]) -> "Brief":
        """With a few more words decided, and the rest left open."""
        selected = self.selected | self._with_companions(towards)
        return replace(self, selected=selected, unselected=self.unselected | set(away) - selected)

    def without_guards(self) -> "Brief":
        """With no negation or hedge enforced, for when the controls leave no room for one."""
        rules = replace(self.rules, claims=())
        return replace(self, rules=rules, unguarded=(*self.unguarded, *self.rules.claims))

    def chance(self, purpose: str) -> random.Random:
        """Seeded by the seed and the words read, so a row's draws do not depend on its batch."""
        return random.Random(f"{self.request.seed} {purpose} {self.passage.ids}")

    def settled(self, prior: Sequence[float]) -> list[float]:
        """The prior, with 1 or 0 for each word that is decided."""
        fixed = dict.fromkeys(self.unselected, 0.0) | dict.fromkeys(self.selected, 1.0)
        return [fixed.get(at, probability) for at, probability in enumerate(prior)]

    def open_words(self) -> list[int]:
        """The content words that the controls leave undecided."""
        decided = self.selected | self.unselected
        return [at for at, flag in enumerate(self.passage.content) if flag and at not in decided]

    def required_words(self) -> set[int]:
        return {at for need in self.rules.required for at in need.place}

    def value_of(self, at: int) -> list[int]:
        """All the words of that word's field; in a text, the word alone."""
        words = self.passage.words
        field = words[at].field
        return [other for other, word in enumerate(words) if word.field == field] if field else [at]

    def subject(self) -> frozenset[int]:
        """The words of the field that names a table's subject, which a sentence needs."""
        is_name = self.rules.domain.schema.names_subject(self.passage.words[0])
        return frozenset(self.value_of(0) if is_name else ())

    def warnings_for(self, text: Sequence[Word]) -> list[str]:
        source, said = self.passage.words, {word.key for word in text}
        return [
            f"The controls removed {source[claim.marker].text!r}, which governs "
            f"{source[claim.head].text!r} in the source. Check that the text is still true."
            for claim in self.unguarded
            if not claim.is_carried(text)
            and (claim.marker in self.rules.dropped or said & inflections(source[claim.head].key))
        ]

    def _with_companions(self, chosen: Collection[int]) -> frozenset[int]:
        return _with_companions(chosen, self.rules) - self.unselected


def make_brief(request: Request, vocabulary: Vocabulary, domain: Domain) -> Brief:
    if request.only and not request.keep:
        raise InputError("bad_control", "only needs keep: the kept items are the whole selection.")
    read = read_article if isinstance(request.source, str) else read_table
    reading = read(cast(Any, request.source), request, domain)
    words, dropped = reading.words, _dropped_words(reading)
    rules = Rules(
        words,
        domain,
        required=[] if request.soft else reading.kept,
        banned=reading.banned,
        dropped=dropped,
        max_words=request.max_words,
        max_chars=request.max_chars,
    )
    shortest = _shortest_text(words, [need.place for need in rules.required])
    if not rules.fits(*shortest):
        items = ", ".join(dict.fromkeys(need.item for need in rules.required))
        raise InputError(
            "controls_conflict",
            f"The kept items ({items}) take {shortest[1]} words and {shortest[0]} "
            f"characters, which is over the limit of {describe_limit(request)}.",
        )

    wanted = {at for need in reading.kept for at in need.place}
    guarded, unguarded = [], []
    for claim in find_claims(words) if domain.kind != "table" and domain.language == "en" else ():
        if claim.marker in dropped:
            unguarded.append(claim)
        elif not _is_also_asserted(claim, words) or claim.head in wanted:
            guarded.append(claim)
    rules = replace(rules, claims=guarded)
    selected = _with_companions(wanted, rules) - dropped
    brief = Brief(
        request,
        vocabulary.read(words),
        reading.read,
        rules,
        frozenset(selected | wanted),
        (dropped | _orphans(words, dropped)) - wanted,
        tuple(unguarded),
        tuple(reading.warnings),
        reading.sentences,
    )
    if not (request.only and wanted):
        return brief
    allowed = [words[at] for at in brief.selected | brief.subject()]
    allowed += [word for need in reading.kept for way in need.ways for word in way.words]
    keys = [word.key for word in allowed] + [key for word in words for key in word.label.split()]
    content = frozenset().union(*map(inflections, keys))
    content = content.union(*(claim.carriers for claim in guarded if claim.marker in selected))
    rules = replace(rules, content=content, extra_content=ONLY_EXTRA_WORDS)
    return replace(brief.deciding(()), rules=rules)


def describe_limit(request: Request) -> str:
    limits = [(request.max_words, "words"), (request.max_chars, "characters")]
    return " and ".join(f"{limit} {unit}" for limit, unit in limits if limit)


def _dropped_words(reading: Reading) -> frozenset[int]:
    dropped: set[int] = set()
    for phrase in reading.banned:
        for place in phrase.find(reading.words):
            dropped.update(place)
        for need in reading.kept:
            if all(phrase.find(way.words) for way in need.ways if way.words):
                message = f"Cannot both keep {need.item!r} and drop {phrase.item!r}."
                raise InputError("controls_conflict", message)
    return frozenset(dropped)


def _orphans(words: Sequence[Word], dropped: frozenset[int]) -> set[int]:
    """What a dropped word leaves of a name, and names nothing alone: `George W.`, `South`."""
    orphans = set()
    for at in dropped:
        while at and words[at].spelling[0].isupper():
            at -= 1 + (at > 1 and words[at - 1].key == "." and len(words[at - 2].key) == 1)
            key = words[at].key
            is_title = in_dictionary(key) and len(key) > 1 and key not in _NAME_OPENERS
            if is_title or not words[at].spelling.istitle():
                break
            orphans.add(at)
    return orphans


def _shortest_text(words: Sequence[Word], places: Collection[range]) -> tuple[int, int]:
    """The characters and words of the kept items alone, each in its shortest inflection."""
    held = sorted({at for place in places for at in place})
    shortest = [
        words[at]._replace(
            spelling=min(inflections(words[at].key, degrees=False), key=len)
            if words[at].spelling.islower()
            else words[at].spelling,
            spaced=words[at].spaced or at - 1 not in held,
        )
        for at in held
    ]
    text = join(shortest)
    return len(text), len(text.split())


def _with_companions(chosen: Collection[int], rules: Rules) -> frozenset[int]:
    """A number brings its scale and unit, and a claim its negation or hedge."""
    selected = set(chosen)
    if not selected:
        return frozenset()
    for quantity in find_quantities([word.key for word in rules.source]):
        span = range(quantity.start, quantity.end)
        if any(at in selected and is_numeral(rules.source[at].key) for at in span):
            selected.update(span)
    selected.update(claim.marker for claim in rules.claims if claim.head in selected)
    return frozenset(selected)


def _is_also_asserted(claim: Claim, words: Sequence[Word]) -> bool:
    forms = inflections(words[claim.head].key)
    return any(word.key in forms and at not in claim.scope for at, word in enumerate(words))
