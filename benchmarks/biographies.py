"""Measures what a biography checkpoint adds to its tables.

python benchmarks/biographies.py DATA_FOLDER [MEASURE...] [--rows N] [--show N] [-- OPTION...]
"""

import calendar
import re
from collections import Counter

from bench import Bench, main, share, texts

from ctrlgen.evaluation.judging import content_words, numbers, says

# What a biography's first sentence is built from, whoever it is about.
FRAME = """born died known better best professionally stage name played plays playing currently
    served serves based won awarded married lives""".split()


def _values(row: dict) -> str:
    return " ".join(f"{name.replace('_', ' ')} {value}" for name, value in row["source"].items())


def _figures(text: str) -> set[int | str]:
    """Numbers and months, with 05 as 5 and the month of an ISO date by name."""
    months = [calendar.month_name[int(m)] for m in re.findall(r"\d{4}-(0\d|1[012])-\d\d", text)]
    named = [m for m in calendar.month_name[1:] if re.search(rf"(?i)\b{m[:3]}({m[3:]})?\b", text)]
    return {*months, *named, *map(int, re.findall(r"\d+", " ".join([text, *numbers(text)])))}


def _added_words(row: dict) -> list[str]:
    held = _values(row)
    return [w for w in content_words(texts(row)[0]) if w not in FRAME and not says(held, w)]


def inventions(bench: Bench) -> dict:
    """An added word may still have ground, as `American` has in Ohio, so all are listed."""
    rows = bench.plain("wikipedia_bios_dev")
    new_figure = [bool(_figures(texts(row)[0]) - _figures(_values(row))) for row in rows]
    for row in rows if bench.shown else ():
        if added := _added_words(row):
            print(added, texts(row)[0], "<=", _values(row))
    return {
        "with a date or number that the table lacks": share(new_figure),
        "with a word that the table lacks": share([bool(_added_words(row)) for row in rows]),
        "those words": Counter(word for row in rows for word in _added_words(row)).most_common(),
    }


def bare_tables(bench: Bench) -> dict:
    tables = [row["source"] for row in bench.rows("wikipedia_bios_dev")]
    bare = [
        {"source": {"name": table["name"], "occupation": table["occupation"]}}
        for table in tables
        if {"name", "occupation"} <= table.keys()
    ]
    rows = bench.batch(bare)
    added = [[w for w in content_words(texts(r)[0]) if not says(_values(r), w)] for r in rows]
    return {
        "say nothing else": share([not words for words in added]),
        "added words": Counter(word for words in added for word in words).most_common(),
        "failed rows": sum("error" in row for row in rows),
    }


MEASURES = {
    "inventions": inventions,
    "bare_tables": bare_tables,
}

if __name__ == "__main__":
    main(MEASURES)
