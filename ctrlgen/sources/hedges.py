"""Negations and hedges, and the word of the source that each one governs."""

from collections.abc import Sequence
from dataclasses import dataclass

from ctrlgen.sources.english import inflections, is_inflected_verb
from ctrlgen.sources.language import is_content
from ctrlgen.sources.quantities import is_numeral
from ctrlgen.sources.words import Word


def _forms(words: str) -> frozenset[str]:
    return frozenset().union(*(inflections(word, degrees=False) for word in words.split()))


# These govern the next word of substance: "not guilty", "may resign", "alleged fraud".
_NEGATIONS = frozenset(["not", "never", "no", "nobody", "cannot", "without"])
_HEDGES = frozenset(
    "may might could allegedly alleged reportedly suspected possibly possible probably "
    "apparently supposedly purportedly".split()
)
# These govern a verb further on: "denied that it had polluted", "failed to agree".
_DENYING = _forms("deny refuse fail reject") | {"unable", "unlikely", "denial", "declined"}
_ALLEGING = _forms("accuse allege") | {"suspected", "suspicion", "allegations", "rumored"}

# A text may keep the sense with any of these.
_NEGATING = (
    _NEGATIONS
    | _DENYING
    | _forms("dismiss dispute oppose rebuff refute refusal failure rejection lack bar ban block")
    | {"none", "nothing", "neither", "nor", "against", "false", "baseless", "out", "yet"}
)
_HEDGING = (
    _HEDGES
    | _ALLEGING
    | _forms("suspect claim charge arrest probe fear consider mull hint report warn threaten risk")
    | {"likely", "seen", "said", "trial", "accusation", "accusations", "if", "can"}
)
_BOUNDING = _HEDGING | {"up", "nearly", "almost", "about", "some", "many", "much", "maximum"}
_RISING = _forms("add build climb edge go inch jump lead move push rise run shoot")
_CLAUSE_ENDS = frozenset([*",.;:!?()—", "--", "but", "while", "because", "after", "although"])
_CLAUSE_ENDS |= {"though", "when", "who", "which", "until", "unless", "as", "and", "than"}
_NO_CLAIM = frozenset(["only", "just", "least", "more", "less", "doubt", "matter"])
_FILLERS = frozenset(["longer", "one", "immediate", "not", "n't", "said", "saying"])
_REACH = 12


@dataclass(frozen=True)
class Claim:
    marker: int  # the negation or hedge
    head: int  # the word that a text must not say without one
    scope: range
    carriers: frozenset[str]

    def is_carried(self, words: Sequence[Word]) -> bool:
        return any(carrier_key(word.key) in self.carriers for word in words)


def carrier_key(key: str) -> str:
    return "not" if key.endswith("n't") else key


def find_claims(words: Sequence[Word]) -> list[Claim]:
    claims = []
    for marker, word in enumerate(words):
        key = carrier_key(word.key)
        if key == "up" and (number := _bounded_number(words, marker)):
            claims.append(Claim(marker, number, range(number, number + 1), _BOUNDING))
        if key not in _MARKERS or _is_something_else(words, marker):
            continue
        scope = _scope(words, marker)
        heads = [at for at in scope if _can_be_head(words[at])]
        if key in _DENYING or (
            key in _ALLEGING and (key not in _HEDGES or _takes_clause(words, marker))
        ):
            verbs = [
                at for at in heads if words[at - 1].key == "to" or is_inflected_verb(words[at].key)
            ]
            # "denies fraud" and "accused of murder" have no verb to govern.
            heads = verbs or ([] if key in inflections("reject") else heads)
        carriers = _NEGATING if key in _NEGATIONS or key in _DENYING else _HEDGING
        if heads:
            claims.append(Claim(marker, heads[0], scope, carriers))
    return claims


_MARKERS = _NEGATIONS | _HEDGES | _DENYING | _ALLEGING


def _bounded_number(words: Sequence[Word], at: int) -> int | None:
    """The number after "up to", unless something only moves up to it."""
    following = [word.key for word in words[at + 1 : at + 4]]
    if following[:1] != ["to"] or (at and words[at - 1].key in _RISING):
        return None
    number = 2 if following[1:2] in (["$"], ["£"], ["€"]) else 1
    return at + 1 + number if any(map(is_numeral, following[number : number + 1])) else None


def _is_something_else(words: Sequence[Word], at: int) -> bool:
    """May the month, No. 1, "not only", and shares that declined."""
    word, following = words[at], words[at + 1].key if at + 1 < len(words) else "."
    if word.key == "declined":
        return following != "to" or is_numeral(words[min(at + 2, len(words) - 1)].key)
    return (word.key == "may" and not word.spelling.islower()) or following in _NO_CLAIM


def _takes_clause(words: Sequence[Word], marker: int) -> bool:
    return words[marker + 1].key in ("that", "of", "to")


def _scope(words: Sequence[Word], marker: int) -> range:
    end = marker + 1
    while end < min(len(words), marker + _REACH) and words[end].key not in _CLAUSE_ENDS:
        end += 1
    return range(marker + 1, end)


def _can_be_head(word: Word) -> bool:
    plain = word.spelling.islower() and word.key.isalpha() and not word.key.endswith("ly")
    return plain and is_content(word.spelling) and word.key not in _FILLERS | _MARKERS
