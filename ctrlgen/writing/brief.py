"""A request worked out against its source: what to read, what to select, and the rules to obey."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ctrlgen.errors import InputError
from ctrlgen.request import Request
from ctrlgen.sources.article import Article, Span
from ctrlgen.sources.casing import Casing
from ctrlgen.sources.english import inflections, is_content
from ctrlgen.sources.hedges import Claim, find_claims
from ctrlgen.sources.matching import Phrase, dropped_phrase, kept_phrase
from ctrlgen.sources.pieces import Passage, Vocabulary
from ctrlgen.sources.quantities import find_quantities, is_numeral
from ctrlgen.sources.reading import Reading, read_article
from ctrlgen.sources.rules import Rules
from ctrlgen.sources.words import Word, join

ONLY_EXTRA_WORDS = 1  # content words that `--only` allows beside the kept ones, such as a verb


@dataclass(frozen=True)
class Brief:
    request: Request
    passage: Passage
    read: list[Span] | None
    rules: Rules
    places: tuple[range, ...]  # where each of `rules.required` is in the passage
    selected: frozenset[int]
    unselected: frozenset[int]
    unguarded: tuple[Claim, ...] = ()  # claims whose negation or hedge the controls took away
    warnings: tuple[str, ...] = ()

    def deciding(self, chosen: Collection[int]) -> "Brief":
        """With these words selected as well, and every other word unselected."""
        selected = self.selected | self._with_companions(chosen)
        unselected = frozenset(range(len(self.passage.words))) - selected
        return replace(self, selected=selected, unselected=unselected)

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

    def open_words(self) -> list[int]:
        """The content words that the controls leave undecided."""
        decided = self.selected | self.unselected
        words = enumerate(self.passage.words)
        return [at for at, word in words if is_content(word.spelling) and at not in decided]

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


def make_brief(request: Request, vocabulary: Vocabulary, casing: Casing) -> Brief:
    if request.only and not request.keep:
        raise InputError("bad_control", "only needs keep: the kept items are the whole selection.")
    reading = read_article(Article(request.source, casing), request.keep, request.keep_if_present)
    words = reading.words
    banned = [dropped_phrase(item, words, casing) for item in request.drop]
    dropped = _dropped_words(banned, reading)
    kept = {} if request.soft else reading.kept
    shortest = _shortest_text(words, kept.values())
    rules = Rules(
        words,
        casing,
        required=[kept_phrase(item, words, place, casing) for item, place in kept.items()],
        banned=banned,
        dropped=dropped,
        max_words=request.max_words,
        max_chars=request.max_chars,
    )
    if not rules.fits(*shortest):
        raise InputError(
            "controls_conflict",
            f"The kept items ({', '.join(kept)}) take {shortest[1]} words and {shortest[0]} "
            f"characters, which is over the limit of {describe_limit(request)}.",
        )

    wanted = {at for place in reading.kept.values() for at in place}
    guarded, unguarded = [], []
    for claim in find_claims(words):
        if claim.marker in dropped:
            unguarded.append(claim)
        elif not _is_also_asserted(claim, words) or claim.head in wanted:
            guarded.append(claim)
    rules = replace(rules, claims=guarded)
    selected = _with_companions(wanted, rules) - dropped
    brief = Brief(
        request,
        vocabulary.read(words),
        reading.spans,
        rules,
        tuple(kept.values()),
        frozenset(selected | wanted),
        dropped - wanted,
        tuple(unguarded),
        tuple(f"{item!r} is not in the source, so it was not kept." for item in reading.absent),
    )
    if not (request.only and wanted):
        return brief
    content = frozenset().union(*(inflections(words[at].key) for at in brief.selected))
    content = content.union(*(claim.carriers for claim in guarded if claim.marker in selected))
    rules = replace(rules, content=content, extra_content=ONLY_EXTRA_WORDS)
    return replace(brief.deciding(()), rules=rules)


def describe_limit(request: Request) -> str:
    limits = [(request.max_words, "words"), (request.max_chars, "characters")]
    return " and ".join(f"{limit} {unit}" for limit, unit in limits if limit)


def _dropped_words(banned: Sequence[Phrase], reading: Reading) -> frozenset[int]:
    dropped: set[int] = set()
    for phrase in banned:
        for place in phrase.find(reading.words):
            dropped.update(place)
        for item, place in reading.kept.items():
            if phrase.find(reading.words[place.start : place.stop]):
                message = f"Cannot both keep {item!r} and drop {phrase.item!r}."
                raise InputError("controls_conflict", message)
    return frozenset(dropped)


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
