"""Measures a checkpoint through `ctrlgen batch`, with default settings.

    python benchmarks/quality.py DATA_FOLDER [MEASURE...] [--rows N] [--show N] [-- OPTION...]

Words are judged here with spaCy's tokens and the lemmatiser, not with ctrlgen's own rules.
"""

import argparse
import gzip
import json
import random
import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from statistics import mean

import lemminflect
import spacy
from nltk.stem import PorterStemmer

from ctrlgen.evaluation.measures import calibration_error, rouge, self_bleu_1

ENGLISH = spacy.blank("en")
STOP_WORDS = ENGLISH.Defaults.stop_words
NUMERALS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty""".split()
ORDINALS = "- first second third fourth fifth sixth seventh eighth ninth tenth".split()
stem = cache(PorterStemmer().stem)


class Bench:
    def __init__(self, folder: Path, limit: int | None, shown: int, options: list[str]) -> None:
        self.folder, self.limit, self.shown, self.options = folder, limit, shown, options

    def rows(self, name: str) -> list[dict]:
        with gzip.open(next(self.folder.glob(f"*/{name}.jsonl.gz"))) as file:
            return [json.loads(line) for line in file][: self.limit]

    def batch(self, rows: list[dict], *options: str) -> list[dict]:
        command = [Path(sys.executable).with_name("ctrlgen"), "batch", *options, *self.options]
        lines = "".join(json.dumps(row) + "\n" for row in rows).encode()
        done = subprocess.run(command, input=lines, stdout=subprocess.PIPE, check=False)
        answers = [json.loads(line) for line in done.stdout.splitlines()]
        if len(answers) != len(rows):
            sys.exit(f"ctrlgen batch stopped with status {done.returncode}")
        failed = [row for row in answers if "error" in row]
        for row in failed[: self.shown] + random.Random(1).sample(answers, self.shown):
            spans = row.get("result", {}).get("read", [(0, None)])
            print("\n" + " […] ".join(row["source"][start:end] for start, end in spans))
            print(*(f"{key}: {row[key]}" for key in ("keep", "drop", "error") if key in row))
            print(*(f"  > {text}" for text in texts(row)), sep="\n")
        return answers

    @cache  # noqa: B019 (one Bench lives as long as the script)
    def plain(self, name: str) -> list[dict]:
        return self.batch(self.rows(name))


def texts(row: dict) -> list[str]:
    return [output["text"] for output in row.get("result", {}).get("outputs", [])] or [""]


@cache
def lemmas(word: str) -> frozenset[str]:
    word = word.lower()
    return frozenset([word]).union(*lemminflect.getAllLemmas(word).values())


def tokens(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def says(text: str, word: str) -> bool:
    return any(lemmas(word) & lemmas(token) for token in tokens(text))


def content_words(text: str) -> list[str]:
    """Whole words only: spaCy also cuts `euro` out of `euro7.1`."""
    found = [token.text for token in ENGLISH(text) if token.is_alpha and not token.is_stop]
    return list(dict.fromkeys(word for word in found if word in tokens(text) and len(word) > 1))


def numbers(text: str) -> set[str]:
    spelt = [word.lower() for word in tokens(text)]
    found = {str(names.index(w)) for names in (NUMERALS, ORDINALS) for w in spelt if w in names}
    return found | {number.replace(",", "") for number in re.findall(r"\d+(?:[.,]\d+)*", text)}


def share(flags: list[bool]) -> str:
    return f"{100 * mean(flags):.1f}% ({sum(flags)}/{len(flags)})"


def overlap(rows: list[dict], masked: bool = False) -> dict:
    written = [texts(row)[0].lower() for row in rows]
    written = [re.sub(r"\d", "#", text) for text in written] if masked else written
    references = [row["text"] for row in rows]
    return {
        "ROUGE-1/2/L": " / ".join(f"{score:.2f}" for score in rouge(written, references)),
        "words": round(mean(len(text.split()) for text in written), 1),
        "reference words": round(mean(len(text.split()) for text in references), 1),
        "failed rows": sum("error" in row for row in rows),
    }


def controlled_rows(bench: Bench) -> list[dict]:
    """Keep two content words that the plain headline left out, and drop one that it used."""
    chance, rows = random.Random(0), []
    for row in bench.plain("ap_dev"):
        words = content_words(row["source"])
        used = [word for word in words if says(texts(row)[0], word)]
        unused = [word for word in words if word not in used]
        if used and len(unused) >= 2:
            controls = {"keep": chance.sample(unused, 2), "drop": [chance.choice(used)]}
            rows.append({"source": row["source"], **controls})
    return rows


def obedience(rows: list[dict]) -> dict:
    pairs = [(row, texts(row)[0]) for row in rows]
    return {
        "both kept": share([all(says(text, word) for word in row["keep"]) for row, text in pairs]),
        "dropped word said": sum(says(text, row["drop"][0]) for row, text in pairs),
        "invented number": sum(bool(numbers(text) - numbers(row["source"])) for row, text in pairs),
        "failed rows": sum("error" in row for row in rows),
        "words": round(mean(len(text.split()) for _, text in pairs), 1),
    }


def calibration(bench: Bench) -> dict:
    rows = bench.batch(bench.rows("ap_dev"), "--task", "select")
    words = [
        (word["probability"], says(row["text"], word["word"]), word["word"].lower() in STOP_WORDS)
        for row in rows
        for word in row["result"]["words"]
    ]
    groups = {"all words": words, "without stop words": [word for word in words if not word[2]]}
    return {
        name: round(calibration_error([word[0] for word in group], [word[1] for word in group]), 4)
        for name, group in groups.items()
    }


def alignment(bench: Bench) -> dict:
    rows = bench.batch(bench.rows("alignments_dev"), "--task", "explain")
    judged: dict[str, list[tuple[bool, bool]]] = {"explain": [], "matching stems": []}
    for row in rows:
        linked = {source for source, _ in row["sure"]}
        covered = [word for word in row["result"]["words"] if word["covered"]]
        stems = {stem(token) for token in row["text"].split()}
        for at, token in enumerate(re.finditer(r"\S+", row["source"])):
            if token[0].lower() not in STOP_WORDS and tokens(token[0]):
                hit = any(token.start() <= word["start"] < token.end() for word in covered)
                judged["explain"].append((hit, at in linked))
                judged["matching stems"].append((stem(token[0]) in stems, at in linked))
    scores = {}
    for name, pairs in judged.items():
        right = 100 * sum(hit and gold for hit, gold in pairs)
        found, wanted = (sum(column) for column in zip(*pairs, strict=True))
        scores[name] = (
            f"F1 {2 * right / (found + wanted):.1f} P {right / found:.1f} R {right / wanted:.1f}"
        )
    return scores


def paraphrases(bench: Bench) -> dict:
    rows = bench.batch(bench.rows("ap_dev"), "--task", "paraphrase", "-n", "5")
    outputs = [output for row in rows for output in row.get("result", {}).get("outputs", [])]
    said = [[says(o["text"], w) or w in o["text"] for w in o["selected"]] for o in outputs]
    distinct = [{" ".join(tokens(text.lower())) for text in texts(row)} for row in rows]
    return {
        "five wordings": share([len(wordings) == 5 for wordings in distinct]),
        "self-BLEU-1": round(mean(self_bleu_1(texts(r)) for r in rows if len(texts(r)) > 1), 1),
        "selected words present": share([flag for flags in said for flag in flags]),
        "texts with all of them": share([all(flags) for flags in said]),
    }


def variety(bench: Bench) -> dict:
    rows = bench.batch(bench.rows("ap_dev"), "-n", "5")
    sets = [{frozenset(map(stem, content_words(text))) for text in texts(row)} for row in rows]
    return {"different sets of content words among five": round(mean(map(len, sets)), 2)}


MEASURES = {
    "gigaword_test": lambda bench: overlap(bench.plain("gigaword_test"), masked=True),
    "gigaword_dev": lambda bench: overlap(bench.plain("gigaword_dev"), masked=True),
    "ap_dev": lambda bench: overlap(bench.plain("ap_dev")),
    "wikinews_dev": lambda bench: overlap(bench.plain("wikinews_dev")),
    "controls": lambda bench: obedience(bench.batch(controlled_rows(bench))),
    "soft": lambda bench: obedience(bench.batch(controlled_rows(bench), "--soft")),
    "calibration": calibration,
    "alignment": alignment,
    "paraphrase": paraphrases,
    "variety": variety,
}


def main() -> None:
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="*", help=", ".join(MEASURES))
    parser.add_argument("--rows", type=int, help="use only the first rows of each file")
    parser.add_argument("--show", type=int, default=0, help="print this many outputs to read")
    given = parser.parse_args(sys.argv[1:split])
    bench = Bench(given.data, given.rows, given.show, sys.argv[split + 1 :])
    for name in given.measures or MEASURES:
        print(name, json.dumps(MEASURES[name](bench)), flush=True)


if __name__ == "__main__":
    main()
