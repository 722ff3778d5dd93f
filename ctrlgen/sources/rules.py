"""Everything that a text must obey, judged on its words. The search and the last check share it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

import regex

from ctrlgen.sources.casing import initials
from ctrlgen.sources.dates import Date, find_dates
from ctrlgen.sources.domain import Domain
from ctrlgen.sources.english import inflections, lemma, roots
from ctrlgen.sources.hedges import Claim
from ctrlgen.sources.language import is_content
from ctrlgen.sources.matching import Phrase, Requirement
from ctrlgen.sources.quantities import Quantity, find_quantities, is_numeral
from ctrlgen.sources.schema import Support, stem
from ctrlgen.sources.words import Word, read_words

_DANGLING = frozenset(
    """a an the of to and or but nor as at by for from into with than that which whose is are was
    were has have had will would its his her their amid after despite , : ; - ( $ 's""".split()
)
_QUANTITY_WORDS = 6  # the most words that one quantity takes: $ 1.5 - million US dollars
_DATE_WORDS = 5  # before its last: 4th of May ,
_OPEN_QUOTE = regex.compile(r"(?<!\S)'(?!\d0s)(?:[^']|'\w)*$")


@dataclass(frozen=True)
class Rules:
    source: Sequence[Word]
    domain: Domain
    required: Sequence[Requirement] = ()
    banned: Sequence[Phrase] = ()
    claims: Sequence[Claim] = ()
    dropped: frozenset[int] = field(default_factory=frozenset)  # the source's banned words
    max_words: int | None = None
    max_chars: int | None = None
    # Content words that a text may use freely, and how many others. Set by `--only`.
    content: frozenset[str] | None = None
    extra_content: int = 0

    def broken_by(self, text: str) -> str | None:
        """What a finished text does wrong, if anything."""
        words = read_words(text)
        for last in range(len(words)):
            if fault := self.fault_at(words, last):
                return fault
        missing = [need.item for need in self.required if not need.is_met(words)]
        if missing:
            return f"lacks {missing[0]!r}"
        if not self.fits(len(text), len(text.split())):
            return "is too long"
        if not self.quantities_hold(words, finished=True):
            return "has a number that the source does not hold"
        return None if self.is_complete(text, words) else "is not complete"

    def fits(self, characters: int, words: int) -> bool:
        return characters <= (self.max_chars or characters) and words <= (self.max_words or words)

    def is_complete(self, text: str, words: Sequence[Word]) -> bool:
        if all(word.is_punctuation for word in words) or words[-1].spelling in _DANGLING:
            return False
        quotes = text.count('"') % 2 == 0 or not regex.search(r'(?<!\d)"', text)  # a 15" screen
        balanced = quotes and text.count("(") == text.count(")")
        return balanced and not _OPEN_QUOTE.search(text)

    def fault_at(self, words: Sequence[Word], last: int, whole: bool = True) -> str | None:
        """What is wrong with that word after those before it. If not `whole`, it may yet grow."""
        word = words[last]
        key = word.key
        for phrase in self._banned_by_last_key.get(key, ()):
            if phrase.ends_at(words, last) is not None:
                return f"says {phrase.item!r}"
        if last and key == words[last - 1].key and (key, key) not in self._source_pairs:
            return f"repeats {word.text!r}"
        if whole and last and self._opens_second_sentence(words[last - 1], word):
            return "goes on after the headline's end"
        if not self._is_content(word):
            return None
        for claim in self._claims_by_head.get(key, ()):
            if not claim.is_carried(words[:last]):
                return f"says {word.text!r} without {self.source[claim.marker].text!r}"
        root = lemma(key)
        times = sum(lemma(earlier.key) == root for earlier in words[:last])
        if times >= self.uses_of(root) + self.domain.habits.repeats:
            return f"repeats {word.text!r}"
        if not whole:
            return None
        if self.is_made_up(key) and not self.domain.habits.coins_words:
            return f"makes up the word {word.text!r}"
        if self.lacks_ground(key) and not self.domain.habits.adds_facts:
            return f"says {word.text!r}, which the table gives no ground for"
        if not word.spelling.islower() and self._replaces_dropped_name(key):
            return f"says {word.text!r}, a name that the source lacks"
        if self._dates and self._mixes_dates(words[max(last - _DATE_WORDS, 0) : last + 1]):
            return "has a date that the table does not hold"
        if self._is_extra(word) and sum(map(self._is_extra, words[:last])) >= self.extra_content:
            return f"adds {word.text!r} to the selection"
        return None

    def uses_of(self, root: str) -> int:
        """How often a text may use a lemma without repeating itself."""
        return max(self._source_lemmas[root], 1)

    def is_made_up(self, key: str) -> bool:
        """This also stops a ban from being dodged with a misspelling."""
        is_known = self.domain.knows(key) and not (len(key) == 1 and key.isascii())
        return not (is_known or lemma(key) in self._source_lemmas or is_numeral(key))

    def lacks_ground(self, key: str) -> bool:
        return self.domain.kind == "table" and not is_numeral(key) and not self.support.allows(key)

    @cached_property
    def support(self) -> Support:
        return Support(self.domain.schema, self.source)

    def quantities_hold(self, words: Sequence[Word], finished: bool) -> bool:
        """Unless `finished`, the last quantity may be the start of one that the source holds."""
        recent = words if finished else words[-_QUANTITY_WORDS:]
        if self.domain.habits.adds_numbers or not any(is_numeral(word.key) for word in recent):
            return True
        keys = [word.key for word in words]
        for stated in find_quantities(keys):
            if any(
                held.supports(stated, self.domain.habits.adds_units) for held in self._quantities
            ):
                continue
            rest = [key for key in keys[stated.end :] if key not in ("-", "to", "per", "us")]
            may_grow = (
                not finished
                and (not rest or is_numeral(rest[0]))
                and not (stated.unit and stated.end > stated.start + 1)
            )
            if not (may_grow and self._begins_a_quantity(stated, keys)):
                return False
        return True

    def digits_can_grow(self, digits: str) -> bool:
        """Whether a number that is still being written can become one of the source's."""
        free = self.domain.habits.adds_numbers
        return free or any(number.startswith(digits) for number in self._digit_strings)

    def _is_content(self, word: Word) -> bool:
        return is_content(word.spelling, self.domain.language)

    def _is_extra(self, word: Word) -> bool:
        if self.content is None or word.key in self.content:
            return False
        return self._is_content(word) and stem(word.key) not in self.domain.schema.free

    def _opens_second_sentence(self, before: Word, word: Word) -> bool:
        """The source tells the end of a sentence from that of `Gov.` or `W.`."""
        is_break = self.domain.kind == "article" and before.key == "." and word.spaced
        return is_break and word.key not in self._after_dots

    def _replaces_dropped_name(self, key: str) -> bool:
        """With Korea dropped, a model would make South Africa of what is left."""
        if not self.dropped or self.domain.kind != "article" or is_numeral(key):
            return False
        return not self.domain.casing.usual(key).islower() and roots(key).isdisjoint(self._roots)

    def _mixes_dates(self, words: Sequence[Word]) -> bool:
        """Whether the words end on a date such as the day of birth in the year of death."""
        for stated in find_dates([word.key for word in words])[-1:]:
            held = [date for date in self._dates if date.month == stated.month]
            if stated.end == len(words) and held:
                return not any(date.supports(stated) for date in held)
        return False

    def _begins_a_quantity(self, stated: Quantity, keys: Sequence[str]) -> bool:
        """`1.03` may yet get its `billion`, and `twelve` its `percent`."""
        own = keys[stated.start : stated.end]
        return any(
            held.value == stated.value or self._source_keys[held.start :][: len(own)] == own
            for held in self._quantities
        )

    @cached_property
    def _source_keys(self) -> list[str]:
        labels = [key for word in self.source if word.label for key in (*word.label.split(), ";")]
        return [word.key for word in self.source] + labels

    @cached_property
    def _dates(self) -> list[Date]:
        checked = self.domain.kind == "table" and not self.domain.habits.adds_numbers
        return find_dates(self._source_keys) if checked else []

    @cached_property
    def _source_pairs(self) -> set[tuple[str, str]]:
        return set(zip(self._source_keys, self._source_keys[1:], strict=False))

    @cached_property
    def _after_dots(self) -> set[str]:
        """With the rest of a name, so that `Gov. Ann Lee` may become `Gov. Lee`."""
        found = set()
        for at, word in enumerate(self.source[:-1], 1):
            if word.key == ".":
                name = takewhile(lambda after: after.spelling[0].isupper(), self.source[at:])
                found |= {after.key for after in (self.source[at], *name)}
        return found

    @cached_property
    def _source_lemmas(self) -> Counter[str]:
        return Counter(map(lemma, self._source_keys))

    @cached_property
    def _roots(self) -> set[str]:
        return initials(self.source).union(*(roots(word.key) for word in self.source))

    @cached_property
    def _quantities(self) -> list[Quantity]:
        return [
            held for held in find_quantities(self._source_keys) if held.start not in self.dropped
        ]

    @cached_property
    def _digit_strings(self) -> set[str]:
        spelt = [self._source_keys[held.start] for held in self._quantities]
        values = [held.value for held in self._quantities if not isinstance(held.value, str)]
        written = [form for value in values for form in (f"{value:f}", f"{value:,f}")]
        written += [f"{value:,.2f}" for value in values]  # JSON's 19.9 is a price of 19.90
        return set(regex.findall(r"\d[\d.,:]*", " ".join(spelt + written)))

    @cached_property
    def _banned_by_last_key(self) -> dict[str, list[Phrase]]:
        index = defaultdict(list)
        for phrase in self.banned:
            for key in phrase.slots[-1].keys:
                index[key].append(phrase)
        return index

    @cached_property
    def _claims_by_head(self) -> dict[str, list[Claim]]:
        index = defaultdict(list)
        for claim in self.claims:
            for key in inflections(self.source[claim.head].key):
                index[key].append(claim)
        return index
