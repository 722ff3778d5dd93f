"""Trains the paper's five systems on an equal budget, and writes its tables and Figure 2.

python benchmarks/paper.py DATA_FOLDER OUTPUT_FOLDER [--steps N] [--rows N] [--sampled-rows N]

A run that is stopped carries on where it was. The picture needs the `paper` extra.
"""

import argparse
import gzip
import json
import random
import subprocess
import sys
from pathlib import Path

import yaml
from paper_report import EPSILONS, SYSTEMS, USUAL_EPSILON, write_report

BATCH = 16
VRS_LAMBDA = 5  # at 1, Eq. 5 is the plain bound for any epsilon below the KL, and the KL stays
TASKS = {
    "gigaword": {
        "cleaning": "headlines",
        "source_words": 56,
        # The second file only shows how words are capitalised.
        "train": {"gigaword_train": {"cased": False}, "gigaword_cased_train": {"texts": False}},
        "dev": "gigaword_dev",
        "test": "gigaword_test",
    },
    "wikibio": {
        "cleaning": "biographies",
        "source_words": 64,
        "train": {"wikibio_train": {}, "wikipedia_bios_train": {}},
        "dev": "wikibio_dev",
        "test": "wikibio_test",
    },
}


def ctrlgen(*arguments: object) -> str:
    command = [sys.executable, "-P", "-m", "ctrlgen", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def sample(given: argparse.Namespace, name: str, count: int) -> str:
    """The same random rows for every system."""
    with gzip.open(next(given.data.glob(f"*/{name}.jsonl.gz"))) as file:
        lines = list(file)
    path = given.output / f"{name}.jsonl"
    path.write_bytes(b"".join(random.Random(0).sample(lines, min(count, len(lines)))))
    return str(path)


def write_recipe(given: argparse.Namespace, name: str) -> Path:
    task = TASKS[name]
    rows = 2 * given.steps * BATCH  # cleaning leaves out about a third
    files = [{"file": sample(given, file, rows), **own} for file, own in task["train"].items()]
    data = {key: task[key] for key in ("cleaning", "source_words")}
    train = {"steps": given.steps, "batch_size": BATCH, "warmup_steps": 20, "latest_switch": 0.5}
    recipe = {
        "data": data | {"train": files, "dev": sample(given, task["dev"], 128)},
        "train": train | {"check_every": given.steps // 4},
    }
    path = given.output / f"{name}.yaml"
    path.write_text(yaml.safe_dump(recipe))
    return path


def measure(given: argparse.Namespace, task: str, system: str, epsilon: float) -> dict:
    folder = given.output / f"{task}-{system}-{epsilon}"
    if not (folder / "config.json").exists():
        settings = f"output={folder}", f"train.objective={system}", f"train.epsilon={epsilon}"
        if system == "vrs":
            settings += (f"train.kl_weight={VRS_LAMBDA}",)
        ctrlgen("train", write_recipe(given, task), *settings)
    if not (figures := folder / "figures.json").exists():
        test = sample(given, TASKS[task]["test"], given.rows)
        in_tables = epsilon in (0, USUAL_EPSILON[task])
        options = [
            "--model",
            folder,
            "--unenforced",
            "--json",
            "--sampled-rows",
            given.sampled_rows,
        ]
        options += [] if in_tables else ["--measures", "diversity"]
        figures.write_text(ctrlgen("evaluate", test, *options))
    last_check = json.loads((folder / "metrics.jsonl").read_text().splitlines()[-1])
    return json.loads(figures.read_text()) | {"training": last_check}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--steps", type=int, default=2000, help=f"of {BATCH} pairs, for each run")
    parser.add_argument("--rows", type=int, default=2000, help="test rows for Tables 5 and 6")
    parser.add_argument("--sampled-rows", type=int, default=200, help="for Tables 2 and 3")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    given = parser.parse_args()
    given.output.mkdir(parents=True, exist_ok=True)
    results = {}
    for task in given.tasks:
        runs = [(system, USUAL_EPSILON[task]) for system in SYSTEMS]
        runs += [("vrs", epsilon) for epsilon in EPSILONS[task] if ("vrs", epsilon) not in runs]
        results[task] = {run: measure(given, task, *run) for run in runs}
    write_report(results, given.output)


if __name__ == "__main__":
    main()
