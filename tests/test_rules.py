import pytest

from ctrlgen.errors import InputError
from ctrlgen.request import make_request, split_items
from ctrlgen.writing.brief import make_brief


@pytest.fixture
def allows(shipped):
    def judge(source, text, **controls):
        engine = shipped.engine_for(source)
        brief = make_brief(make_request(source, controls), engine.vocabulary, engine.domain)
        return brief.rules.broken_by(text) is None

    return judge


@pytest.mark.parametrize(
    ("typed", "items"),
    [
        ("a, b ,,a", ("a", "b")),
        ("3,000", ("3,000",)),
        ("2019,2020", ("2019", "2020")),
        ("jobs,3,000,$1,250,000 fine", ("jobs", "3,000", "$1,250,000 fine")),
        (r"Graz\, Austria,cello", ("Graz, Austria", "cello")),
        (["a,b", 7], ("a", "b", "7")),
    ],
)
def test_items_split_at_commas(typed, items):
    assert split_items(typed) == items


WAR = "Bush warns that anti-war children in New York face new wars in the bushes, the U.S. said."


@pytest.mark.parametrize(
    ("item", "good", "bad"),
    [
        ("war", "Bush warns children", "Bush warns anti-war children"),
        ("war", "Bush warns children", "Wars loom"),
        ("child", "Bush warns", "Bush warns children"),
        ("New York", "New wars loom", "Wars loom in New York"),
        ("bushes", "Bush warns", "War in bushes"),
        ("Bush", "War in bushes", "Bush's war"),
        ("US", "Bush warns", "U.S. warns"),
        ("loom", "Bush warns", "War looms"),
    ],
)
def test_what_a_drop_bans(allows, item, good, bad):
    assert allows(WAR, good, drop=item) and allows(WAR, bad) and not allows(WAR, bad, drop=item)


@pytest.mark.parametrize(
    ("source", "item", "good", "bad"),
    [
        (WAR, "child", "Children face war", "Bush warns"),
        (WAR, "bush", "Bush's warning", "War in bushes"),
        (WAR, "us", "U.S. warns", "Bush warns us"),
        (WAR, "anti war", "Anti-war children warned", "Children face war"),
        ("Doctors who treat it agree, the WHO said.", "WHO", "WHO agrees", "Who agrees"),
        ("Police met O’Brien on Monday.", "o'brien", "Police meet O'Brien", "Police meet"),
        ("It is the largest order yet.", "largest", "Largest order", "Large order"),
    ],
)
def test_what_counts_as_keeping(allows, source, item, good, bad):
    assert allows(source, good, keep=item) and not allows(source, bad, keep=item)


DEAL = (
    "The railway will pay $1.03 billion for seven trains and 3,000 seats, up 12.5% on its third "
    "order, after a 3-1 vote, and lay 40 km of track for €1.2bn."
)


@pytest.mark.parametrize(
    "amount",
    ["$1.03 billion", "$1.03bn", "1.03 billion dollars", "7", "3000", "12.5 percent", "3rd",
     "3-1", "40 kilometres", "€1.2 billion", "40"],
)  # fmt: skip
def test_a_number_may_be_respelt(allows, amount):
    assert allows(DEAL, f"Railway deal hits {amount}")


@pytest.mark.parametrize(
    "amount",
    ["$1.03 million", "$1 billion", "$1.03", "€1.03 billion", "eight", "3,500", "12.5", "13%",
     "40 miles", "40%", "$40", "billions", "7 million", "fourth"],
)  # fmt: skip
def test_a_number_may_not_change(allows, amount):
    assert not allows(DEAL, f"Railway deal hits {amount}")


@pytest.mark.parametrize(
    ("source", "good", "bad"),
    [
        (
            "The firm denied that it had polluted the river.",
            "Firm denies polluting",
            "Firm pollutes",
        ),
        ("The minister will not resign.", "Minister won't resign", "Minister to resign"),
        (
            "The mayor allegedly took bribes.",
            "Mayor accused of taking bribes",
            "Mayor takes bribes",
        ),
        ("The plant may close next year.", "Plant could close", "Plant to close"),
        ("The sides failed to agree on pay.", "Sides fail to agree", "Sides agree on pay"),
    ],
)
def test_a_negation_or_hedge_stays_with_its_claim(allows, source, good, bad):
    assert allows(source, good) and not allows(source, bad)


def test_may_the_month_is_no_hedge(allows):
    assert allows("In May prices rose sharply.", "Prices rise")


@pytest.mark.parametrize(
    "text",
    [
        "Bush warns of",
        'Bush warns "children',
        "Bush warns chidren",
        "Children warn children",
        "UNK",
    ],
)
def test_a_broken_text_is_refused(allows, text):
    assert not allows(WAR, text)


@pytest.mark.parametrize(
    ("controls", "code", "message"),
    [
        ({"keep": "chidlren"}, "keep_not_found", "Nearest: children"),
        ({"keep": "Yorks"}, "keep_not_found", "York"),
        ({"keep": "New York", "drop": "york"}, "controls_conflict", "'New York' and drop 'york'"),
        ({"keep": "New York,Bush", "max_chars": 12}, "controls_conflict", "12 characters"),
        ({"only": True}, "bad_control", "needs keep"),
        ({"max_words": 0}, "bad_control", "max_words"),
        ({"kep": "war"}, "bad_control", "kep"),
    ],
)
def test_impossible_controls_say_why(shipped, controls, code, message):
    with pytest.raises(InputError, match=message) as caught:
        shipped.generate(WAR, **controls)
    assert caught.value.code == code


def test_no_other_name_takes_a_dropped_ones_place(allows):
    source = "South Korea will train 15 Iraqi diplomats, the Foreign Ministry said."
    assert allows(source, "Iraq's diplomats to be trained", drop="Korea")
    assert not allows(source, "South Africa to train diplomats", drop="Korea")


def test_a_lone_letter_is_no_word_unless_the_source_has_it(allows):
    assert not allows("Schools closed in the north.", "Schools close in north s")
    assert allows("Vitamin D sales rose.", "Vitamin D sales rise")


def test_a_headline_is_one_sentence(allows):
    source = "Gov. Ann Bell closed two schools in the north."
    assert allows(source, "Gov. Bell closes schools")
    assert not allows(source, "Bell closes schools. North")


@pytest.mark.parametrize(
    ("drop", "hidden"),
    [("Bush", ["George", "W", "Bush"]), ("Korea", ["South", "Korea"]), ("George", ["George"])],
)
def test_a_drop_hides_what_it_would_leave_of_a_name(shipped, drop, hidden):
    source = "On Monday President George W. Bush visited South Korea."
    engine = shipped.engine_for(source)
    brief = make_brief(make_request(source, {"drop": drop}), engine.vocabulary, engine.domain)
    assert [brief.passage.words[at].text for at in sorted(brief.unselected)] == hidden
