"""Times ctrlgen and its peers side by side, each as a whole process, start-up included.

python benchmarks/speed.py DATA_FOLDER [MEASURE...] [--runs N] [--rows N]

It needs the `teacher` extra, for CTranslate2 and transformers.
"""

import argparse
import gzip
import json
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import psutil

from ctrlgen.evaluation.judging import content_words, says

HERE = Path(__file__).parent
CTRLGEN = Path(sys.executable).with_name("ctrlgen")
ARTICLE, HEADLINE = (HERE.parent / "examples" / name for name in ("article.txt", "headline.txt"))
SETS = {
    "sentences": ["gigaword_cased_test", "compression_dev", "ap_dev"],
    "tables": ["wikibio_test", "wikipedia_bios_dev", "synthbio_train"],
    "articles": ["wikinews_dev"],
    "many": ["compression_uncased_train"],
}
TRANSFORMERS = """
import sys
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer
name, text = "google/flan-t5-small", open(sys.argv[1]).read()
pieces, model = AutoTokenizer.from_pretrained(name), AutoModelForSeq2SeqLM.from_pretrained(name)
inputs = pieces("Write a headline for this article: " + text, return_tensors="pt")
print(pieces.decode(model.generate(**inputs, num_beams=4, max_new_tokens=32)[0]))
"""
PYTHON = """
import json, sys, time, ctrlgen
rows, task, n = [json.loads(line) for line in open(sys.argv[1])], sys.argv[2], int(sys.argv[3])
model, sources = ctrlgen.load(), [row["source"] for row in rows]
def call(part):
    more = {"text": [row["text"] for row in rows[part]]} if task == "explain" else {"n": n}
    started = time.perf_counter()
    getattr(model, task)(sources[part], **more)
    return time.perf_counter() - started
alone = sorted(call(slice(at, at + 1)) for at in range(7))[3]
print(json.dumps([alone, len(rows) / call(slice(None))]))
"""
TASKS = [("generate", 1), ("select", 1), ("explain", 1), ("generate", 10), ("paraphrase", 10)]


class Timer:
    def __init__(self, given: argparse.Namespace, scratch: Path) -> None:
        self.given, self.scratch = given, scratch

    def rows(self, kind: str, count: int | None = None) -> list[dict]:
        rows = []
        for name in SETS[kind]:
            with gzip.open(next(self.given.data.glob(f"*/{name}.jsonl.gz"))) as file:
                rows += [json.loads(line) for line in file]
        random.Random(0).shuffle(rows)
        return list(islice(cycle(rows), count or self.given.rows or len(rows)))

    def file(self, name: str, rows: list[dict]) -> Path:
        path = self.scratch / f"{name}.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    def run(self, *command: object) -> tuple[float, str]:
        started = time.perf_counter()
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        if done.returncode not in (0, 3):
            sys.exit(done.stderr)
        return time.perf_counter() - started, done.stdout

    def rates(self, commands: dict[str, list], rows: int) -> dict:
        """The commands take turns, so that a busy machine slows them alike."""
        runs = [{n: self.run(*c) for n, c in commands.items()} for _ in range(self.given.runs)]
        return {
            name: {
                "rows a second": round(rows / median(run[name][0] for run in runs), 1),
                "failed": sum(
                    "error" in json.loads(line) for line in runs[0][name][1].splitlines()
                ),
            }
            for name in commands
        } | {"rows": rows}

    def against_peer(self, kind: str, beam: int) -> dict:
        rows = self.rows(kind)
        plain = self.file("plain", rows)
        peer = [sys.executable, HERE / "peer.py", self.given.peer]
        self.run(*peer, self.file("one", rows[:1]), 1)  # converts the model if need be
        self.run(CTRLGEN, "batch", self.scratch / "one.jsonl")  # compiles the kernels
        commands = {
            "peer": [*peer, plain, beam],
            "plain": [CTRLGEN, "batch", plain, "--beam", beam],
        }
        if kind == "sentences":
            controlled = self.file("controlled", list(map(with_controls, rows)))
            commands["controlled"] = [CTRLGEN, "batch", controlled, "--beam", beam]
        return self.rates(commands, len(rows))

    def cold(self) -> dict:
        commands = {
            "transformers": [sys.executable, "-c", TRANSFORMERS, ARTICLE],
            "--help": [CTRLGEN, "--help"],
            **{task: [CTRLGEN, task, ARTICLE] for task in ("generate", "select", "paraphrase")},
            "explain": [CTRLGEN, "explain", "--source", ARTICLE, "--text", HEADLINE],
        }
        runs = range(self.given.runs)
        return {n: round(median(self.run(*c)[0] for _ in runs), 2) for n, c in commands.items()}

    def tasks(self, kind: str) -> dict:
        found = {}
        for task, n in TASKS:
            rows = self.rows(kind, max((self.given.rows or 20_000) // n**2, 8))
            path = self.file("rows", rows)
            seconds, _ = self.run(CTRLGEN, "batch", path, "--task", task, "-n", n)
            alone, rate = json.loads(self.run(sys.executable, "-c", PYTHON, path, task, n)[1])
            found[f"{task} -n {n}"] = {
                "rows": len(rows),
                "batch, rows a second": round(len(rows) / seconds, 1),
                "Python, rows a second": round(rate, 1),
                "Python, ms for one": round(1000 * alone),
            }
        return found

    def megabytes(self, rows: list[dict], *options: str) -> list[int]:
        """Through a job, over all its processes, counting a shared page once."""
        command = [CTRLGEN, "batch", self.file("rows", rows), *options]
        job, samples = psutil.Popen(command, stdout=subprocess.DEVNULL), []
        while job.poll() is None:
            time.sleep(0.1)
            with suppress(psutil.Error):
                samples.append(sum(p.memory_full_info().pss for p in [job, *job.children()]))
        return [sample // 10**6 for sample in samples]

    def memory(self) -> dict:
        rows = self.rows("sentences", self.given.rows or 2000)
        return {f"{n} workers": max(self.megabytes(rows, "--workers", n)) for n in "123"}

    def long_job_memory(self) -> dict:
        """No row comes twice, so every cache keeps meeting new words."""
        samples = self.megabytes(self.rows("many", self.given.rows or 30_000), "--beam", "1")
        fifth = len(samples) // 5 + 1
        return {"each fifth": [max(samples[at * fifth :][:fifth]) for at in range(5)]}

    def batch_size(self) -> dict:
        path = self.file("rows", self.rows("sentences", self.given.rows or 500))
        usual, single = (
            [json.loads(line)["result"]["outputs"][0]["text"] for line in output.splitlines()]
            for options in ([], ["--batch-size", 1])
            for _, output in [self.run(CTRLGEN, "batch", path, *options)]
        )
        return {"rows": len(usual), "same text": sum(map(str.__eq__, usual, single))}


def with_controls(row: dict) -> dict:
    """Two random content words to keep, and a third to drop."""
    words, chosen = content_words(row["source"]), []
    for word in random.Random(row["source"]).sample(words, len(words)):
        if len(chosen) < 3 and not says(" ".join(chosen), word):
            chosen.append(word)
    return row | {"keep": chosen[:2], "drop": chosen[2:]}


MEASURES = {
    "greedy": lambda timer: timer.against_peer("sentences", 1),
    "beam": lambda timer: timer.against_peer("sentences", 4),
    "tables_greedy": lambda timer: timer.against_peer("tables", 1),
    "tables_beam": lambda timer: timer.against_peer("tables", 4),
    "cold": Timer.cold,
    "sentence_tasks": lambda timer: timer.tasks("sentences"),
    "article_tasks": lambda timer: timer.tasks("articles"),
    "memory": Timer.memory,
    "long_job_memory": Timer.long_job_memory,
    "batch_size": Timer.batch_size,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="*", help=", ".join(MEASURES))
    parser.add_argument("--runs", type=int, default=3, help="the median is given")
    parser.add_argument("--rows", type=int, help="in place of each measure's own number")
    parser.add_argument("--peer", default="runs/peer", help="where the converted backbone goes")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.measures or MEASURES:
            print(name, json.dumps(MEASURES[name](Timer(given, Path(scratch)))), flush=True)


if __name__ == "__main__":
    main()
