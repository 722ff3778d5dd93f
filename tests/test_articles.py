import textwrap

import pytest

from ctrlgen.request import Controls
from ctrlgen.sources.casing import Casing
from ctrlgen.sources.domain import Domain
from ctrlgen.sources.reading import read_article
from ctrlgen.sources.words import join

LEAD = (
    "A fire destroyed the Harbour Street furniture warehouse in Leeds overnight and forced Mayor "
    "Ann Lee to close two schools, officials said."
)
MORE = "Crews from four stations " + "worked and rested and " * 9 + "went home at dawn."


def read(text, *keep):
    return read_article(text, Controls(keep=keep), Domain("article", "en", 56, Casing()))


def passage(text, *keep):
    return join(read(text, *keep).words)


@pytest.mark.parametrize(
    "top",
    [
        "",
        "Fire destroys warehouse\n",
        "Fire destroys warehouse\n\nCrews work through the night as schools close\n\n",
        "Who started the fire?\n\n",
        "# Fire destroys warehouse.\n\n",
        "By Jane O'Neil\n",
        "By Jane Doe and John Roe, Associated Press.\n",
        "by our crime correspondent\n\n",
        "Tuesday, 4 March 2025\xa0\n\n\n",
        "Published Mar. 4, 2025 at 9:30 a.m.\n",
        "Updated 3 hours ago\n3 min read\n",
        "Photo: Smoke rises over the city on Tuesday.\n\n",
        "Smoke rises over the city on Tuesday. (AP Photo/Jo Bloggs)\n\n",
        "Smoke rises over the city on Tuesday.\nImage: Jo Bloggs.\n\n",
        "Smoke rises over the city. Photograph: Jo Bloggs/PA\n\n",
        "LEEDS, England (AP) — ",
        "LEEDS, March 4 (Reuters) - ",
        "Leeds (CNN) ",
        "NEW YORK -- ",
        "LEEDS: ",
        "Fire destroys warehouse\nBy Jane Doe\n4 March 2025\nLEEDS - ",
    ],
)
@pytest.mark.parametrize("width", [None, 48, 72])
def test_only_the_story_is_read(top, width):
    body = "\n\n".join(textwrap.fill(part, width or 999) for part in (LEAD, MORE))
    assert passage(top + body) == LEAD
    assert passage((top + body).replace("\n", "\r\n")) == LEAD


@pytest.mark.parametrize(
    "sentence",
    [
        "By Monday, the river had flooded forty homes in the valley.",
        "By Friday night the river had flooded forty homes.",
        "Images of the flood spread online on Monday, alarming residents.",
        "Video of the arrest led to protests in three cities on Monday.",
        "Sources, who asked not to be named, said the minister would resign.",
        "The WHO (World Health Organization) - a U.N. agency - issued a warning.",
        "Sgt. Bell said No. 3 dock was closed by Acme Corp. on Monday",
        "Copyright holders sued the search company on Monday.",
        "U.S.-China talks ended on Monday without a deal.",
    ],
)
def test_a_story_that_looks_like_furniture_is_read_whole(sentence):
    assert read(sentence).read is None
    assert passage(f"{sentence.rstrip('.')}.\n\n{MORE} {MORE}").startswith(sentence.rstrip("."))


def test_a_kept_word_brings_its_sentence_and_the_offsets_show_it():
    late = "Police suspect arson."
    text = "\n\n".join([LEAD, *[MORE] * 7, f"{MORE} {late} {MORE}"])
    reading = read(text, "arson")
    assert [text[start:end] for start, end in reading.read] == [LEAD, late]
    assert [reading.words[at].text for at in reading.kept[0].place] == ["arson"]


def test_a_word_that_is_only_in_the_title_can_be_kept():
    assert "inferno" in passage(f"Leeds inferno\n\n{LEAD}", "inferno")


def test_an_endless_sentence_is_read_in_part_and_says_so():
    reading = read("word " * 5000 + "needle", "needle")
    assert len(reading.words) <= 200 and len(reading.read) == 2
