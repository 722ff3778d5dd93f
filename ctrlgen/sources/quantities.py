"""Numbers with their scale, currency and unit, so that a text can be held to its source's."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple


def _table(groups: str) -> dict[str, str]:
    return {name: group.split()[0] for group in groups.split(";") for name in group.split()}


_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
CARDINALS = {name: value for value, name in enumerate(_SMALL.split())} | {
    name: 20 + 10 * index for index, name in enumerate(_TENS.split())
}
_RANKS = {name: value for value, name in enumerate(_ORDINALS.split(), 1)}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "crore": 10**7}
_SCALES |= dict.fromkeys(["million", "mln", "mn"], 10**6)
_SCALES |= dict.fromkeys(["billion", "bln", "bn"], 10**9)
_SCALES |= dict.fromkeys(["trillion", "tn"], 10**12)
# After a bare number these may be metres or a name, so they scale money only.
_MONEY_SCALES = {"k": 10**3, "m": 10**6, "b": 10**9}
_VAGUE = frozenset(["dozens", "hundreds", "thousands", "millions", "billions", "trillions"])
_CURRENCIES = _table(
    """$ dollar dollars dlrs usd; € euro euros eur; £ pound pounds gbp; ¥ yen; yuan; won;
    ₹ rs rupee rupees; franc francs; peso pesos; ruble rubles rouble roubles; cent cents"""
)
_UNITS = _table(
    """% percent pct; km kilometer kilometers kilometre kilometres; mile miles; mph; kph;
    meter meters metre metres; cm; mm; foot feet ft; inch inches; acre acres; hectare hectares;
    kg kilogram kilograms kilo kilos; gram grams; ton tons tonne tonnes; barrel barrels;
    liter liters litre litres; gallon gallons; degree degrees; point points; seconds;
    minute minutes; hour hours; day days; week weeks; month months; year years; decade decades"""
)
_DIGITS = re.compile(r"(\D*)(\d+(?:[.,:]\d+)*)(.*)")
_PLAIN_NUMBER = re.compile(r"(\d{1,3}(,\d{3})+|\d+)(\.\d+)?")
NUMBER_WORDS = frozenset([*CARDINALS, *_RANKS, *_SCALES, *_VAGUE])


class Quantity(NamedTuple):
    value: Decimal | str  # a string where it is no plain number: `7:30`, `F16`, `dozens`
    unit: str  # a currency, a unit of measure, `rank`, or nothing
    start: int
    end: int  # the words that state it

    def supports(self, stated: "Quantity", may_add_unit: bool = False) -> bool:
        """Whether a text may state this: it may leave out a unit, but not `%` or an ordinal."""
        may_omit = not stated.unit and self.unit not in ("%", "rank")
        may_add = may_add_unit and not self.unit
        return self.value == stated.value and (self.unit == stated.unit or may_omit or may_add)


@lru_cache(maxsize=1 << 14)
def is_numeral(key: str) -> bool:
    return key in NUMBER_WORDS or any(letter.isdecimal() for letter in key)


def find_quantities(keys: Sequence[str]) -> list[Quantity]:
    found: list[Quantity] = []
    for index, key in enumerate(keys):
        if is_numeral(key) and not (found and index < found[-1].end):
            found.append(_read(keys, index))
    # In "10 to 25 percent" the unit belongs to both ends.
    for index in range(len(found) - 1):
        low, high = found[index : index + 2]
        if not low.unit and list(keys[low.end : high.start]) in (["to"], ["-"], ["–"], ["or"]):
            found[index] = low._replace(unit="" if high.unit == "rank" else high.unit)
    return found


def _read(keys: Sequence[str], start: int) -> Quantity:
    def key_at(index: int) -> str:
        return keys[index] if 0 <= index < len(keys) else ""

    key, end = keys[start], start + 1
    if key in _VAGUE:
        return Quantity(key, "", start, end)
    if key in _RANKS:
        return Quantity(Decimal(_RANKS[key]), "rank", start, end)
    before = key_at(start - 1)
    unit = _CURRENCIES.get(before, "") if len(before) <= 3 and before not in ("won", "yen") else ""
    value = Decimal(CARDINALS.get(key) or _SCALES.get(key, 0))
    if digits := _DIGITS.fullmatch(key):
        prefix, number, suffix = digits.groups()
        unit = _CURRENCIES.get(prefix, unit)
        scales = _SCALES | _MONEY_SCALES if unit else _SCALES
        ordinal = suffix in ("st", "nd", "rd", "th")
        known_suffix = not suffix or ordinal or suffix in scales or suffix in _UNITS
        if not (_PLAIN_NUMBER.fullmatch(number) and known_suffix and (unit or not prefix)):
            return Quantity(key, unit, start, end)
        value = Decimal(number.replace(",", "")) * scales.get(suffix, 1)
        unit = "rank" if ordinal else _UNITS.get(suffix, unit)
    elif key in _TENS.split():
        ones = end + (key_at(end) == "-")
        if 0 < CARDINALS.get(key_at(ones), 0) < 10:
            value, end = value + CARDINALS[keys[ones]], ones + 1
    while key_at(after := end + (key_at(end) == "-")) in _SCALES:
        value, end = value * _SCALES[keys[after]], after + 1
    if (key_at(after), key_at(after + 1)) == ("per", "cent"):
        return Quantity(value, "%", start, after + 2)
    if key_at(after) in ("us", "percentage"):  # "5 million US dollars", "2 percentage points"
        after += 1
    named = _UNITS.get(key_at(after)) or _CURRENCIES.get(key_at(after))
    if named and unit != "rank" and not key_at(after + 1)[:1].isdigit():
        # "$5 euros" names two units, and so matches no source.
        return Quantity(value, named if unit in ("", named) else unit + named, start, after + 1)
    return Quantity(value, unit, start, end)
