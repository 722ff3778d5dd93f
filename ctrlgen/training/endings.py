"""Second texts that add a source's day or speaker, which users keep and headlines seldom say."""

import random
import re
from collections.abc import Sequence

from ctrlgen.sources.language import is_content
from ctrlgen.sources.words import Word, join

_DAY = r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
_ATTRIBUTION = re.compile(
    rf", (?:an? |the )?(?P<speaker>[^,\"]{{3,45}}?) (?P<verb>said|reported|announced)"
    rf"(?: here)?(?: on)?(?: (?P<day>{_DAY}))?\.$"
)
_PRESENT = {"said": "say", "reported": "report", "announced": "announce"}


def with_ending(source: Sequence[Word], text: Sequence[Word], chance: random.Random) -> str | None:
    """The text with `on Monday` or `, officials say` added, where the source bears that out."""
    sentence, headline = join(source), join(text)
    said = {word.key for word in text if is_content(word.spelling)}
    if re.search(rf"{_DAY}|\b(says?|said|reports?)\b|:", headline, re.IGNORECASE):
        return None
    if not (attribution := _ATTRIBUTION.search(sentence)):
        days = re.findall(rf"\b{_DAY}\b(?!')", sentence)
        return (
            f"{headline} {chance.choice(['on ', 'on ', ''])}{days[0]}" if len(days) == 1 else None
        )
    speaker, verb, day = attribution.group("speaker", "verb", "day")
    if said & set(speaker.casefold().split()) or re.search(r"\b(that|who|which|ha[sd])\b", speaker):
        return None
    if day and chance.random() < 0.5:
        return f"{headline}, {speaker} {verb} {day}"
    head = re.split(r" (?:of|in|for|at|with|from|close) ", speaker)[0]
    is_plural = re.search(r"(\b[a-z]+[^s']s|[Pp]olice|media)$", head)
    return f"{headline}, {speaker} {_PRESENT[verb]}{'' if is_plural else 's'}"
