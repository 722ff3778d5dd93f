"""Files as people save them read the same as a clean one."""

import csv
import gzip
import io
import json

import pytest

from ctrlgen.columns import Columns
from ctrlgen.errors import InputError
from ctrlgen.files import decode, read_text
from ctrlgen.records import read_records
from ctrlgen.training.recipe import load_recipe

ROWS = [
    {"id": "1", "source": 'Café “Noir” said, "no"; it\ncosts €5½'},
    {"id": "2", "source": "Plain"},
]


def as_csv(delimiter=",", above=""):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([ROWS[0], *(row.values() for row in ROWS)])
    return above + text.getvalue()


JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
TEXTS = {
    "a.jsonl": JSONL,
    "crlf.jsonl": "\r\n" + JSONL.replace("\n", "\r\n\r\n"),
    "cr.jsonl": JSONL.replace("\n", "\r"),
    "array.jsonl": json.dumps(ROWS, ensure_ascii=False),
    "indented.json": json.dumps(ROWS, ensure_ascii=False, indent=2),
    "a.csv": as_csv() + ",\r\n",
    "semicolons.CSV": as_csv(";", "sep=;\r\n"),
    "title.csv": as_csv(",", "Stories, week 3\r\n,\r\n"),
    "spaced.csv": as_csv().replace("id,s", "id, s").replace("1,", "1, ").replace("2,", "2, "),
    "a.tsv": as_csv("\t", "Stories\t\r\n"),
}


def read(folder, name, data, names=("source",)):
    (folder / name).write_bytes(data)
    return list(read_records(folder / name, names))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", TEXTS)
def test_rows_read_alike(tmp_path, name, encoding):
    data = TEXTS[name].encode(encoding)
    for records in (read(tmp_path, name, data), read(tmp_path, name + ".gz", gzip.compress(data))):
        assert [record.fields for record in records] == ROWS
        assert [json.loads(record.raw) for record in records] == ROWS
        assert not any("\n" in record.raw for record in records)


def test_a_title_is_passed_over_when_no_column_is_known(tmp_path):
    records = read(tmp_path, "a.csv", b"Shop, 2027\nname,kind,price\nDune,sofa,3\nIvy,lamp,\n", ())
    assert [record.fields["name"] for record in records] == ["Dune", "Ivy"]


def test_a_stray_quote_costs_only_its_line(tmp_path):
    records = read(tmp_path, "a.csv", b'id,source\n1,"open\n2,fine\n3,"fine, too"\n4,a,b\n')
    assert [(record.line, bool(record.raw)) for record in records] == [
        (2, False), (3, True), (4, True), (5, False),
    ]  # fmt: skip


def test_a_broken_array_or_archive_is_named(tmp_path):
    with pytest.raises(InputError, match="Line 3"):
        read(tmp_path, "a.json", b'[\n{"source": "a"},\n{"source": b}\n]')
    with pytest.raises(InputError, match="Cannot read"):
        read(tmp_path, "a.jsonl.gz", gzip.compress(JSONL.encode())[:-12])


@pytest.mark.parametrize("text", ["Shots½", "A→", "TheΩ international", "’"])
def test_short_utf8_is_not_taken_for_another_encoding(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize(
    ("opening", "kind"),
    [(b"%PDF-1.7\n", "a PDF"), (b"PK\x03\x04", "Word"), (b"\x7fELF\0", "binary")],
)
def test_a_binary_file_is_refused_by_name(tmp_path, opening, kind):
    with pytest.raises(InputError, match=kind):
        read(tmp_path, "a.csv", opening + b"more")
    with pytest.raises(InputError, match=kind):
        read_text(tmp_path / "a.csv")


def test_nan_is_an_absent_value_and_passes_through(tmp_path):
    (record,) = read(tmp_path, "a.jsonl", row := b'{"source": "NaN \\" NaN", "price": NaN}')
    assert (record.fields, record.raw) == ({"source": 'NaN " NaN', "price": None}, row.decode())


def test_a_recipe_may_have_curly_quotes_and_hard_spaces(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "output:\u00a0“my run”\r\ndata:\r\n\u00a0 train: ‘a.csv’ # mine", "cp1252"
    )
    recipe = load_recipe(tmp_path / "a.yaml")
    assert (str(recipe.output), str(recipe.data.train[0].file)) == ("my run", "a.csv")


@pytest.mark.parametrize(
    "text",
    [
        "name,size,season\nCap,S,Summer\nBoot,L,All\nHat,M,source\n",
        "name,price\nCap,1,\nBoot,2,\nHat,3,\n",
        ",name,job\n0,Cap,cook,\n1,Boot,vet,\n2,Hat,vet,\n",
        'name,bio\nCap,"a\nb, c, d\ne, f, g\nh, i, j\nk, l, m\nn, o, p"\nBoot,q\nHat,r\n',
        "name,price,\nCap,1,sale\nBoot,2,new\nHat,3,new\n",
        "Source:,Reuters\nname,price,source\nCap,1,a\nBoot,2,b\nHat,3,c\n",
    ],
)
def test_a_row_is_never_taken_for_the_header(tmp_path, text):
    for columns in (Columns(table_fields="all"), Columns()):
        records = read(tmp_path, "a.csv", text.encode(), columns.names())
        assert [record.fields["name"] for record in records] == ["Cap", "Boot", "Hat"]
