"""Dates in their usual spellings, so that a text cannot make a new one from a table's parts."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ctrlgen.sources.words import Word

MONTHS = """January February March April May June July August September October November
    December""".split()
_MONTH_OF = {"sept": 9} | {
    name.lower()[:letters]: number for number, name in enumerate(MONTHS, 1) for letters in (3, 9)
}
_DAY = re.compile(r"(\d\d?)(?:st|nd|rd|th)?")
# ISO 8601, and the `1961 5 4` of Wikipedia's date templates.
_NUMERIC = re.compile(r"(\d{4})[-/ ](\d\d?)[-/ ](\d\d?)(?:[T ](\d\d:\d\d)[\d:.+Z-]*| y| yes)?")


class Date(NamedTuple):
    day: int | None
    month: int
    year: int | None
    start: int
    end: int  # the words that state it

    def supports(self, stated: "Date") -> bool:
        return all(part in (None, own) for part, own in zip(stated[:3], self[:3], strict=True))

    def spellings(self) -> list[str]:
        day, month, year = self.day or "", MONTHS[self.month - 1], self.year or ""
        month_first = f"{month} {day}, {year}" if day and year else f"{month} {day}{year}"
        return list(dict.fromkeys([f"{day} {month} {year}".strip(), month_first]))


def find_dates(keys: Sequence[str]) -> list[Date]:
    """Each month that has a day or a year beside it."""

    def key_at(index: int) -> str:
        return keys[index] if 0 <= index < len(keys) else ""

    dates = []
    for at in [at for at, key in enumerate(keys) if key in _MONTH_OF]:
        before = at - 1 - (key_at(at - 1) == "of")
        after = at + 1 + (key_at(at + 1) == ".")
        start, end, year = at, at + 1, None
        if day := _DAY.fullmatch(key_at(before)):
            start = before
        elif day := _DAY.fullmatch(key_at(after)):
            end = after = after + 1
        after += key_at(after) == ","
        if re.fullmatch(r"\d{3,4}", key_at(after)):
            year, end = int(keys[after]), after + 1
        if day or year:
            dates.append(Date(int(day[1]) if day else None, _MONTH_OF[keys[at]], year, start, end))
    return dates


def read_numeric_date(value: str) -> list[Word] | None:
    """`1961-05-04` as the words `4 May 1961`, each with the offsets of its digits."""
    match = _NUMERIC.fullmatch(value.strip())
    if not match or not (1 <= int(match[2]) <= 12 and 1 <= int(match[3]) <= 31):
        return None
    spellings = {3: str(int(match[3])), 2: MONTHS[int(match[2]) - 1], 1: match[1]}
    if match[4] and match[4] != "00:00":
        spellings[4] = match[4]
    shift = value.index(match[0])
    return [
        Word(match[part], shift + match.start(part), shift + match.end(part), s, s.lower(), True)
        for part, s in spellings.items()
    ]
