"""Runs `ctrlgen batch` over a data folder, for the scripts that measure quality."""

import argparse
import gzip
import json
import random
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import mean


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
            print(f"\n{_as_read(row)}")
            print(*(f"{key}: {row[key]}" for key in ("keep", "drop", "error") if key in row))
            print(*(f"  > {text}" for text in texts(row)), sep="\n")
        return answers

    @cache  # noqa: B019 (one Bench lives as long as the script)
    def plain(self, name: str) -> list[dict]:
        return self.batch(self.rows(name))


def _as_read(row: dict) -> str:
    if isinstance(row["source"], dict):
        return "; ".join(f"{name}: {value}" for name, value in row["source"].items())
    spans = row.get("result", {}).get("read", [(0, None)])
    return " […] ".join(row["source"][start:end] for start, end in spans)


def texts(row: dict) -> list[str]:
    return [output["text"] for output in row.get("result", {}).get("outputs", [])] or [""]


def share(flags: list[bool]) -> str:
    return f"{100 * mean(flags):.1f}% ({sum(flags)}/{len(flags)})"


def main(measures: dict[str, Callable[[Bench], dict]]) -> None:
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("measures", nargs="*", help=", ".join(measures))
    parser.add_argument("--rows", type=int, help="use only the first rows of each file")
    parser.add_argument("--show", type=int, default=0, help="print this many outputs to read")
    given = parser.parse_args(sys.argv[1:split])
    bench = Bench(given.data, given.rows, given.show, sys.argv[split + 1 :])
    for name in given.measures or measures:
        print(name, json.dumps(measures[name](bench)), flush=True)
