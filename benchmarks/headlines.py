"""Measures a headline checkpoint with default settings.

python benchmarks/headlines.py DATA_FOLDER [MEASURE...] [--rows N] [--show N] [-- OPTION...]
"""

import random
import re
from statistics import mean

from bench import STOP_WORDS, Bench, content_words, main, numbers, says, share, stem, texts, tokens

from ctrlgen.evaluation.measures import calibration_error, rouge, self_bleu_1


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


if __name__ == "__main__":
    main(MEASURES)
