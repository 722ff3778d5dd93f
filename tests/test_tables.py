"""Tables on the shipped biography checkpoint."""

import json
import re
from pathlib import Path

import pytest

from ctrlgen import InputError
from ctrlgen.sources.table import flatten

PERSON_FILE = Path(__file__).parents[1] / "examples/person.json"
CELLIST = {
    "name": "Ilse Marrow",
    "birth_date": "4 May 1961",
    "birth_place": "Graz, Austria",
    "occupation": "cellist",
}


def test_values_of_every_json_type_become_fields():
    table = {"a": {"b": [1, 2.0], "c": None}, "d": False, "e": "", "f": [], "g": "N/A", "h": 0}
    assert {of.name: of.value for of in flatten(table)} == {"a.b": "1, 2", "d": "no", "h": "0"}


@pytest.mark.parametrize(
    "table",
    [
        dict(reversed(CELLIST.items())),
        {name.replace("_", " ").title(): value for name, value in CELLIST.items()},
        CELLIST | {"birth_date": "1961-05-04", "spouse": None, "awards": [], "website": ""},
        {
            "name": "Ilse Marrow",
            "birth": {"date": "4 May 1961", "place": "Graz, Austria"},
            "Occupation": ["cellist"],
        },
    ],
)
def test_how_a_table_is_typed_does_not_change_its_text(shipped, table):
    assert shipped.generate(table).text == shipped.generate(CELLIST).text


@pytest.mark.parametrize("occupation", ["cellist", "marine biologist", "plumber"])
def test_a_name_and_an_occupation_say_only_that(shipped, occupation):
    text = shipped.generate({"name": "Tomas Okafor", "occupation": occupation}).text
    assert re.fullmatch(rf"Tomas Okafor (is|was) an? {occupation}\.", text)


def test_words_can_be_kept_and_dropped_as_well_as_fields(shipped):
    text = shipped.generate(CELLIST, keep="Graz", drop="1961").text
    assert "Graz" in text and "1961" not in text


def test_a_long_table_loses_idle_fields_but_never_a_kept_one(shipped):
    idle = {f"note_{letter}": "nothing much to say on this" for letter in "abcdefghijklmnopqrstuvw"}
    result = shipped.generate(idle | CELLIST | {"note_z": "Halden Prize"}, keep="note_z")
    assert "Halden Prize" in result.text and "cellist" in result.text
    assert {*CELLIST, "note_z"} <= set(result.read) and "note_w" not in result.read
    assert "Not read" in result.warnings[0]


@pytest.mark.parametrize(
    ("table", "controls", "code", "message"),
    [
        ({"name": "Dune", "price": 30, "colour": "red", "sku": "K1"}, {}, "foreign_table", "train"),
        ({"name": "Jo Reed"}, {}, "empty_source", "Only a name"),
        ({"name": None}, {}, "empty_source", "empty"),
        (CELLIST, {"drop": "birth_dat"}, "field_not_found", "birth_date"),
        (CELLIST, {"keep": "ocupation"}, "keep_not_found", "occupation"),
        (CELLIST, {"keep": "Graz", "drop": "birthPlace"}, "controls_conflict", "Graz"),
    ],
)
def test_a_table_that_cannot_be_written_says_why(shipped, table, controls, code, message):
    with pytest.raises(InputError, match=message) as caught:
        shipped.generate(table, **controls)
    assert caught.value.code == code


def test_select_and_explain_point_into_fields(shipped):
    words = shipped.select(CELLIST).words
    assert all(CELLIST[word.field][word.start : word.end] == word.word for word in words)
    result = shipped.explain(CELLIST, "Ilse Marrow (born 1962) is a cellist and astronaut.")
    assert {word.field for word in result.words if word.covered} == {"name", "occupation"}
    assert result.unsupported == ["1962", "astronaut"]


@pytest.mark.parametrize("task", ["generate", "paraphrase"])
def test_several_texts_from_a_table_obey_its_controls(shipped, task):
    outputs = getattr(shipped, task)(CELLIST, n=2, keep="occupation", drop="birth_date").outputs
    assert len({output.text for output in outputs}) == 2
    assert all("cellist" in output.text and "1961" not in output.text for output in outputs)


def test_a_batch_mixes_texts_and_tables(cli):
    rows = [{"source": CELLIST}, {"source": "Heavy snow closed the main road on Sunday."}]
    status, out, _ = cli("batch", stdin="\n".join(map(json.dumps, rows)).encode())
    person, snow = (json.loads(line)["result"]["outputs"][0]["text"] for line in out.splitlines())
    assert status == 0 and "Ilse Marrow" in person and "snow" in snow.lower()


def test_the_readme_table_example_is_real(cli):
    status, out, _ = cli("generate", PERSON_FILE, "--keep", "occupation", "--drop", "birth_date")
    assert status == 0 and f"\n{out}" in (PERSON_FILE.parents[1] / "README.md").read_text()


def test_a_name_with_an_apostrophe_is_written(shipped):
    assert shipped.generate({"name": "Kel'shan", "occupation": "rapper"}).text.startswith(
        "Kel'shan"
    )


def test_a_name_is_no_ground_for_an_occupation(shipped):
    assert "politician" not in shipped.generate({"name": "Jo Reed", "birth_date": "1990"}).text
