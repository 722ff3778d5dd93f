"""Edits a biography's first sentence down to what its table bears out.

Four references in five state something that the table does not, so leaving those out would leave
too few. A sentence is a name, dates in brackets, `is a`, a list of roles, and the rest.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from ctrlgen.sources.dates import find_dates
from ctrlgen.sources.domain import Domain
from ctrlgen.sources.language import is_content
from ctrlgen.sources.rules import Rules
from ctrlgen.sources.table_reading import Values, as_words
from ctrlgen.sources.words import Word, join, read_words
from ctrlgen.training.people import ROLE_GROUNDS

_BIRTH = ("birthdate", "dateofbirth", "born", "datebirth", "birthyear")
_DEATH = ("deathdate", "dateofdeath", "died", "datedeath", "deathyear")
_PLACES = ("birthplace", "placeofbirth", "origin")
_BRACKETS = re.compile(r" ?\(([^()]*(?:\([^()]*\)[^()]*)*)\)")
_COPULA = re.compile(r"([^()]*?(?:\(.*\))?[^()]*?),? (is|was) (.*?)\.?")
# Where the list of roles ends, and where the rest may be cut.
_JOINT = re.compile(
    r",? (?:and |but )?(?:who|whose|which|that|from|of|in|for|at|on|with|as|by|during|between|since"
    r"|based|born|best|most|also|known|noted|currently|now|playing|serving|the|a|an|is|was|has"
    r"|\w+ing in)\b| ?[;(]"
)
_PHRASE = re.compile(
    r",? (?:and )?(?:who|whose|which|that|from|of|in|for|at|on|with|as|during|between|since|until"
    r"|best|known|currently)\b|,? and |, | ?[;(]"
)
_SKIPPABLE = (" of ", " in ", " for ", " as ", " at ", " with ", " from ")
_CLUB = re.compile(r"( for ).*\b(?:club|side|team) ([A-Z0-9].*)")
_FEW_FIELDS = 5
_HARMLESS = frozenset(["professional", "player", "member", "-"])


def role_nouns(texts: Iterable[str]) -> set[str]:
    """The words that lists of roles end on, such as `singer`; `country` is only ever within one."""
    lists = (re.search(r" (?:is|was) an? (.*?)[ .]*$", text) for text in texts)
    ends = Counter(_JOINT.split(found[1])[0].rpartition(" ")[2] for found in lists if found)
    return {
        noun for noun, count in ends.items() if count >= 2 and noun.islower() and noun[-2:] != "ed"
    }


def faithful_biography(
    text: Sequence[Word], values: Values, domain: Domain, nouns: Collection[str]
) -> list[Word]:
    """Empty if nothing sound is left."""
    editor = _Editor(values, domain, nouns)
    sentence = re.sub(r"(?<=\d) ?(?:--|[–—-]) ?(?=\d\d? \w|[A-Z])| -- ", " – ", join(text))
    sentence = re.sub(r"(?<![\d,.:])0(?=\d [A-Z])", "", sentence)
    parts = _COPULA.fullmatch(sentence)
    if not parts or text[0].key == "born" or not text[0].spelling[0].isupper():
        return []
    subject, rest = editor.subject(parts[1]), editor.predicate(parts[3])
    sentence = f"{subject} {parts[2]} {rest}".removesuffix(".") + "."
    is_run_on = re.search(r"(?<!who|and|hat|ich|tly) (is|was) (an?|the) ", rest)
    is_sound = subject and rest and not is_run_on and not editor.rules.broken_by(sentence)
    return read_words(sentence) if is_sound else []


def _value_text(values: Values, keys: Sequence[str]) -> str:
    """The first of these fields that the table has, without what is in brackets."""
    found = next((words for key in keys for of, words in values.items() if of.key == key), [])
    return _BRACKETS.sub("", join(found))


class _Editor:
    def __init__(self, values: Values, domain: Domain, nouns: Collection[str]) -> None:
        self.values, self.naming, self.nouns = values, domain.schema.naming, nouns
        self.rules = Rules(as_words(values, domain), domain)

    def subject(self, written: str) -> str:
        brackets = _BRACKETS.findall(written)
        name, comma, aside = _BRACKETS.sub("", written).partition(", ")
        names = [_value_text(self.values, [key]) for key in self.naming]
        if not {word.key for word in read_words(name)} <= {
            w.key for w in read_words(" ".join([*names, '."']))
        }:
            said = [own for own in names if set(own.split()) <= set(name.split())]
            name = max(said, key=len, default="") or _value_text(self.values, self.naming)
        life = [
            part.strip()
            for inner in brackets
            for part in inner.split(";")
            if re.search(r"\d{3}", part)
        ]
        dates = life[0] if life and self._is_sound(life[0]) else self._dates() if life else ""
        aside = f", {aside}," if comma and self._is_sound(aside) and " as " in aside else ""
        return name and name + f" ({dates})" * bool(dates) + aside

    def predicate(self, written: str) -> str:
        article, _, after = written.partition(" ")
        if article not in ("a", "an"):
            return written if self._is_sound(written) else ""
        end = joint.start() if (joint := _JOINT.search(after)) else len(after)
        roles, rest = self._roles(after[:end]), self._sound_parts(after[end:])
        if roles.endswith("member") and not rest.startswith(" of"):
            roles = re.sub(r"(^|,? and |, )[^,]*?member$", "", roles)
        if (
            rest.startswith((" of", " the", " a"))
            and roles.split()[-1:] != after[:end].split()[-1:]
        ):
            rest = ""  # it belongs to a role that is gone
        if not roles:
            place = _value_text(self.values, _PLACES)
            # A long table has its role somewhere, and must not teach the model to give up.
            return f"from {place}" if place and len(self.values) <= _FEW_FIELDS else ""
        if roles.split()[0] != after.split()[0]:
            article = "an" if re.match(r"(?i)(?!eu|uk|un[ie]|ur[ua]|ug|one)[aeiou]", roles) else "a"
        return f"{article} {roles}{rest}"

    def _roles(self, written: str) -> str:
        """`American actor, singer and poet` without the words that have no ground."""
        if self._is_grounded(written) and written.rpartition(" ")[2] in self.nouns:
            return written
        roles = [role.split() for role in re.split(r",? and |, ", written) if role.strip()]
        lead = (
            [word for word in roles[0][:-1] if word[0].isupper() and word.isalpha()]
            if roles
            else []
        )
        kept = []
        for role in roles:
            words = [word for word in role if is_content(word) and self._is_grounded(word)]
            is_vague = _HARMLESS.issuperset(word for word in words if word not in lead)
            if words[-1:] == role[-1:] and role[-1] in self.nouns and not is_vague:
                kept.append(" ".join(words))
        if not kept:
            given = _value_text(self.values, ["occupation", "profession"]).split(",")[0].lower()
            plain = [role for role in ROLE_GROUNDS.values() if self.rules.support.implies(role)]
            kept = (
                [given]
                if given.rpartition(" ")[2] in self.nouns and given.count(" ") < 3
                else plain[:1]
            )
        if kept and not kept[0][0].isupper():
            kept[0] = " ".join([*filter(self._is_grounded, lead), kept[0]])
        return " and ".join(filter(None, [", ".join(kept[:-1]), *kept[-1:]]))

    def _sound_parts(self, written: str) -> str:
        """The phrases that are sound, up to the last one that ends on a word of the table's."""
        cuts = [match.start() for match in _PHRASE.finditer(written)]
        kept, whole, skipped = "", "", False
        for start, end in pairwise([0, *cuts, len(written)]):
            phrase = written[start:end]
            # `for Danish side Lyngby` still says `for Lyngby`.
            if not self._is_sound(phrase) and (club := _CLUB.fullmatch(phrase)):
                phrase = club[1] + club[2]
            if not self._is_sound(kept + phrase):
                if not phrase.startswith(_SKIPPABLE):
                    break
                skipped = True
            elif not skipped or (phrase.startswith(_SKIPPABLE[1:]) and " play" in kept):
                kept, skipped = kept + phrase, False
                if self._can_end(kept) and not self._is_cut(written[end:]):
                    whole = kept
        return written if kept == written else whole

    def _can_end(self, written: str) -> bool:
        words = [word for word in read_words(written) if not word.is_punctuation]
        if not words or written.count("(") != written.count(")") or written.count('"') % 2:
            return False
        last = words[-1]
        is_value = is_content(last.spelling) and any(w.key == last.key for w in self.rules.source)
        return is_value and len(last.key) > 2

    def _is_cut(self, rest: str) -> bool:
        """`at the University` of a place that the table does not name says nothing."""
        return rest.startswith(" of ") and not rest.startswith(" of the ")

    def _dates(self) -> str:
        born, died = (self._date(keys) for keys in (_BIRTH, _DEATH))
        if born and died:
            return f"{born} – {died}"
        return f"born {born}" if born else died and f"died {died}"

    def _date(self, keys: Sequence[str]) -> str:
        words = read_words(value := _value_text(self.values, keys))
        for date in find_dates([word.key for word in words]):
            return join(words[date.start : date.end])
        return value if value.isdigit() else ""

    def _is_sound(self, written: str) -> bool:
        words = read_words(written)
        faults = (self.rules.fault_at(words, at) for at in range(len(words)))
        return not any(faults) and self.rules.quantities_hold(words, finished=True)

    def _is_grounded(self, written: str) -> bool:
        """Among the roles even `former` or `influential` is a claim."""
        words = [word for word in read_words(written) if is_content(word.spelling)]
        return self._is_sound(written) and all(
            word.key in _HARMLESS or self.rules.support.implies(word.key) for word in words
        )
