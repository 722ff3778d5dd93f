"""Holds the search to a brief's rules, by turning its pieces back into words as they come."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import regex

from ctrlgen.sources.casing import initials
from ctrlgen.sources.english import in_dictionary
from ctrlgen.sources.matching import Phrase
from ctrlgen.sources.pieces import Vocabulary
from ctrlgen.sources.words import Word, capitalise, read_words
from ctrlgen.writing.brief import Brief

_TRAILING_DIGITS = regex.compile(r"(?<![\p{L}\d.,:#])\d[\d.,:]*$")
Ids = tuple[int, ...]


@lru_cache(maxsize=1 << 14)
def _words_of(chunk: str) -> tuple[Word, ...]:
    return tuple(read_words(chunk))


class Guide:
    def __init__(self, brief: Brief, vocabulary: Vocabulary) -> None:
        self.rules, self.surfaces = brief.rules, vocabulary.surfaces
        self._passage = passage = brief.passage
        # Stand-ins go back to what they stand for, and names to the source's own case.
        self._spellings = {
            word.key: word.spelling
            for word in passage.words
            if word.spelling.isalpha()
            and not word.spelling.islower()
            and not in_dictionary(word.key)
        } | passage.stand_ins
        shortened = initials(passage.words) if brief.rules.domain.kind == "article" else set()
        self._acronyms = {key for key in shortened if not in_dictionary(key)}
        self._acronyms -= {word.key for word in passage.words}
        self._read_as = {w.spelling: s for w, s in zip(passage.words, passage.read_as, strict=True)}
        self.routes = [
            [route for way in need.ways if way.words for route in self._routes(way, vocabulary)]
            for need in brief.rules.required
        ]
        self.own_pieces = vocabulary.own_pieces(passage).union(
            *(route for routes in self.routes for route in routes)
        )
        self._word_starts: set[str] | None = None

    def start(self) -> "Draft":
        return Draft(self, (), "", (), "", "", (), 0, 0, 0.0, self.next_pieces((), 0)[1])

    def restore(self, chunk: str) -> str:
        for word in reversed(_words_of(chunk)):
            if word.key in self._spellings:
                chunk = chunk[: word.start] + self._spellings[word.key] + chunk[word.end :]
            elif word.text in self._acronyms:  # the lower-case corpora teach `pm`
                chunk = chunk[: word.start] + word.text.upper() + chunk[word.end :]
        return chunk

    def next_pieces(self, ids: Ids, met: int) -> tuple[float, Sequence[int]]:
        """How much of an owed item `ids` end on, and the pieces that carry one on or begin one."""
        begun, carrying, beginning = 0.0, [], []
        for item, routes in enumerate(self.routes):
            for route in routes if not met >> item & 1 else ():
                beginning.append(route[0])
                for length in range(1, min(len(route) - 1, len(ids)) + 1):
                    if ids[-length:] == route[:length]:
                        begun = max(begun, length / len(route))
                        carrying.append(route[length])
        return begun, list(dict.fromkeys(carrying + beginning))

    def may_grow(self, word: Word) -> bool:
        """Whether a source word is spelt through this one, as `ten` + `sion` is."""
        if self._word_starts is None:
            self._word_starts, written, owner = set(), "", None
            for piece, at in zip(self._passage.ids, self._passage.word_of_piece, strict=True):
                if at == owner and at not in self.rules.dropped:
                    self._word_starts.add(written.casefold())
                written = (written if at == owner else "") + self.surfaces[piece].strip()
                owner = at
        return word.key in self._word_starts

    def _routes(self, way: Phrase, vocabulary: Vocabulary) -> list[Ids]:
        """Ways to spell a kept item in pieces. Any other way counts too, if the model finds it."""
        parts = [
            " " * (word.spaced or not at) + self._read_as.get(word.spelling, word.spelling)
            for at, word in enumerate(way.words)
        ]
        endings = way.slots[-1].keys
        space, last = " " * parts[-1].startswith(" "), parts[-1].strip()
        forms = [last]
        if len(endings) > 1:
            forms += [form for form in sorted(endings) if vocabulary.can_spell(form)]
        spelt = [[*parts[:-1], space + form] for form in forms]
        spelt += [[" " + capitalise(first.strip()), *rest] for first, *rest in spelt]
        if way.slots[0].spelling is None and parts[0].istitle():  # a table's `Cellist`
            spelt.append([parts[0].lower(), *parts[1:]])
        routes = (
            sum((vocabulary.encode(part) for part in one if part.strip()), ()) for one in spelt
        )
        return list(dict.fromkeys(filter(None, routes)))


@dataclass(slots=True)
class Draft:
    """A text so far. Its last chunk, the part since the last space, may still grow."""

    guide: Guide
    ids: Ids
    settled: str  # the text before the last chunk
    settled_words: tuple[Word, ...]
    chunk: str  # as the model wrote it
    text: str
    words: tuple[Word, ...]
    settled_met: int  # one bit for each required item
    met: int
    progress: float
    owed: Sequence[int]
    _can_close: bool | None = None

    def wanted(self) -> Sequence[int]:
        return self.owed

    def extend(self, piece: int) -> "Draft | None":
        guide, rules = self.guide, self.guide.rules
        surface = guide.surfaces[piece]
        if not surface or (surface[0] == " " and self.ids and not self._closes()):
            return None
        if surface[0] == " ":
            settled = self.text + " " * bool(self.text)
            settled_words, met, chunk = self.words, self.met, surface[1:]
        else:
            settled, settled_words, met = self.settled, self.settled_words, self.settled_met
            chunk = self.chunk + surface
        restored = guide.restore(chunk)
        text = settled + restored if settled else capitalise(restored)
        words = settled_words + _words_of(text[len(settled) :])
        if not self._may_become(words, len(settled_words), restored):
            return None

        ids, settled_met = (*self.ids, piece), met
        for item, need in enumerate(rules.required):
            ends = range(len(settled_words), len(words))
            if any(way.ends_at(words, last) is not None for way in need.ways for last in ends):
                met |= 1 << item
        begun, owed = guide.next_pieces(ids, met) if guide.routes else (0.0, ())
        if (rules.max_words or rules.max_chars) and not rules.fits(len(text), len(text.split())):
            return None
        progress = met.bit_count() + begun
        return Draft(
            guide, ids, settled, settled_words, chunk, text, words, settled_met, met, progress, owed
        )

    def can_end(self) -> bool:
        rules = self.guide.rules
        return (
            self.met.bit_count() == len(rules.required)
            and self._closes()
            and rules.is_complete(self.text, self.words)
            and rules.quantities_hold(self.words, finished=True)
        )

    def _closes(self) -> bool:
        """Whether the last chunk is sound as it stands."""
        if self._can_close is None:
            rules, words = self.guide.rules, self.words
            recent = range(len(self.settled_words), len(words))
            self._can_close = (
                self.chunk not in ("", "'s")
                and not any(rules.fault_at(words, last) for last in recent)
                and rules.quantities_hold(words, finished=False)
            )
        return self._can_close

    def _may_become(self, words: tuple[Word, ...], settled: int, chunk: str) -> bool:
        """Turns a doomed piece away at once, so that the beam has room for a better one."""
        rules, last = self.guide.rules, len(words) - 1
        if last < settled:
            return True
        unsettled = 3 if "." in chunk else "'" in chunk[-2:]  # `U.S.` and `D'Arcy` are one word
        if any(rules.fault_at(words, at) for at in range(settled, last - unsettled)):
            return False
        if digits := _TRAILING_DIGITS.search(chunk):
            return rules.digits_can_grow(digits[0].rstrip(".,:")) or self.guide.may_grow(
                words[last]
            )
        sound = not rules.fault_at(words, last, whole=False) and (
            not chunk.isalpha() or rules.quantities_hold(words, finished=False)
        )
        return sound or self.guide.may_grow(words[last])
