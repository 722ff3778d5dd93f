"""Faults that users of similar tools report, each tried on the shipped checkpoint.

The events are invented. `has` must be in the text in that spelling, apart from a capital first
letter; `lacks` must not be there as a whole word; `fails` must be in the error's message.
"""

import re

import pytest

from ctrlgen import InputError

CASES = {
    "keep": (
        "The Sri Lankan government on Wednesday announced the closure of government "
        "schools with immediate effect as a military campaign against Tamil separatists"
        " escalated in the north of the country.",
        {"keep": ["schools", "closure"], "has": ["school", "closure"]},
    ),
    "keep-late-phrase": (
        "The Sri Lankan government on Wednesday announced the closure of government "
        "schools with immediate effect as a military campaign against Tamil separatists"
        " escalated in the north of the country.",
        {"keep": ["military campaign", "wednesday"], "has": ["military campaign", "Wednesday"]},
    ),
    "drop-inflections": (
        "Dock workers in Rotterdam began a strike on Monday, and unions warned that "
        "more strikes would follow unless striking crews got a pay rise.",
        {"drop": ["strike"], "lacks": ["strike", "strikes", "striking"]},
    ),
    "drop-is-not-a-prefix": (
        "The aid agency warns that the war has pushed two million people towards "
        "famine, its director said on Friday.",
        {"keep": ["warns"], "drop": ["war"], "has": ["warn"], "lacks": ["war", "wars"]},
    ),
    "letters-outside-vocabulary": (
        "Škoda Auto said on Monday it would cut 3,000 jobs in Plzeň by 2028 after "
        "profit fell 12.5% to €1.2bn.",
        {"keep": ["Škoda", "3,000", "Plzeň"], "has": ["Škoda", "3,000", "Plzeň"]},
    ),
    "same-without-controls": (
        "Erdoğan opened a new bridge over the Bosphorus on Friday, his office said.",
        {"has": ["Erdoğan"]},
    ),
    "other-script": (
        "The bakery chain 山崎 recalled 40,000 loaves on Tuesday after plastic was found "
        "in its bread.",
        {"keep": ["山崎"], "has": ["山崎"]},
    ),
    "symbols": (
        "The standards committee approved C++29 on Friday, while AT&T said it would "
        "move its billing software to the language.",
        {"keep": ["C++29", "AT&T"], "has": ["C++29", "AT&T"]},
    ),
    "markup-stays-text": (
        "The city council [/bold] voted on Monday to ban <b>scooters</b> from the old "
        "town </s> from next spring.",
        {"keep": ["scooters", "spring"], "has": ["scooter", "spring"]},
    ),
    "length": (
        "Marine biologists said on Thursday that a coral reef off northern Australia "
        "has recovered far faster than expected after three summers of bleaching.",
        {"keep": ["coral"], "max_chars": 32, "has": ["coral"]},
    ),
    "keep-beyond-the-lead": (
        "By a staff reporter\nTuesday, 4 March 2025\n\nA fire destroyed a furniture "
        "warehouse in Leeds overnight, officials said.\n\nForty firefighters worked until"
        " dawn and nobody was hurt. Roads nearby stayed closed through the morning.\n\n"
        "Police are treating the fire as arson and have arrested a former employee.",
        {"keep": ["arson"], "has": ["arson"], "lacks": ["reporter"]},
    ),
    "absent-keep": (
        "Heavy snow closed the main road to the coast on Sunday.",
        {"keep": ["snwo"], "fails": "snow"},
    ),
    "conflict": (
        "Heavy snow closed the main road to the coast on Sunday.",
        {"keep": ["road"], "drop": ["roads"], "fails": "road"},
    ),
    "impossible-length": (
        "Heavy snow closed the main road to the coast on Sunday.",
        {"keep": ["snow", "road", "coast", "Sunday"], "max_words": 2, "fails": ""},
    ),
    "empty": (
        "  \n",
        {"fails": ""},
    ),
    "denial-stays": (
        "The mining company denied on Monday that it had polluted the river, calling "
        "the report baseless.",
        {
            "keep": ["polluted", "river"],
            "max_words": 7,
            "has": ["river"],
            "has_any": ["denie", "deny", "denial", "reject", "not", "baseless"],
        },
    ),
    "scale-stays": (
        "The railway agreed on Tuesday to buy 60 trains for $1.03 billion, its largest "
        "order in a decade.",
        {"keep": ["$1.03 billion"], "has": ["$1.03 billion"], "lacks": ["million"]},
    ),
    "acronym-is-not-a-word": (
        "Doctors who treat cholera need more supplies, the WHO said on Friday.",
        {"keep": ["WHO"], "has": ["WHO"]},
    ),
    "table-keep-field": (
        {
            "name": "Ilse Marrow",
            "birth_date": "4 May 1961",
            "birth_place": "Graz, Austria",
            "occupation": "cellist",
            "awards": "Halden Prize",
        },
        {"keep": ["awards", "birth_place"], "has": ["Halden Prize", "Graz"]},
    ),
    "table-drop-field": (
        {
            "Name": "Ilse Marrow",
            "Birth Date": "1961-05-04",
            "birthPlace": "Graz, Austria",
            "Occupation": ["cellist", "composer"],
            "spouse": None,
            "albums": 12,
        },
        {
            "drop": ["birth date"],
            "has": ["Ilse Marrow", "cellist"],
            "lacks": ["1961", "May", "null", "None"],
        },
    ),
    "table-spelling": (
        {
            "name": "Łucja Dvořáková-Ng",
            "birth_date": "9 June 1921",
            "death_date": "1 June 2010",
            "nationality": "Czech",
            "occupation": "architect",
        },
        {"has": ["Łucja Dvořáková-Ng", "1921", "2010"]},
    ),
}
EXPECTATIONS = ("has", "lacks", "has_any", "fails")


@pytest.mark.parametrize("beam", [4, 1])
@pytest.mark.parametrize(("source", "case"), CASES.values(), ids=CASES)
def test_case(shipped, source, case, beam):
    controls = {name: value for name, value in case.items() if name not in EXPECTATIONS}
    if "fails" in case:
        with pytest.raises(InputError) as caught:
            shipped.generate(source, **controls)
        assert case["fails"] in str(caught.value)
        return
    text = shipped.generate(source, beam=beam, **controls).text
    for wanted in case.get("has", []):
        assert wanted in text or wanted[0].upper() + wanted[1:] in text
    for banned in case.get("lacks", []):
        assert not re.search(rf"\b{banned}\b", text, re.IGNORECASE)
    if "has_any" in case:
        assert any(wanted in text.lower() for wanted in case["has_any"])
    assert len(text) <= case.get("max_chars", 200)
    assert len(text.split()) <= case.get("max_words", 30)
    assert "<" not in text and "[" not in text
