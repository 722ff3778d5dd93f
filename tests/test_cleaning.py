import random

import pytest

from ctrlgen.sources.casing import Casing
from ctrlgen.sources.words import join, read_words
from ctrlgen.training import cleaning
from ctrlgen.training.endings import with_ending

CASED = "He said that NATO and New York banks met on Monday in a new hall in New York."
CASING = Casing.learn([read_words(CASED)] * 2)


def natural(source, text):
    words = cleaning.natural_source(source, CASING)
    return words, cleaning.natural_text(text, words, CASING)


def test_tokenised_lower_case_becomes_natural():
    source, text = natural(
        "new york 's mayor -lrb- u.s. -rrb- called nato `` a new risk '' on monday , zorvan said .",
        "new york mayor warns nato",
    )
    assert join(source) == (
        'New York\'s mayor (U.S.) called NATO "a new risk" on Monday, Zorvan said.'
    )
    assert join(text) == "New York mayor warns NATO"


def test_digits_agree_between_source_and_text():
    source, text = cleaning.fill_digits(
        *natural("a blast killed ## people and hurt ## others on monday .", "blast kills ## people")
    )
    assert text[2].spelling == source[3].spelling and text[2].spelling.isdigit()


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [
        ("Storm closes 12 schools", True),
        ("Storm closes 13 schools", False),
        ("Storm closes schools in Zorvia", False),
        ("Markets rally before holiday", False),
        ("storm closes <unk> schools", False),
        ("Storm closes schools in", False),
    ],
)
def test_unsupported_texts_are_left_out(text, is_kept):
    pair = natural("A storm closed 12 schools in the north on Monday.", text)
    assert cleaning.is_supported(*pair, most_new=0.55) == is_kept


@pytest.mark.parametrize(
    ("source", "ending"),
    [
        ("A storm closed schools, local officials said.", ", local officials say"),
        ("A storm closed schools, a spokesman said.", ", spokesman says"),
        ("A storm closed schools on Monday.", " on Monday"),
        ("A storm closed schools from Monday to Friday.", None),
    ],
)
def test_endings_come_from_the_source(source, ending):
    longer = with_ending(read_words(source), read_words("Storm closes schools"), random.Random(0))
    assert longer == (ending and f"Storm closes schools{ending}")
