"""Measures a checkpoint that was trained on E2E's restaurant records.

python benchmarks/restaurants.py DATA_FOLDER [MEASURE...] [--show N] -- --model FOLDER

What a text states is read with the patterns below, which ctrlgen does not use.
"""

import random
import re

from bench import Bench, main, share, texts

from ctrlgen.evaluation.measures import bleu_4

_RATED = (
    r"(?:{0})(?:ly)?[ -](?:customer |star )?(?:rat|review)|(?:rating|rated)(?: of| is)? (?:{0})"
)
_PRICED = r"(?:{0})(?:ly)?[ -](?:pric|cost)|price(?:s| range)? (?:is |are |of )?(?:{0})"
# For each field, values that mean the same, and the pattern that states them.
PATTERNS = {
    "eatType": {("coffee shop",): "coffee", ("pub",): r"\bpub\b", ("restaurant",): "restaurant"},
    "food": {
        (food,): food.lower().replace(" ", "[ -]")
        for food in ("Chinese", "English", "Fast food", "French", "Indian", "Italian", "Japanese")
    },
    "area": {("riverside",): "river", ("city centre",): "cent(?:re|er)"},
    "priceRange": {
        ("cheap", "less than £20"): r"cheap|inexpensive|(?:than|under) £?20|"
        + _PRICED.format("low"),
        ("moderate", "£20-25"): r"20\D{1,6}25|mid[ -]range|" + _PRICED.format("moderate|average"),
        ("high", "more than £30"): r"\bexpensive|£?\b30\b|" + _PRICED.format("high"),
    },
    "customer rating": {
        ("low", "1 out of 5"): r"(?:1|one)(?: out of|[ -]star)|" + _RATED.format("low|poor"),
        ("average", "3 out of 5"): r"(?:3|three)(?: out of|[ -]star)|" + _RATED.format("average"),
        ("high", "5 out of 5"): r"(?<!out of )\b(?:5|five)(?: out of|[ -]star)|"
        + _RATED.format("high"),
    },
}
_FAMILY = r"famil|kid|child"
_NO_FAMILY = rf"(?:\bno[nt]?\b|n't)[^.,]{{0,25}}?(?:{_FAMILY})|adult|(?:{_FAMILY})\w* (?:are )?not"


def stated(table: dict, field: str, text: str) -> set[tuple[str, ...]]:
    """The values of that field that a text gives."""
    text = text.lower()
    if field in ("name", "near"):
        return {(table[field],)} if table[field].lower() in text else set()
    for name in ("name", "near"):  # `Raja Indian Cuisine` states no food
        text = text.replace(table.get(name, "\0").lower(), "")
    if field == "familyFriendly":
        rest = re.sub(_NO_FAMILY, "", text)
        return {
            (v,) for v, said in [("no", rest != text), ("yes", re.search(_FAMILY, rest))] if said
        }
    return {values for values, pattern in PATTERNS[field].items() if re.search(pattern, text)}


def contradicts(row: dict) -> bool:
    """A pub is still a restaurant, so that word contradicts nothing."""
    table = row["source"]
    return any(
        table[field] not in values and values != ("restaurant",)
        for field in table.keys() - {"name", "near"}
        for values in stated(table, field, texts(row)[0])
    )


def overlap(rows: list[dict]) -> dict:
    return {
        "BLEU": round(bleu_4([texts(row)[0] for row in rows], [row["texts"] for row in rows]), 2),
        "contradict the record": share(list(map(contradicts, rows))),
        "failed rows": sum("error" in row for row in rows),
    }


def obedience(bench: Bench, control: str) -> dict:
    chance = random.Random(control)
    tables = [row["source"] for row in bench.rows("e2e_dev")]
    rows = bench.batch([{"source": t, control: [chance.choice(list(t))]} for t in tables])
    obeyed = []
    for row in rows:
        (field,), table = row[control], row["source"]
        said = any(table[field] in values for values in stated(table, field, texts(row)[0]))
        obeyed.append("error" not in row and said == (control == "keep"))
        if bench.shown and (contradicts(row) or not obeyed[-1]):
            print("FAULT", control, field, table, texts(row)[0])
    return {"obeyed": share(obeyed), "contradict the record": share(list(map(contradicts, rows)))}


MEASURES = {
    "e2e_test": lambda bench: overlap(bench.plain("e2e_test")),
    "e2e_dev": lambda bench: overlap(bench.plain("e2e_dev")),
    "keep": lambda bench: obedience(bench, "keep"),
    "drop": lambda bench: obedience(bench, "drop"),
}

if __name__ == "__main__":
    main(MEASURES)
