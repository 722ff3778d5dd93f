"""How words are usually capitalised: restores lower-case or ALL CAPS text, and tells names."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ctrlgen.sources.english import in_dictionary
from ctrlgen.sources.language import is_content
from ctrlgen.sources.words import Word, capitalise

_OPENERS = frozenset([".", "!", "?", '"', ":"])


@dataclass(frozen=True)
class Casing:
    spellings: dict[str, str] = field(default_factory=dict)  # key -> its usual spelling
    pairs: dict[str, str] = field(default_factory=dict)  # "new york" -> "New York"

    @classmethod
    def learn(cls, sentences: Iterable[Sequence[Word]]) -> "Casing":
        singles: defaultdict[str, Counter[str]] = defaultdict(Counter)
        doubles: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for words in sentences:
            previous = ""
            for index, word in enumerate(words):
                usable = word.spelling.isalpha() and not opens_sentence(words, index)
                spelling = word.spelling if usable else ""
                # "National" in "National Guard" says nothing about the word on its own.
                if spelling and not (in_dictionary(word.key) and _within_name(words, index)):
                    singles[word.key][spelling] += 1
                if spelling and previous:
                    doubles[f"{previous} {spelling}".casefold()][f"{previous} {spelling}"] += 1
                previous = spelling
        casing = cls(_commonest(singles))
        for keys, pair in _commonest(doubles).items():
            if pair != " ".join(map(casing.usual, keys.split())):
                casing.pairs[keys] = pair
        return casing

    def knows(self, key: str) -> bool:
        return key in self.spellings or in_dictionary(key)

    def usual(self, key: str) -> str:
        if key in self.spellings:
            return self.spellings[key]
        return key if in_dictionary(key) or not key[:1].isalpha() else key.capitalize()

    def is_name(self, words: Sequence[Word], index: int) -> bool:
        """Whether the word is a name, acronym or number, which has one spelling only."""
        word = words[index]
        if word.spelling.isalpha() and word.spelling.istitle() and opens_sentence(words, index):
            return not self.usual(word.key).islower()
        return not word.spelling.islower() or any(map(str.isdigit, word.key))

    def restore(self, words: Sequence[Word]) -> list[Word]:
        """Give natural case to a sentence that was typed without it."""
        cased = [word.spelling for word in words if word.spelling.swapcase() != word.spelling]
        if all(map(str.isupper, cased)) and len(cased) > 2:
            return self.recase(words)
        if any(not spelling.islower() and not spelling.isupper() for spelling in cased):
            return list(words)
        # An acronym typed in capitals stays as it is, and says nothing of `who` elsewhere.
        pairs = zip(words, self.recase(words), strict=True)
        return [word if word.spelling.isupper() else recased for word, recased in pairs]

    def recase(
        self, words: Sequence[Word], given: dict[str, str] | None = None, opening: bool = True
    ) -> list[Word]:
        """Spell each word as `given` does, or else as usual, whatever case it has now."""
        spellings = [self._alone(word) for word in words]
        for index in range(len(words) - 1):
            pair = f"{spellings[index]} {spellings[index + 1]}".casefold()
            if pair in self.pairs:
                spellings[index : index + 2] = self.pairs[pair].split()
        for index, word in enumerate(words):
            as_given = (given or {}).get(word.key)
            if as_given and "." not in word.spelling:
                spellings[index] = as_given.replace(".", "") if word.key.isalpha() else as_given
        if spellings and opening:
            spellings[0] = capitalise(spellings[0])
        return [word._replace(spelling=s) for word, s in zip(words, spellings, strict=True)]

    def _alone(self, word: Word) -> str:
        lower = word.spelling.lower()
        if lower != word.key and "." in lower:
            return lower.upper()
        return lower if "'" in lower and lower[1:2] != "'" else self.usual(lower)


def lacks_case(text: str) -> bool:
    """Whether it was typed or exported in lower case. Some tools lower only A to Z."""
    return text.encode("ascii", "ignore").islower()


def opens_sentence(words: Sequence[Word], index: int) -> bool:
    if index == 0 or words[index].label:
        return True
    before = words[index - 1]
    return before.key in _OPENERS or (index == 1 and before.is_punctuation)


def initials(words: Sequence[Word]) -> set[str]:
    """The keys of what its names may be shortened to: `pm` for Prime Minister."""
    runs = "".join(w.key[0] if w.spelling.istitle() else " " for w in words if w.key).split()
    found = {run[at : at + size] for run in runs for at in range(len(run)) for size in (2, 3, 4)}
    return {key for key in found if len(key) > 1}


def is_title_case(words: Sequence[Word]) -> bool:
    """Whether ordinary words are capitalised too, as in some papers' headlines."""
    content = [word.spelling for word in words if is_content(word.spelling)]
    return sum(spelling[0].islower() for spelling in content) <= len(content) // 8


def _within_name(words: Sequence[Word], index: int) -> bool:
    neighbours = [*words[max(index - 1, 1) : index], *words[index + 1 : index + 2]]
    return words[index].spelling.istitle() and any(w.spelling[0].isupper() for w in neighbours)


def _commonest(counts: dict[str, Counter[str]]) -> dict[str, str]:
    return {key: seen.most_common(1)[0][0] for key, seen in counts.items() if seen.total() > 1}
