"""Second biographies that add a field or two, which users keep and first sentences seldom say."""

import random
import re
from collections.abc import Sequence

from ctrlgen.sources.domain import Domain
from ctrlgen.sources.language import is_content
from ctrlgen.sources.table import Field
from ctrlgen.sources.table_reading import Values
from ctrlgen.sources.words import Word, join

# By a pattern for the field's key. Each can follow `who`; `is` turns to `was` for the dead.
_CLAUSES = {
    "birthplace|placeofbirth": "was born in {}",
    "deathplace|placeofdeath": "died in {}",
    "deathcause|causeofdeath": "died of {}",
    "restingplace|placeofburial": "is buried at {}",
    "origin|hometown": "came from {}",
    "residence": "lived in {}",
    "awards?|prizes|honou?rs": "received the {}",
    "almamater|education|college|highschool": "studied at {}",
    "spouse": "married {}",
    "knownfor|notableworks?|works": "is known for {}",
    "employer|workplaces|institutions|workinstitutions?|agency": "worked for {}",
    "(former|debut|national|current)?(team|club)s?": "played for {}",
    "party": "belonged to the {}",
    "office|title|rank": "served as {}",
    "branch|militarybranch": "served in the {}",
    "battles": "fought in {}",
    "label": "recorded for {}",
    "associatedacts": "worked with {}",
    "influences": "was influenced by {}",
    "fields?|genres?|maininterests": "worked in {}",
    "yearsactive": "was active in {}",
}
_UNSAYABLE = re.compile(
    "image|img|caption|size|background|signature|website|url|alt$|update|title|nationality|occupation|gender|youth|stat"
)
_LONGEST_VALUE = 8
_USUAL = 3  # how much likelier a field with a clause of its own is drawn than another


def with_clauses(
    text: Sequence[Word], values: Values, domain: Domain, chance: random.Random
) -> tuple[str, list[Field]]:
    """A longer text, and the fields that it adds; none if it has no room for one."""
    sentence, said = join(text).removesuffix("."), {word.key for word in text}
    if (
        {"who", "whose", "which", "known"} & said
        or not re.search(" (is|was) an? ", sentence)
        or len(text) > 26
    ):
        return sentence, []
    options = {}
    for of, words in values.items():
        value = ", ".join(join(words).split(" (")[0].split(", ")[:3]).rstrip(";")
        content = {word.key for word in words if is_content(word.spelling)}
        is_new = len(content & said) < len(content) / 2 and of.key not in domain.schema.naming
        if is_new and len(value.split()) <= _LONGEST_VALUE and "date" not in of.key:
            clause = next((c for key, c in _CLAUSES.items() if re.fullmatch(key, of.key)), None)
            if clause or not _UNSAYABLE.search(of.key):
                options[of] = _clause(clause, domain.schema.usage(of).label, value, "was" in said)
    ranked = sorted(
        options, key=lambda of: chance.expovariate(_USUAL if options[of][0] == "who" else 1)
    )
    chosen = ranked[: chance.choice([1, 1, 2])]
    opener = ""
    for pronoun, clause in (options[of] for of in chosen):
        sentence += (
            " and" * bool(opener) + f" {pronoun}" * (not opener == pronoun == "who") + f" {clause}"
        )
        opener = pronoun
    return sentence.removesuffix(".") + ".", chosen


def _clause(template: str | None, label: str, value: str, is_dead: bool) -> tuple[str, str]:
    if template is None:
        is_plural = re.search(r"[^sua]s$|children", label)
        verb = [["is", "are"], ["was", "were"]][is_dead][bool(is_plural)]
        return "whose", f"{label} {verb} {value}"
    template = re.sub("^is", "was", template) if is_dead else template
    return "who", template.format(value).replace("the The ", "the ")
