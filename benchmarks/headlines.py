"""Measures select, explain, paraphrase and -n, which `ctrlgen evaluate` does not.

python benchmarks/headlines.py DATA_FOLDER [MEASURE...] [--rows N] [--show N] [-- OPTION...]
"""

import re
from statistics import mean

from bench import Bench, main, share, texts
from spacy.lang.en.stop_words import STOP_WORDS

from ctrlgen.evaluation.judging import content_words, says, tokens
from ctrlgen.evaluation.measures import calibration_error, self_bleu_1, stem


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
    "calibration": calibration,
    "alignment": alignment,
    "paraphrase": paraphrases,
    "variety": variety,
}


if __name__ == "__main__":
    main(MEASURES)
